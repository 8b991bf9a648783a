package api

import (
	"encoding/json"
	"net/http"

	"github.com/bose-workflow/bose/internal/ops"
)

func (c *call) listTasks() error {
	limit, err := c.limit()
	if err != nil {
		return err
	}
	filter := c.caller.Inbox()
	if assignee := c.parameter("assignee"); assignee != "" {
		if c.caller.Role != ops.RoleAdmin && assignee != c.caller.Name {
			return refuse(http.StatusForbidden, "the role %s sees only its own tasks and those of nobody: leave assignee out", c.caller.Role)
		}
		filter = ops.TaskFilter{Assignee: assignee}
	}
	filter.Process = c.parameter("process")
	page, err := c.ops.Tasks(c.r.Context(), filter, c.parameter("cursor"), limit)
	return c.reply(http.StatusOK, page, err)
}

func (c *call) showTask() error {
	task, err := c.ops.Task(c.r.Context(), c.id(), 0, c.caller.Inbox())
	return c.reply(http.StatusOK, task, err)
}

func (c *call) answer() error {
	var body struct {
		Choice string                     `json:"choice"`
		Values map[string]json.RawMessage `json:"values"`
		Serial int64                      `json:"serial"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	task, err := c.ops.AnswerTask(c.r.Context(), c.id(),
		ops.TaskReply{Choice: body.Choice, Values: body.Values, Serial: body.Serial, By: c.caller.Name, Within: c.caller.Inbox()})
	if err != nil && task.Answer != nil {
		second := c.explain(err)
		second.AnsweredBy = task.Answer.By
		return second
	}
	return c.reply(http.StatusAccepted, task, err)
}

func (c *call) reassign() error {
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
	task, err := c.ops.ReassignTask(c.r.Context(), c.id(), ops.Reassignment{To: *body.Assignee, Serial: body.Serial, From: body.From, By: c.caller.Name})
	return c.reply(http.StatusOK, task, err)
}
