package api

import (
	"encoding/json"
	"net/http"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/tasks"
)

func listTasks(c *call) error {
	limit, err := c.limit()
	if err != nil {
		return err
	}
	filter := tasks.InboxOf(c.caller)
	if assignee := c.parameter("assignee"); assignee != "" {
		if c.caller.Role != ops.RoleAdmin && assignee != c.caller.Name {
			return refuse(http.StatusForbidden, "the role %s sees only its own tasks and those of nobody: leave assignee out", c.caller.Role)
		}
		filter = tasks.Filter{Assignee: assignee}
	}
	filter.Process = c.parameter("process")
	page, err := tasks.List(c.r.Context(), c.ops, filter, c.parameter("cursor"), limit)
	return c.reply(http.StatusOK, page, err)
}

func showTask(c *call) error {
	task, err := tasks.Find(c.r.Context(), c.ops, c.id(), 0, tasks.InboxOf(c.caller))
	return c.reply(http.StatusOK, task, err)
}

func answer(c *call) error {
	var body struct {
		Choice string                     `json:"choice"`
		Values map[string]json.RawMessage `json:"values"`
		Serial int64                      `json:"serial"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	task, err := tasks.Answer(c.r.Context(), c.ops, c.id(),
		tasks.Reply{Choice: body.Choice, Values: body.Values, Serial: body.Serial, By: c.caller.Name, Within: tasks.InboxOf(c.caller)})
	if err != nil && task.Answer != nil {
		second := c.explain(err)
		second.AnsweredBy = task.Answer.By
		return second
	}
	return c.reply(http.StatusAccepted, task, err)
}

func reassign(c *call) error {
	var body struct {
		Assignee *string `json:"assignee"`
		Serial   int64   `json:"serial"`
		From     *string `json:"from"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	if body.Assignee == nil {
		return invalid(`the member "assignee" is missing: give a name, or "" for anybody`)
	}
	task, err := tasks.Reassign(c.r.Context(), c.ops, c.id(), tasks.Reassignment{To: *body.Assignee, Serial: body.Serial, From: body.From, By: c.caller.Name})
	return c.reply(http.StatusOK, task, err)
}
