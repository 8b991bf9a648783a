package processes

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/views"
	"github.com/bose-workflow/bose/internal/trace"
)

// Picture draws what a process has done so far. Unless full is set, long loops and
// wide fan-outs are folded. The caller may not change the picture's data.
func (c *PictureCache) Picture(ctx context.Context, o *ops.Ops, id string, format trace.Format, full bool) (trace.Picture, error) {
	p, err := traceOf(ctx, o, id)
	if err != nil {
		return trace.Picture{}, err
	}
	dot := trace.DOT(p, full)
	if format == trace.FormatDOT {
		return trace.Picture{Data: dot}, nil
	}
	picture, err := c.paint(ctx, trace.Painter{Home: o.Settings.Home, Font: o.Settings.Trace.Font}, dot, format)
	if tooLarge, is := errors.AsType[trace.TooLargeError](err); is {
		return picture, ops.Refuse(ops.TooLarge, "cannot draw %q: %v", id, tooLarge)
	}
	return picture, err
}

func traceOf(ctx context.Context, o *ops.Ops, id string) (trace.Process, error) {
	p, log, err := History(ctx, o, id)
	if err != nil {
		return trace.Process{}, err
	}
	traced := trace.Process{ID: p.ID, Script: p.Script, Version: p.Version, Status: p.Status, Log: log, Zone: p.Created.Location()}
	if p.Status == model.Errored {
		const most = 10000
		d, err := views.Describe(ctx, o.Store, id, most)
		if err != nil {
			return trace.Process{}, o.Explain(ctx, err)
		}
		for _, e := range d.Incidents {
			traced.Incidents = append(traced.Incidents, trace.Incident{Subprocess: e.Subprocess, Cause: cause(o.About(p.Script), e.Cause)})
		}
	}
	return traced, nil
}

// A PictureCache keeps the latest pictures, so that a page which asks again and again
// costs one run of the painter for each change. It also limits how many run at once.
type PictureCache struct {
	flights  singleflight.Group
	mu       sync.Mutex
	painters chan struct{}
	cached   []cachedPicture // oldest first
	size     int
}

type cachedPicture struct {
	key string
	trace.Picture
}

const (
	cacheBytes  = 16 << 20
	maxPainters = 2
)

func (c *PictureCache) paint(ctx context.Context, painter trace.Painter, dot []byte, format trace.Format) (trace.Picture, error) {
	sum := sha256.Sum256(dot)
	key := string(sum[:]) + string(format)
	for {
		picture, found, painters := c.find(key)
		if found {
			return picture, nil
		}
		_, err, _ := c.flights.Do(key, func() (_ any, err error) {
			select {
			case painters <- struct{}{}:
				defer func() { <-painters }()
			case <-ctx.Done():
				return nil, ctx.Err()
			}
			picture, err = painter.Paint(ctx, dot, format)
			if err == nil {
				found = true
				c.add(key, picture)
			}
			return nil, err
		})
		// If another caller did the painting, its picture is in the cache by now, or that caller has given up.
		othersDone := err == nil || errors.Is(err, context.Canceled) && ctx.Err() == nil
		if found || !othersDone {
			return picture, err
		}
	}
}

func (c *PictureCache) find(key string) (_ trace.Picture, found bool, painters chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.cached, func(p cachedPicture) bool { return p.key == key }); i >= 0 {
		return c.cached[i].Picture, true, nil
	}
	if c.painters == nil {
		c.painters = make(chan struct{}, maxPainters)
	}
	return trace.Picture{}, false, c.painters
}

func (c *PictureCache) add(key string, picture trace.Picture) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cached, c.size = append(c.cached, cachedPicture{key, picture}), c.size+len(picture.Data)
	for c.size > cacheBytes && len(c.cached) > 1 {
		c.size -= len(c.cached[0].Data)
		c.cached = slices.Delete(c.cached, 0, 1)
	}
}
