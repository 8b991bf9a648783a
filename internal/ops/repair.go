package ops

import (
	"context"
	"errors"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

// A Repair says how many failed triggers of a process were retried or discarded.
type Repair struct {
	ID       string `json:"id"`
	Triggers int    `json:"triggers"`
	// Cancelled says that a start was discarded, and its process with it.
	Cancelled bool `json:"cancelled,omitempty"`
	// Thrown lists the subprocesses that get DiscardEx, for they waited for what was discarded.
	Thrown []string `json:"thrown,omitempty"`
}

// Retry queues a process's failed triggers again. Code, unless it is nil, replaces that of the oldest.
func (o *Ops) Retry(ctx context.Context, id string, code *string, by string) (Repair, error) {
	if code != nil {
		if err := o.checkNewCode(ctx, id, *code); err != nil {
			return Repair{}, err
		}
	}
	n, err := o.store.Retry(ctx, id, code, by)
	return Repair{ID: id, Triggers: n}, o.explain(ctx, err)
}

// checkNewCode refuses code that nothing would read, and holds a request's to the rule for any request's.
func (o *Ops) checkNewCode(ctx context.Context, id, code string) error {
	if err := checkID("process id", id); err != nil {
		return err
	}
	d, err := o.store.Detail(ctx, id, 1)
	if err != nil || len(d.Incidents) == 0 {
		return o.explain(ctx, err)
	}
	switch kind := d.Incidents[0].Kind; {
	case kind == model.KindRequest:
		return o.checkCode(code)
	case !takesCode(kind):
		return refuse(Conflict, "the failed trigger of %q is of the kind %q, which carries no code", id, kind).
			offer("run it again as it is", "retry", id).offer("drop it", "discard", id)
	}
	return nil
}

// RetryAll retries each process that has an incident now, oldest first; with a
// script, only its processes. After an error it gives those that it has retried.
func (o *Ops) RetryAll(ctx context.Context, script, by string, progress Progress) ([]Repair, error) {
	failed, err := o.AllProcesses(ctx, Filter{Status: model.Errored, Script: script}, 0)
	if err != nil {
		return nil, err
	}
	slices.Reverse(failed)
	repairs := []Repair{}
	for i, p := range failed {
		n, err := o.store.Retry(ctx, p.ID, nil, by)
		if err == nil {
			repairs = append(repairs, Repair{ID: p.ID, Triggers: n})
		} else if _, repairedMeanwhile := errors.AsType[*store.Refusal](err); !repairedMeanwhile {
			return repairs, err
		}
		progress.report(i+1, len(failed))
	}
	return repairs, nil
}

// Discard drops a process's failed triggers, and frees their locks.
func (o *Ops) Discard(ctx context.Context, id, by string) (Repair, error) {
	dropped, err := o.store.Discard(ctx, id, by)
	r := Repair{ID: id, Triggers: dropped.Count, Cancelled: dropped.Cancelled, Thrown: dropped.Waiters}
	return r, o.explain(ctx, err)
}

// A Cancellation says whether a cancelled process has ended already, or has handlers to run first.
type Cancellation struct {
	ID    string `json:"id"`
	Ended bool   `json:"ended"`
}

// Cancel throws CancelEx in every subprocess. With force it runs no code, and ends the process at once.
func (o *Ops) Cancel(ctx context.Context, id string, force bool, by string) (Cancellation, error) {
	if force {
		return Cancellation{id, true}, o.explain(ctx, o.store.ForceCancel(ctx, id, by))
	}
	_, err := o.submit(ctx, model.Submission{Process: id, Trigger: model.Trigger{Kind: model.KindCancel}}, Trigger{By: by})
	return Cancellation{ID: id}, err
}

// noteQueued records who queued a trigger, which an interrupt can no longer take back.
func (o *Ops) noteQueued(ctx context.Context, id, what, by string) error {
	text := what + " was asked for"
	if by != "" {
		text += " by " + by
	}
	return o.explain(ctx, o.store.Note(context.WithoutCancel(ctx), id, text))
}
