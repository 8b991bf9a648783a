package ops

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/bose-workflow/bose/internal/model"
)

// Wait waits for a process to end, and gives its result. An incident or a cancel
// ends the wait with an *Error of that kind.
func (o *Ops) Wait(ctx context.Context, id string) (json.RawMessage, error) {
	end, err := o.store.Await(ctx, id)
	switch {
	case err != nil:
		return nil, o.explain(ctx, err)
	case end.Status == model.Done:
		return jsonOrNull(end.Result), nil
	case end.Status == model.Cancelled:
		return nil, refuse(Cancelled, "process %q was cancelled", id)
	}
	return nil, refuse(Incident, "process %q has an incident: %s", id, end.Dump).
		offer("see it", "show", id).offer("run it again", "retry", id)
}

// AwaitedRequest is Request for a caller who goes on to wait with Reply. If the code fails,
// that caller gets the error, and the process has no incident.
func (o *Ops) AwaitedRequest(ctx context.Context, id string, t Trigger) (Queued, error) {
	return o.submit(ctx, model.Submission{Process: id, Trigger: model.Trigger{Kind: model.KindRequest, Name: model.AwaitedRequest}}, t)
}

// Reply waits for a request's code to end, and gives what it returned.
func (o *Ops) Reply(ctx context.Context, request Queued) (json.RawMessage, error) {
	reply, err := o.store.AwaitReply(ctx, request.receipt)
	if err != nil {
		return nil, o.explain(ctx, err)
	}
	if reply.Error != "" {
		_ = o.store.ForgetFailure(ctx, request.receipt) // if this fails, bose status goes on listing it
		return nil, refuse(Incident, "the request to %q failed: %s", request.ID, reply.Error).offer("see the process", "show", request.ID)
	}
	return jsonOrNull(reply.Result), nil
}

func jsonOrNull(text string) json.RawMessage { return json.RawMessage(cmp.Or(text, "null")) }
