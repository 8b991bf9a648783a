// Package repairs is how an operator steps in. Each repair notes in the process's log who made it.
package repairs

import (
	"cmp"
	"context"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	repairstore "github.com/bose-workflow/bose/internal/store/repairs"
	"github.com/bose-workflow/bose/internal/store/views"
)

// A Repair says how many failed triggers of a process were retried or discarded.
type Repair = repairstore.Repair

// Retry queues a process's failed triggers again. Code, unless it is nil, replaces that of the oldest.
func Retry(ctx context.Context, o *ops.Ops, id string, seen model.Seen, code *string, by string) (Repair, error) {
	if code != nil {
		if err := checkNewCode(ctx, o, id, seen, *code); err != nil {
			return Repair{}, err
		}
	}
	n, err := repairstore.Retry(ctx, o.Store, id, seen, code, by)
	return Repair{ID: id, Triggers: n}, o.Explain(ctx, err)
}

// checkNewCode refuses code that nothing would read, and code that would be run but does not compile.
func checkNewCode(ctx context.Context, o *ops.Ops, id string, seen model.Seen, code string) error {
	if err := cmp.Or(o.AdminOnly("retry with other code"), ops.CheckID("process id", id)); err != nil {
		return err
	}
	d, err := views.Describe(ctx, o.Store, id, 1)
	if err != nil || len(d.Incidents) == 0 || cmp.Or(seen.Failure, d.Failure) != d.Failure {
		return o.Explain(ctx, err) // the store refuses a retry that has nothing to work on, or that comes late
	}
	switch kind := d.Incidents[0].Kind; {
	case kind == model.KindRequest:
		return triggers.CheckCode(o, code)
	case !processes.TakesCode(kind):
		return ops.Refuse(ops.Conflict, "the failed trigger of %q is of the kind %q, which carries no code", id, kind).
			Offer("run it again as it is", "retry", id).Offer("drop it", "discard", id)
	}
	if d.Version == 0 || code == "" {
		return nil
	}
	source, err := scripts.SourceOf(ctx, o, d.Script, d.Version)
	if err != nil || source.CodeUse() != scripts.EvalsCode {
		return err
	}
	return triggers.CheckCode(o, code)
}

// Clear removes those of the triggers that have failed alone, and counts them.
func Clear(ctx context.Context, o *ops.Ops, triggers []model.TriggerID, by string) (int, error) {
	if len(triggers) > ops.MaxPage {
		return 0, ops.Refuse(ops.TooLarge, "there are %d triggers: clear at most %d at a time", len(triggers), ops.MaxPage)
	}
	return repairstore.Clear(ctx, o.Store, triggers, by)
}

// Discard drops a process's failed triggers, and frees their locks.
func Discard(ctx context.Context, o *ops.Ops, id string, seen model.Seen, by string) (Repair, error) {
	dropped, err := repairstore.Discard(ctx, o.Store, id, seen, by)
	return dropped, o.Explain(ctx, err)
}

// A Cancellation says whether a cancelled process has ended already, or has handlers to run first.
type Cancellation struct {
	ID    string `json:"id"`
	Ended bool   `json:"ended"`
}

// Cancel throws CancelEx in every subprocess. With force it runs no code, and ends the process at once.
func Cancel(ctx context.Context, o *ops.Ops, id string, seen model.Seen, force bool, by string) (Cancellation, error) {
	if force {
		return Cancellation{id, true}, o.Explain(ctx, repairstore.ForceCancel(ctx, o.Store, id, seen, by))
	}
	_, err := triggers.Submit(ctx, o, model.Submission{Process: id, Trigger: model.Trigger{Kind: model.KindCancel}, By: by, Seen: seen})
	return Cancellation{ID: id}, err
}
