package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/internal/model"
)

func (t *tx) insertReplies(commits []*Commit) {
	var args []any
	for _, c := range commits {
		for _, reply := range c.Outcome.Replies {
			args = append(args, c.key(), reply.Event, orNull(reply.Error), orNull(reply.Result))
		}
	}
	t.insertRows("INSERT INTO bose_reply (process_key, event_id, error, result)", 4, args, t.orUpdate("process_key, event_id", "error", "result"))
}

// AwaitReply waits for what a request or an upgrade gives. If it fails, or can no
// longer run, the reply's Error says why.
func (s *Store) AwaitReply(ctx context.Context, receipt Receipt) (model.Reply, error) {
	if receipt.Event == 0 {
		return model.Reply{}, errors.New("only a request or an upgrade has a reply")
	}
	reply := new(model.Reply)
	err := s.await(ctx, &waiter{look: func(q *query) bool {
		*reply = model.Reply{Event: receipt.Event}
		// The status is read first: whatever ends the process has written the reply by then.
		var status, cause string
		q.first("SELECT status FROM bose_process WHERE process_key = ?", receipt.Key).scan(&status)
		if q.first("SELECT error, result FROM bose_reply WHERE process_key = ? AND event_id = ?", receipt.Key, receipt.Event).scan(&reply.Error, &reply.Result) {
			return true
		}
		switch {
		case q.first("SELECT cause FROM bose_event"+q.ofProcess()+" AND ACTIVATE_FG = 'E' AND (event_id = ? OR incident = 1 AND subprocess_id = ?)",
			receipt.Key, receipt.Event, model.RequestSubprocess(receipt.Event)).scan(&cause):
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

// ForgetFailure removes a request that failed alone, now that its caller has the error.
func (s *Store) ForgetFailure(ctx context.Context, receipt Receipt) error {
	return s.write(ctx, func(t *tx) {
		t.exec("DELETE FROM bose_event WHERE event_id = ? AND process_key = ? AND kind = 'request' AND name = ? AND "+loneFailure,
			receipt.Event, receipt.Key, model.AwaitedRequest)
	})
}
