package ops

import (
	"cmp"
	"context"

	"github.com/bose-workflow/bose/internal/model"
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
func (o *Ops) Retry(ctx context.Context, id string, seen model.Seen, code *string, by string) (Repair, error) {
	if code != nil {
		if err := o.checkNewCode(ctx, id, seen, *code); err != nil {
			return Repair{}, err
		}
	}
	n, err := o.store.Retry(ctx, id, seen, code, by)
	return Repair{ID: id, Triggers: n}, o.explain(ctx, err)
}

// checkNewCode refuses code that nothing would read, and holds a request's to the rule for any request's.
func (o *Ops) checkNewCode(ctx context.Context, id string, seen model.Seen, code string) error {
	if err := checkID("process id", id); err != nil {
		return err
	}
	d, err := o.store.Detail(ctx, id, 1)
	if err != nil || len(d.Incidents) == 0 || cmp.Or(seen.Failure, d.Failure) != d.Failure {
		return o.explain(ctx, err) // the store refuses a retry that has nothing to work on, or that comes late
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

// Discard drops a process's failed triggers, and frees their locks.
func (o *Ops) Discard(ctx context.Context, id string, seen model.Seen, by string) (Repair, error) {
	dropped, err := o.store.Discard(ctx, id, seen, by)
	r := Repair{ID: id, Triggers: dropped.Count, Cancelled: dropped.Cancelled, Thrown: dropped.Waiters}
	return r, o.explain(ctx, err)
}

// A Cancellation says whether a cancelled process has ended already, or has handlers to run first.
type Cancellation struct {
	ID    string `json:"id"`
	Ended bool   `json:"ended"`
}

// Cancel throws CancelEx in every subprocess. With force it runs no code, and ends the process at once.
func (o *Ops) Cancel(ctx context.Context, id string, seen model.Seen, force bool, by string) (Cancellation, error) {
	if force {
		return Cancellation{id, true}, o.explain(ctx, o.store.ForceCancel(ctx, id, seen, by))
	}
	_, err := o.submit(ctx, model.Submission{Process: id, Trigger: model.Trigger{Kind: model.KindCancel}}, Trigger{By: by, Seen: seen})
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
