package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/queues"
)

func listQueues(c *call) error {
	all, err := queues.List(c.r.Context(), c.ops)
	if err != nil {
		return err
	}
	page, next, err := pageOf(c, all, func(q queues.Queue) string { return q.Name })
	return c.reply(http.StatusOK, struct {
		Queues []queues.Queue `json:"queues"`
		Next   string         `json:"next,omitempty"`
	}{page, next}, err)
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

func setQueue(c *call) error {
	var body struct {
		Concurrency limit[int]    `json:"concurrency"`
		PerKey      limit[int]    `json:"per_key"`
		Rate        limit[string] `json:"rate"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	queue, err := queues.Set(c.r.Context(), c.ops, c.id(), queues.Limits{Concurrency: body.Concurrency.value, PerKey: body.PerKey.value, Rate: body.Rate.value})
	return c.reply(http.StatusOK, queue, err)
}

// onQueue makes a route of a change that takes only the queue's name.
func onQueue(change func(context.Context, *ops.Ops, string) (queues.Queue, error)) func(*call) error {
	return func(c *call) error {
		if err := c.decode(new(struct{})); err != nil {
			return err
		}
		queue, err := change(c.r.Context(), c.ops, c.id())
		return c.reply(http.StatusOK, queue, err)
	}
}

var pauseQueue, resumeQueue, removeQueue = onQueue(queues.Pause), onQueue(queues.Resume), onQueue(queues.Remove)
