package results

import (
	"context"
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// InsertReplies stores what requests and upgrades gave.
func InsertReplies(t *store.Tx, turns []store.Turn) {
	var args []any
	for _, turn := range turns {
		for _, reply := range turn.Outcome.Replies {
			args = append(args, turn.Process.Key, reply.Event, store.OrNull(reply.Error), store.OrNull(reply.Result))
		}
	}
	t.InsertRows("INSERT INTO bose_reply (process_key, event_id, error, result)", 4, args, t.OrUpdate("process_key, event_id", "error", "result"))
}

// AwaitReply waits for what a request or an upgrade gives. If it fails, or can no
// longer run, the reply's Error says why.
func (a *Awaiter) AwaitReply(ctx context.Context, receipt intake.Receipt) (model.Reply, error) {
	if receipt.Trigger == 0 {
		return model.Reply{}, errors.New("only a request or an upgrade has a reply")
	}
	reply := new(model.Reply)
	err := a.await(ctx, &waiter{look: func(q *store.Query) bool {
		*reply = model.Reply{Event: receipt.Trigger}
		// The status is read first: whatever ends the process has written the reply by then.
		var status, cause string
		q.First("SELECT status FROM bose_process WHERE process_key = ?", receipt.Key).Scan(&status)
		if q.First("SELECT error, result FROM bose_reply WHERE process_key = ? AND event_id = ?", receipt.Key, receipt.Trigger).Scan(&reply.Error, &reply.Result) {
			return true
		}
		switch {
		case q.First("SELECT cause FROM bose_event"+queue.OfProcess+" AND ACTIVATE_FG = 'E' AND (event_id = ? OR incident = 1 AND subprocess_id = ?)",
			receipt.Key, receipt.Trigger, model.RequestSubprocess(receipt.Trigger)).Scan(&cause):
			reply.Error = cause
		case status == "":
			reply.Error = "the process was purged"
		case model.Status(status).Ended():
			reply.Error = fmt.Sprintf("the process ended (%s) before there was a result", status)
		}
		return reply.Error != ""
	}})
	if err != nil { // the look may still be running
		return model.Reply{}, err
	}
	return *reply, nil
}

// ForgetFailure removes a request or an upgrade that failed alone, now that its caller has the error.
func ForgetFailure(ctx context.Context, s *store.Store, receipt intake.Receipt) error {
	return s.Write(ctx, func(t *store.Tx) {
		t.Exec("DELETE FROM bose_event WHERE event_id = ? AND process_key = ? AND name = ? AND "+queue.LoneFailure,
			receipt.Trigger, receipt.Key, model.AwaitedRequest)
	})
}
