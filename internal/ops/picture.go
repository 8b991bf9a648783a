package ops

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/trace"
)

// Picture draws what a process has done so far. Unless full is set, long loops and
// wide fan-outs are folded. The caller may not change the picture's data.
func (o *Ops) Picture(ctx context.Context, id string, format trace.Format, full bool) (trace.Picture, error) {
	p, err := o.traceOf(ctx, id)
	if err != nil {
		return trace.Picture{}, err
	}
	dot := trace.DOT(p, full)
	if format == trace.FormatDOT {
		return trace.Picture{Data: dot}, nil
	}
	picture, err := o.gallery.paint(ctx, trace.Painter{Home: o.settings.Home, Font: o.settings.Trace.Font}, dot, format)
	if tooLarge, is := errors.AsType[trace.TooLargeError](err); is {
		return picture, refuse(TooLarge, "cannot draw %q: %v", id, tooLarge)
	}
	return picture, err
}

func (o *Ops) traceOf(ctx context.Context, id string) (trace.Process, error) {
	p, log, err := o.History(ctx, id)
	if err != nil {
		return trace.Process{}, err
	}
	traced := trace.Process{ID: p.ID, Script: p.Script, Version: p.Version, Status: p.Status, Log: log, Zone: p.Created.Location()}
	if p.Status == model.Errored {
		const most = 10000
		d, err := o.store.Detail(ctx, id, most)
		if err != nil {
			return trace.Process{}, o.explain(ctx, err)
		}
		for _, e := range d.Incidents {
			traced.Incidents = append(traced.Incidents, trace.Incident{Subprocess: e.Subprocess, Cause: o.cause(e.Cause)})
		}
	}
	return traced, nil
}

// A gallery keeps the latest pictures, so that a page which asks again and again
// costs one run of the painter for each change. It also limits how many run at once.
type gallery struct {
	flights singleflight.Group
	mu      sync.Mutex
	easels  chan struct{}
	hung    []hungPicture // oldest first
	size    int
}

type hungPicture struct {
	key string
	trace.Picture
}

const (
	galleryBytes = 16 << 20
	maxPainters  = 2
)

func (g *gallery) paint(ctx context.Context, painter trace.Painter, dot []byte, format trace.Format) (trace.Picture, error) {
	sum := sha256.Sum256(dot)
	key := string(sum[:]) + string(format)
	for {
		picture, found, easels := g.find(key)
		if found {
			return picture, nil
		}
		_, err, _ := g.flights.Do(key, func() (_ any, err error) {
			select {
			case easels <- struct{}{}:
				defer func() { <-easels }()
			case <-ctx.Done():
				return nil, ctx.Err()
			}
			if picture, err = painter.Paint(ctx, dot, format); err == nil {
				found = true
				g.hang(key, picture)
			}
			return nil, err
		})
		// If another caller held the brush, its picture is hung by now, or it has given up.
		if othersDone := err == nil || errors.Is(err, context.Canceled) && ctx.Err() == nil; found || !othersDone {
			return picture, err
		}
	}
}

func (g *gallery) find(key string) (_ trace.Picture, found bool, easels chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if i := slices.IndexFunc(g.hung, func(h hungPicture) bool { return h.key == key }); i >= 0 {
		return g.hung[i].Picture, true, nil
	}
	if g.easels == nil {
		g.easels = make(chan struct{}, maxPainters)
	}
	return trace.Picture{}, false, g.easels
}

func (g *gallery) hang(key string, picture trace.Picture) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.hung, g.size = append(g.hung, hungPicture{key, picture}), g.size+len(picture.Data)
	for g.size > galleryBytes && len(g.hung) > 1 {
		g.size -= len(g.hung[0].Data)
		g.hung = slices.Delete(g.hung, 0, 1)
	}
}
