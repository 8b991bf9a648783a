package repairs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/flowlib"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/snapshots"
	repairstore "github.com/bose-workflow/bose/internal/store/repairs"
	"github.com/bose-workflow/bose/internal/store/views"
)

// A Correction is JSON for one failed trigger of a process. Its other incidents stay open.
type Correction struct {
	JSON string
	// Subprocess picks the trigger by the subprocess that it froze. It is needed only if several fit.
	Subprocess string
	Seen       model.Seen
	By         string
}

// RetryWithData retries a failed start, continue, request or message with other data.
func RetryWithData(ctx context.Context, o *ops.Ops, id string, c Correction) (Repair, error) {
	failed, err := pickIncident(ctx, o, id, &c, "start, continue, request or message", processes.TakesData)
	if err != nil {
		return Repair{}, err
	}
	return retryCorrected(ctx, o, id, c, repairstore.Correction{Trigger: failed.Event, Data: c.JSON, How: "with new data"})
}

// RetryWithResult gives a failed flow_http, flow_run or flow_transaction its result, and does not run it again.
func RetryWithResult(ctx context.Context, o *ops.Ops, id string, c Correction) (Repair, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return Repair{}, err
	}
	const calls = "flow_http, flow_run or flow_transaction"
	failed, err := pickIncident(ctx, o, id, &c, calls, func(k model.Kind) bool { return k == model.KindResult || k == model.KindResume })
	if err != nil {
		return Repair{}, err
	}
	// A subprocess stays in its wait while its incident is open, and the store checks that it still is.
	inspection, err := snapshots.NewReader(v).Inspect(ctx, id)
	if err != nil || inspection == nil {
		return Repair{}, ops.Refuse(ops.Conflict, "cannot tell what %q waits for: %v", id, cmp.Or(err, error(ops.NotFound)))
	}
	i := slices.IndexFunc(inspection.Subprocesses, func(s engine.Subprocess) bool {
		return s.ID == failed.Subprocess && processes.TakesResult(s.For)
	})
	if i < 0 {
		return Repair{}, noneFits(id, calls)
	}
	data, err := flowlib.ResultByHand(inspection.Subprocesses[i].Wait, c.JSON)
	if err != nil {
		return Repair{}, ops.Refuse(ops.Invalid, "the result does not fit: %v", err)
	}
	return retryCorrected(ctx, o, id, c, repairstore.Correction{Trigger: failed.Event, Data: data, How: "with a result given by hand"})
}

func retryCorrected(ctx context.Context, o *ops.Ops, id string, c Correction, stored repairstore.Correction) (Repair, error) {
	return Repair{ID: id, Triggers: 1}, o.Explain(ctx, repairstore.RetryCorrected(ctx, o.Store, id, c.Seen, stored, c.By))
}

// pickIncident finds the one failed trigger that a correction is for, and holds c to the incidents as it saw them.
func pickIncident(ctx context.Context, o *ops.Ops, id string, c *Correction, kinds string, fits func(model.Kind) bool) (none views.Trigger, err error) {
	const most = 1000
	if err := cmp.Or(o.AdminOnly("retry with other data, or give a result"), ops.CheckID("process id", id)); err != nil {
		return none, err
	}
	if strings.TrimSpace(c.JSON) == "" {
		return none, ops.Refuse(ops.Invalid, "the JSON is empty: give a value, or null for none")
	}
	d, err := views.Describe(ctx, o.Store, id, most)
	if err != nil {
		return none, o.Explain(ctx, err)
	}
	if c.Seen.Failure != "" && c.Seen.Failure != d.Failure {
		return none, ops.Changed(model.FailureChanged, "the incident of %q that you saw is closed, or another has opened", id).Offer("see it", "show", id)
	}
	if len(d.Incidents) == 0 {
		return none, ops.Refuse(ops.Conflict, "process %q has no incident: it is %s", id, d.Status).Offer("see it", "show", id)
	}
	c.Seen.Serial, c.Seen.Failure = cmp.Or(c.Seen.Serial, d.Serial), d.Failure
	fitting := slices.DeleteFunc(d.Incidents, func(e views.Trigger) bool {
		return !fits(e.Kind) || c.Subprocess != "" && e.Subprocess != c.Subprocess
	})
	switch {
	case len(fitting) == 0 && c.Subprocess != "":
		return none, noneFits(id, kinds+" in the subprocess "+draft.Label(c.Subprocess))
	case len(fitting) == 0:
		return none, noneFits(id, kinds)
	case len(fitting) > 1:
		names := ops.Mapped(fitting, func(e views.Trigger) string { return cmp.Or(e.Subprocess, "a "+string(e.Kind)) })
		return none, ops.Refuse(ops.Conflict, "%d failed triggers of %q fit (%s): pick one with --subprocess", len(fitting), id, draft.Label(strings.Join(names, ", ")))
	}
	return fitting[0], nil
}

func noneFits(id, kinds string) error {
	return ops.Refuse(ops.Conflict, "process %q has no failed %s", id, kinds).Offer("see what has failed", "show", id)
}
