// Package processes shows processes: their lists, details, logs and pictures. It changes nothing.
package processes

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/views"
	"github.com/bose-workflow/bose/internal/waits"
)

// A Process is one line of a list of processes.
type Process struct {
	ID      string            `json:"id"`
	Script  string            `json:"script"`
	Version int               `json:"version"`
	Status  model.Status      `json:"status"`
	Paused  bool              `json:"paused"`
	Waiting string            `json:"waiting,omitempty"` // what it waits for, in words
	For     model.Waiting     `json:"-"`                 // the same as data, for another language
	Cause   string            `json:"cause,omitempty"`   // of its oldest incident
	Created time.Time         `json:"created"`
	Updated time.Time         `json:"updated"`
	Tags    map[string]string `json:"tags,omitempty"`
	// Cancelling says that it has taken a cancel, and ends once its calls and its handlers have.
	Cancelling bool `json:"cancelling,omitempty"`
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
		Tags: p.Tags, Cancelling: p.Waiting.Cancelling && !p.Status.Ended(),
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

// A Page is a part of a list of processes, newest first.
type Page struct {
	Processes []Process `json:"processes"`
	Next      string    `json:"next,omitempty"` // the cursor of the next page; "" after the last
	// OlderIDsSkipped says that the search looked for a part of an id only among the SearchedIDs newest processes.
	OlderIDsSkipped bool `json:"older_ids_skipped,omitempty"`
}

// List gives the page at a cursor; "" is the first. A limit of 0 is MaxPage.
func List(ctx context.Context, o *ops.Ops, f Filter, cursor string, limit int) (Page, error) {
	query, err := f.ForStore(ctx, o)
	if err != nil {
		return Page{}, err
	}
	query.Before, err = ops.ReadPosition(cursor)
	if err != nil {
		return Page{}, err
	}
	v, err := o.Look(ctx)
	if err != nil {
		return Page{}, err
	}
	limit = ops.PageSize(limit)
	found, skipped, err := search(ctx, o, query, f.AllIDs, limit+1)
	page := Page{Processes: ops.DescribeAll(v, found[:min(limit, len(found))], describe), OlderIDsSkipped: skipped}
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
