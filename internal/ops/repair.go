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
}

// Retry queues a process's failed triggers again. Code, unless it is nil, replaces that of the oldest.
func (o *Ops) Retry(ctx context.Context, id string, code *string, by string) (Repair, error) {
	if code != nil {
		if err := o.checkNewCode(ctx, id, *code); err != nil {
			return Repair{}, err
		}
	}
	n, err := o.store.Retry(ctx, id, code, by)
	return Repair{id, n}, o.explain(ctx, err)
}

// checkNewCode holds the code for a failed request to the rule for any request's.
func (o *Ops) checkNewCode(ctx context.Context, id, code string) error {
	if err := checkID("process id", id); err != nil {
		return err
	}
	d, err := o.store.Detail(ctx, id, 1)
	if err != nil || len(d.Incidents) == 0 || d.Incidents[0].Kind != model.KindRequest {
		return o.explain(ctx, err)
	}
	return o.checkCode(code)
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
			repairs = append(repairs, Repair{p.ID, n})
		} else if _, repairedMeanwhile := errors.AsType[*store.Refusal](err); !repairedMeanwhile {
			return repairs, err
		}
		progress.report(i+1, len(failed))
	}
	return repairs, nil
}

// Discard drops a process's failed triggers, and frees their locks.
func (o *Ops) Discard(ctx context.Context, id, by string) (Repair, error) {
	n, err := o.store.Discard(ctx, id, by)
	return Repair{id, n}, o.explain(ctx, err)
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
	if _, err := o.submit(ctx, model.Submission{Process: id, Trigger: model.Trigger{Kind: model.KindCancel}}, Trigger{}); err != nil {
		return Cancellation{}, err
	}
	return Cancellation{ID: id}, o.noteQueued(ctx, id, "a cancel", by)
}

// noteQueued records who queued a trigger, which an interrupt can no longer take back.
func (o *Ops) noteQueued(ctx context.Context, id, what, by string) error {
	text := what + " was asked for"
	if by != "" {
		text += " by " + by
	}
	return o.explain(ctx, o.store.Note(context.WithoutCancel(ctx), id, text))
}
