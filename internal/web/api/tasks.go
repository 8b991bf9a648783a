package api

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/tasks"
)

var taskParameters = paged("for", "answered_by", "stranded", "assignee", "group", "process", "search", "due", "priority", "sort")

func listTasks(c *call) error {
	limit, badLimit := c.limit()
	stranded, badFlag := c.flag("stranded")
	if err := cmp.Or(badLimit, badFlag); err != nil {
		return err
	}
	filter := tasks.Filter{
		For: c.parameter("for"), AnsweredBy: c.parameter("answered_by"), Stranded: stranded, Assignee: c.parameter("assignee"), Group: c.parameter("group"),
		Process: c.parameter("process"), Search: c.parameter("search"), Due: c.parameter("due"), Priority: c.parameter("priority"), Sort: c.parameter("sort"),
	}
	page, err := tasks.Counted(c.r.Context(), c.ops, filter, c.parameter("cursor"), limit)
	return c.reply(http.StatusOK, page, err)
}

func showTask(c *call) error {
	task, err := tasks.Find(c.r.Context(), c.ops, c.id(), 0)
	return c.reply(http.StatusOK, task, err)
}

// handBody says who acts on which task. A program with an admin's token may name the person for whom it acts.
type handBody struct {
	By     string `json:"by"`
	Serial int64  `json:"serial"`
}

func (c *call) hand(b handBody) tasks.Hand {
	return tasks.Hand{By: cmp.Or(b.By, c.caller.Name), EnteredBy: c.caller.Name, Serial: b.Serial}
}

type answerBody struct {
	Choice string                     `json:"choice"`
	Values map[string]json.RawMessage `json:"values"`
	handBody
}

func answer(c *call, body answerBody) error {
	task, err := tasks.Answer(c.r.Context(), c.ops, c.id(), tasks.Reply{Hand: c.hand(body.handBody), Choice: body.Choice, Values: body.Values})
	if err != nil && task.Answer != nil {
		second := c.explain(err)
		second.AnsweredBy = task.Answer.By
		return second
	}
	return c.reply(http.StatusAccepted, task, err)
}

func onTask(do func(context.Context, *ops.Ops, string, tasks.Hand) (tasks.Task, error)) func(*call) error {
	return withBody(func(c *call, body handBody) error {
		task, err := do(c.r.Context(), c.ops, c.id(), c.hand(body))
		return c.reply(http.StatusOK, task, err)
	})
}

func listCandidates(c *call) error {
	task, err := tasks.Find(c.r.Context(), c.ops, c.id(), 0)
	if err != nil {
		return err
	}
	candidates, err := tasks.CandidatesFor(c.r.Context(), c.ops, task)
	return c.reply(http.StatusOK, candidates, err)
}

type reassignBody struct {
	Assignee  *string `json:"assignee"`
	Group     string  `json:"group"`
	Serial    int64   `json:"serial"`
	From      *string `json:"from"`
	FromGroup *string `json:"from_group"`
}

func reassign(c *call, body reassignBody) error {
	r := tasks.Reassignment{To: model.Audience{Group: body.Group}, Serial: body.Serial, From: body.From, FromGroup: body.FromGroup, By: c.caller.Name}
	if body.Assignee != nil {
		r.To.Assignee = *body.Assignee
	} else if body.Group == "" {
		return invalid(`the member "assignee" is missing: give a name, or "" for anybody, or give "group"`)
	}
	task, err := tasks.Reassign(c.r.Context(), c.ops, c.id(), r)
	return c.reply(http.StatusOK, task, err)
}
