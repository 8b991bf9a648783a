// Package processes shows processes: their lists, details, logs and pictures. It changes nothing.
package processes

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/store/views"
	"github.com/bose-workflow/bose/internal/waits"
)

// A Process is one line of a list of processes.
type Process struct {
	ID      string        `json:"id"`
	Script  string        `json:"script"`
	Version int           `json:"version"`
	Status  model.Status  `json:"status"`
	Paused  bool          `json:"paused"`
	Waiting string        `json:"waiting,omitempty"` // what it waits for, in words
	For     model.Waiting `json:"-"`                 // the same as data, for another language
	Cause   string        `json:"cause,omitempty"`   // of its oldest incident
	Created time.Time     `json:"created"`
	Updated time.Time     `json:"updated"`
	// WaitsForMemory says that its turn is held up, as Waiting explains.
	WaitsForMemory bool `json:"waits_for_memory,omitempty"`
	// Serial tells apart the processes that have had this id.
	Serial model.ProcessKey `json:"serial"`
}

// Settled says whether Wait would return at once.
func (p Process) Settled() bool { return p.Status.Ended() || p.Status == model.Errored }

func describe(v *ops.View, p views.Process) Process {
	waiting := waitingOf(v, p)
	return Process{
		ID: p.ID, Script: p.Script, Version: p.Version, Status: p.Status, Paused: p.Paused,
		Waiting: waits.English.Line(waiting), For: waiting, Cause: cause(v.About(p.Script), p.Cause), WaitsForMemory: p.WaitsForMemory,
		Created: v.Local(p.Created), Updated: v.Local(p.Updated), Serial: p.Key,
	}
}

func waitingOf(v *ops.View, p views.Process) model.Waiting {
	switch {
	case p.Status.Ended():
		return model.Waiting{}
	case p.WaitsForMemory:
		p.Waiting = model.Waiting{Waits: []model.Wait{{Kind: model.WaitMemory}}}
	case p.Status == model.Pending && p.Paused: // its start is held
		return model.Waiting{}
	case p.Status == model.Pending:
		p.Waiting = model.Waiting{Waits: []model.Wait{whyPending(p)}}
	}
	return model.Waiting{Waits: ops.DescribeAll(v, p.Waiting.Waits, localWait), More: p.Waiting.More}
}

func whyPending(p views.Process) model.Wait {
	const who = "start"
	switch {
	case p.StartLock != "":
		return model.Wait{Subprocess: who, Kind: model.WaitLock, Subject: p.StartLock}
	case p.StartDue.Sub(p.Created) > time.Second:
		return model.Wait{Subprocess: who, Kind: model.WaitTimer, Until: p.StartDue}
	}
	return model.Wait{Subprocess: who, Kind: model.WaitDispatcher}
}

// localWait puts a wait's time in the configured zone.
func localWait(v *ops.View, w model.Wait) model.Wait {
	w.Until = w.Until.In(v.Zone)
	return w
}

// Find finds one process.
func Find(ctx context.Context, o *ops.Ops, id string) (Process, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return Process{}, err
	}
	return FindIn(ctx, v, id)
}

// FindIn is Find within a view.
func FindIn(ctx context.Context, v *ops.View, id string) (Process, error) {
	if err := ops.CheckID("process id", id); err != nil {
		return Process{}, err
	}
	p, err := views.Find(ctx, v.Store, id)
	return describe(v, p), v.Explain(ctx, err)
}

// A Filter picks processes. The zero Filter picks the live ones.
type Filter struct {
	Status model.Status
	Ended  bool   // with no Status, ended processes too
	Script string // may be a path, or lack ".spl"
	Search string // a part of the id
	Cause  string // a part of the cause of an open incident
	Paused bool   // only those that are paused
}

var statuses = []string{
	string(model.Pending), string(model.Running), string(model.Sleeping), string(model.Errored), string(model.Done), string(model.Cancelled),
}

// Check refuses a status that does not exist.
func (f Filter) Check() error {
	if status := string(f.Status); status != "" && !slices.Contains(statuses, status) {
		return ops.Refuse(ops.Invalid, "there is no status %.40q%s: give one of %s", status, spell.Hint(status, statuses), strings.Join(statuses, ", "))
	}
	return nil
}

// A Page is a part of a list of processes, newest first.
type Page struct {
	Processes []Process `json:"processes"`
	Next      string    `json:"next,omitempty"` // the cursor of the next page; "" after the last
}

// List gives the page at a cursor; "" is the first. A limit of 0 is MaxPage.
func List(ctx context.Context, o *ops.Ops, f Filter, cursor string, limit int) (Page, error) {
	if err := f.Check(); err != nil {
		return Page{}, err
	}
	if f.Cause != "" && o.Withholds {
		return Page{}, ops.Refuse(ops.Forbidden, "a viewer may not search the causes of incidents, which quote data")
	}
	limit = ops.PageSize(limit)
	before, err := ops.ReadPosition(cursor)
	if err != nil {
		return Page{}, err
	}
	query := views.ProcessFilter{Status: f.Status, Ended: f.Ended, Search: f.Search, Cause: f.Cause, Before: before}
	if f.Paused {
		query.Paused = &f.Paused
	}
	v, err := o.Look(ctx)
	if err != nil {
		return Page{}, err
	}
	if f.Script != "" {
		query.Script, _, err = registry.Resolve(ctx, o.Store, f.Script)
		if err != nil {
			return Page{}, o.Explain(ctx, err)
		}
	}
	found, err := views.Processes(ctx, o.Store, query, limit+1)
	page := Page{Processes: ops.DescribeAll(v, found[:min(limit, len(found))], describe)}
	if len(found) > limit {
		page.Next = found[limit-1].Position.String()
	}
	return page, err
}

// All joins the pages, up to limit processes unless that is 0.
func All(ctx context.Context, o *ops.Ops, f Filter, limit int) ([]Process, error) {
	return ops.AllPages(limit, func(cursor string, limit int) ([]Process, string, error) {
		page, err := List(ctx, o, f, cursor, limit)
		return page.Processes, page.Next, err
	})
}
