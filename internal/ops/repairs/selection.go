package repairs

import (
	"context"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/views"
)

// A Selection picks the live processes for a repair of many. Each part that is given narrows it, and the zero Selection picks all.
type Selection struct {
	IDs    []string // these processes, in place of the other parts
	Script string   // may be a path, or lack ".spl"
	Status model.Status
	Cause  string // a part of the cause of an open incident
	Search string // as in processes.Filter
	processes.Narrowing
	UpTo model.Position // none that is newer
	Most int            // unless it is 0, the repair is refused if it picks more
}

// Check refuses a status that no live process has.
func (s Selection) Check() error {
	if s.Status.Ended() {
		return ops.Refuse(ops.Invalid, "a process that is %s cannot be repaired: give the status pending, running, sleeping or error", s.Status)
	}
	if s.Search != "" && strings.TrimSpace(s.Search) == "" {
		return ops.Refuse(ops.Invalid, "the search is only spaces: give it a text, or leave it out")
	}
	return s.filter().Check()
}

func (s Selection) filter() processes.Filter {
	return processes.Filter{Status: s.Status, Script: s.Script, Cause: s.Cause, Search: s.Search, Narrowing: s.Narrowing}
}

// A page holds at most this many processes, and this many bytes of snapshots unless it has only one.
const (
	pageLength = 500
	pageBytes  = 16 << 20
)

// A batch is a selection that has been counted. It leaves out the processes that start later.
type batch struct {
	ops    *ops.Ops
	total  int
	newest model.Position
	filter views.ProcessFilter
	named  []views.Picked // those of the IDs
}

// open counts a selection. With paused, it picks only processes whose flag is that. An id that is unknown, or has ended, refuses it all.
func (s Selection) open(ctx context.Context, o *ops.Ops, paused *bool) (*batch, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	if err := intake.Admit(ctx, o.Store); err != nil {
		return nil, err
	}
	if len(s.IDs) > 0 {
		return openNamed(ctx, o, slices.Compact(slices.Sorted(slices.Values(s.IDs))))
	}
	filter, err := s.filter().ForStore(ctx, o)
	if err != nil {
		return nil, err
	}
	filter.Paused = paused
	b := &batch{ops: o, filter: filter}
	if !s.UpTo.IsZero() {
		b.filter.Before = justAfter(s.UpTo)
	}
	total, newest, err := views.CountProcesses(ctx, o.Store, b.filter)
	if s.Most > 0 && total > s.Most {
		return nil, ops.Refuse(ops.Conflict, "%d processes match, and only %d were counted: count them again", total, s.Most)
	}
	b.total, b.newest, b.filter.Before = total, newest, justAfter(newest)
	return b, err
}

func justAfter(p model.Position) model.Position {
	p.Key++
	return p
}

func openNamed(ctx context.Context, o *ops.Ops, ids []string) (*batch, error) {
	b := &batch{ops: o, total: len(ids)}
	if err := ops.CheckID("process id", ids...); err != nil {
		return nil, err
	}
	for some := range slices.Chunk(ids, pageLength) {
		found, err := views.PickIDs(ctx, o.Store, some)
		if err != nil {
			return nil, err
		}
		for _, id := range some {
			switch i := slices.IndexFunc(found, func(p views.Picked) bool { return p.ID == id }); {
			case i < 0:
				return nil, o.Explain(ctx, store.NoProcess(id))
			case found[i].Status.Ended():
				return nil, o.Explain(ctx, store.ProcessEnded(id, found[i].Status))
			}
		}
		b.named = append(b.named, found...)
	}
	return b, nil
}

// eachPage gives the processes to do, oldest first. Each page is read just before its turn, so that it is fresh.
func (b *batch) eachPage(ctx context.Context, do func([]views.Picked) error) error {
	if b.named != nil {
		return inPages(b.named, do)
	}
	for after := (model.Position{}); ; {
		page, err := views.Pick(ctx, b.ops.Store, b.filter, after, pageLength)
		if err != nil || len(page) == 0 {
			return err
		}
		after = page[len(page)-1].Position
		if err := inPages(page, do); err != nil {
			return err
		}
	}
}

func inPages(rest []views.Picked, do func([]views.Picked) error) error {
	for len(rest) > 0 {
		n, size := 1, rest[0].Size
		for n < min(len(rest), pageLength) && size+rest[n].Size <= pageBytes {
			n, size = n+1, size+rest[n].Size
		}
		if err := do(rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

// A Count is what a selection holds, for a person to confirm.
type Count struct {
	Total  int
	Newest model.Position // for the UpTo of the repair that follows
	First  []views.Picked
}

// Count counts a selection, and gives its first processes. With paused, it counts only those whose flag is that.
func (s Selection) Count(ctx context.Context, o *ops.Ops, paused *bool, first int) (Count, error) {
	b, err := s.open(ctx, o, paused)
	if err != nil {
		return Count{}, err
	}
	page, err := views.Pick(ctx, o.Store, b.filter, model.Position{}, first)
	return Count{b.total, b.newest, page}, err
}
