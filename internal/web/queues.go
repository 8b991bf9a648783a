package web

import (
	"context"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/queues"
)

type queueList struct {
	Queues []queues.Queue
	// Changes says that the visitor is an operator of every script, and so may pause a queue.
	Changes bool
}

func queuesPage(v *visit) error { return showQueues(v, 0, form{}) }

func showQueues(v *visit, status int, f form) (err error) {
	scope, repairs := v.token.ScopeAs(ops.RoleOperator)
	list := queueList{Changes: repairs && scope == nil}
	list.Queues, err = queues.List(v.r.Context(), v.ops)
	if err != nil {
		return err
	}
	return v.show(page{template: "queues", status: status, Title: v.Say("Queues"), Section: "/queues", Live: "/queues", Form: f, Body: list})
}

// onQueue makes a route of a change to a call queue.
func onQueue(change func(context.Context, *ops.Ops, string) (queues.Queue, error), did notice) func(*visit) error {
	return func(v *visit) error {
		q, err := change(v.r.Context(), v.ops, v.query("name"))
		if err != nil {
			return v.showRefused(err, showQueues)
		}
		return v.done(did, q.Name, "/queues")
	}
}

var pauseQueue, resumeQueue = onQueue(queues.Pause, "queue paused"), onQueue(queues.Resume, "queue resumed")
