// Package processes shows processes: their lists, details, logs and pictures. It changes nothing.
package processes

import (
	"context"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/views"
	"github.com/bose-workflow/bose/internal/waits"
)

// A Process is one line of a list of processes.
type Process = views.Process

func describe(v *ops.View, p Process) Process {
	p.Created, p.Updated = v.Local(p.Created), v.Local(p.Updated)
	p.Cause = cause(v.About(p.Script), p.Cause)
	p.For.Waits = ops.DescribeAll(v, p.For.Waits, localWait)
	p.Waiting = waits.English.Line(p.For)
	return p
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
	return findIn(ctx, v, id)
}

// findIn is Find within a view.
func findIn(ctx context.Context, v *ops.View, id string) (Process, error) {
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
