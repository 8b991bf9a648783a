package processes

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/waits"
)

// An Entry is one item of a process's log.
type Entry struct {
	At         time.Time   `json:"at"`
	Kind       string      `json:"kind"` // output, note, or the kind of a step
	Subprocess string      `json:"subprocess,omitempty"`
	Wait       string      `json:"wait,omitempty"` // the kind of wait that a wait step begins
	Label      string      `json:"label,omitempty"`
	Text       string      `json:"text,omitempty"`
	Others     []string    `json:"others,omitempty"`
	Line       int         `json:"line,omitempty"`
	For        *model.Wait `json:"-"` // what the Text of a wait step says, as data
}

// A LogReader gives each entry of one process's log once, in order. It is for one goroutine.
type LogReader struct {
	view    *ops.View
	process Process
	all     bool
	cursor  history.Cursor
}

// OpenLog starts at the beginning of a process's output or, with all, of its whole log.
func OpenLog(ctx context.Context, o *ops.Ops, id string, all bool) (*LogReader, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return nil, err
	}
	p, err := findIn(ctx, v, id)
	if err != nil {
		return nil, err
	}
	v.Ops = o.About(p.Script)
	return &LogReader{view: v, process: p, all: all}, nil
}

// Read gives emit the entries that have been committed since the last Read.
func (r *LogReader) Read(ctx context.Context, emit func(Entry) error) (err error) {
	r.cursor, err = readLog(ctx, r.view, r.process, r.cursor, func(e model.Entry) error {
		if !r.all && e.Kind != model.Output {
			return nil
		}
		return emit(describeEntry(r.view, e))
	})
	return err
}

func describeEntry(v *ops.View, e model.Entry) Entry {
	e = worded(v, e)
	return Entry{
		At: e.At, For: e.For, Kind: e.Kind.String(), Subprocess: e.Subprocess, Wait: e.Wait.String(),
		Label: e.Label, Text: e.Text, Others: e.Others, Line: e.Line,
	}
}

// worded gives an entry as people read it: in the configured zone, and with its wait in words.
func worded(v *ops.View, e model.Entry) model.Entry {
	e.At = v.Local(e.At)
	if e.For != nil {
		e.For = new(localWait(v, *e.For))
		e.Text = waits.English.Wait(*e.For)
	}
	return e
}

// Follow goes on reading until the process has ended, or the context has.
func (r *LogReader) Follow(ctx context.Context, emit func(Entry) error) error {
	const period = 50 * time.Millisecond
	for {
		// The status is read first, so that the last turn's entries are not missed.
		p, err := findIn(ctx, r.view, r.process.ID)
		if err != nil {
			return err
		}
		if err := r.Read(ctx, emit); err != nil || p.Status.Ended() || p.Serial != r.process.Serial {
			return err
		}
		select {
		case <-time.After(period):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// History gives a process with its whole log, whose times are in the configured zone.
func History(ctx context.Context, o *ops.Ops, id string) (Process, []model.Entry, error) {
	r, err := OpenLog(ctx, o, id, true)
	if err != nil {
		return Process{}, nil, err
	}
	var entries []model.Entry
	_, err = readLog(ctx, r.view, r.process, r.cursor, func(e model.Entry) error {
		entries = append(entries, worded(r.view, e))
		return nil
	})
	return r.process, entries, err
}

// readLog reads from a cursor to the present end of the log, and gives that place.
func readLog(ctx context.Context, v *ops.View, p Process, from history.Cursor, emit func(model.Entry) error) (history.Cursor, error) {
	for {
		entries, next, err := history.Read(ctx, v.Store.At(p.ID), p.Serial, from)
		if err != nil || len(entries) == 0 {
			return from, err
		}
		for _, e := range entries {
			if err := emit(visibleEntry(v.Ops, e)); err != nil {
				return from, err
			}
		}
		from = next
	}
}

// A LogPage is a part of a process's log, oldest first.
type LogPage struct {
	Entries []Entry `json:"entries"`
	Next    string  `json:"next,omitempty"` // the cursor of the next page; "" after the last
}

// Log gives the page at a cursor of a process's output or, with all, of its whole
// log. The cursor "" is the first, and a limit of 0 is MaxPage.
func Log(ctx context.Context, o *ops.Ops, id string, all bool, cursor string, limit int) (LogPage, error) {
	// A cursor is a place in the store, and how many entries after it have been given.
	var from history.Cursor
	var skip int
	if cursor != "" {
		place, count, _ := strings.Cut(cursor, "-")
		var ok bool
		var err error
		from, ok = history.ParseCursor(place)
		skip, err = strconv.Atoi(count)
		if !ok || err != nil || skip < 0 {
			return LogPage{}, ops.BadCursor(cursor)
		}
	}
	limit = ops.PageSize(limit)
	r, err := OpenLog(ctx, o, id, all)
	if err != nil {
		return LogPage{}, err
	}
	page := LogPage{Entries: []Entry{}}
	for {
		entries, next, err := history.Read(ctx, o.Store.At(id), r.process.Serial, from)
		if err != nil || len(entries) == 0 {
			return page, err
		}
		for i := skip; i < len(entries); i++ {
			if !all && entries[i].Kind != model.Output {
				continue
			}
			if len(page.Entries) == limit {
				page.Next = fmt.Sprintf("%v-%d", from, i)
				return page, nil
			}
			page.Entries = append(page.Entries, describeEntry(r.view, visibleEntry(r.view.Ops, entries[i])))
		}
		from, skip = next, max(0, skip-len(entries))
	}
}
