package web

import (
	"context"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/queues"
	"github.com/bose-workflow/bose/internal/web/frame"
)

type queueList struct {
	Queues []queues.Queue
	// Changes says that the visitor is an operator of every script, and so may pause a queue.
	Changes bool
}

func queuesPage(v *frame.Visit) (err error) {
	scope, repairs := v.Token.ScopeAs(ops.RoleOperator)
	list := queueList{Changes: repairs && scope == nil}
	list.Queues, err = queues.List(v.R.Context(), v.Ops)
	if err != nil {
		return err
	}
	return v.Show(frame.Page{Template: "queues", Title: v.Say("Queues"), Section: "/queues", Live: "/queues", Body: list})
}

// onQueue makes a route of a change to a call queue.
func onQueue(change func(context.Context, *ops.Ops, string) (queues.Queue, error), did frame.Notice) func(*frame.Visit) error {
	return func(v *frame.Visit) error {
		q, err := change(v.R.Context(), v.Ops, v.Query("name"))
		if err != nil {
			return v.ShowRefused(err, queuesPage)
		}
		return v.Done(did, q.Name, "/queues")
	}
}
