package triggers

import (
	"context"
	"encoding/json"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/results"
)

// Wait waits for a process to end, and gives its result. An incident or a cancel
// ends the wait with an *Error of that kind.
func Wait(ctx context.Context, o *ops.Ops, id string) (json.RawMessage, error) {
	end, err := o.Awaiter.Await(ctx, id)
	switch {
	case err != nil:
		return nil, o.Explain(ctx, err)
	case end.Status == model.Done:
		return ops.JSONOrNull(end.Result), nil
	case end.Status == model.Cancelled:
		return nil, ops.Refuse(ops.Cancelled, "process %q was cancelled", id)
	}
	return nil, ops.Refuse(ops.Incident, "process %q has an incident: %s", id, end.Dump).
		Offer("see it", "show", id).Offer("run it again", "retry", id)
}

// An Outcome is how a process stands, for a program that needs no more.
type Outcome struct {
	ID      string           `json:"id"`
	Script  string           `json:"script"`
	Version int              `json:"version"`
	Status  model.Status     `json:"status"`
	Result  json.RawMessage  `json:"result"`
	Serial  model.ProcessKey `json:"serial"`
}

// AwaitOutcome is Wait for a caller to whom a cancel or an incident is no error.
func AwaitOutcome(ctx context.Context, o *ops.Ops, id string) (Outcome, error) {
	end, err := o.Awaiter.Await(ctx, id)
	p := end.Process()
	outcome := Outcome{ID: p.ID, Script: p.Script, Version: int(p.Version), Status: p.Status, Serial: p.Key}
	if p.Status == model.Done {
		outcome.Result = ops.JSONOrNull(end.Result)
	}
	return outcome, o.Explain(ctx, err)
}

// AwaitedRequest is Request for a caller who goes on to wait with Reply. If the code fails,
// that caller gets the error, and the process has no incident.
func AwaitedRequest(ctx context.Context, o *ops.Ops, id string, t model.Submission) (Queued, error) {
	t.Process, t.Kind, t.Name = id, model.KindRequest, model.AwaitedRequest
	return Submit(ctx, o, t)
}

// Reply waits for a request's code to end, and gives what it returned.
func Reply(ctx context.Context, o *ops.Ops, request Queued) (json.RawMessage, error) {
	reply, err := o.Awaiter.AwaitReply(ctx, request.Receipt)
	if err != nil {
		return nil, o.Explain(ctx, err)
	}
	if reply.Error != "" {
		_ = results.ForgetFailure(ctx, o.Store, request.Receipt) // if this fails, bose status goes on listing it
		return nil, ops.Refuse(ops.Incident, "the request to %q failed: %s", request.ID, reply.Error).Offer("see the process", "show", request.ID)
	}
	return ops.JSONOrNull(reply.Result), nil
}
