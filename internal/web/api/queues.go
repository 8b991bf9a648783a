package api

import (
	"encoding/json"
	"net/http"

	"github.com/bose-workflow/bose/internal/ops/queues"
)

func listQueues(c *call) error {
	all, err := queues.List(c.r.Context(), c.ops)
	return replyPage(c, "queues", all, err, func(q queues.Queue) string { return q.Name })
}

// A limit is a member that null lifts, and that stays as it is if it is left out.
type limit[T comparable] struct{ value *T }

func (l *limit[T]) UnmarshalJSON(text []byte) error {
	l.value = new(T)
	var none T
	err := json.Unmarshal(text, l.value)
	if err == nil && *l.value == none && string(text) != "null" {
		return invalid("a limit cannot be %s: give null for none, or pause the queue to stop it", text)
	}
	return err
}

type limitsBody struct {
	Concurrency limit[int]    `json:"concurrency"`
	PerKey      limit[int]    `json:"per_key"`
	Rate        limit[string] `json:"rate"`
}

func setQueue(c *call, body limitsBody) error {
	queue, err := queues.Set(c.r.Context(), c.ops, c.id(), queues.Limits{Concurrency: body.Concurrency.value, PerKey: body.PerKey.value, Rate: body.Rate.value})
	return c.reply(http.StatusOK, queue, err)
}
