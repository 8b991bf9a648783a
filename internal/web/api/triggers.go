package api

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops/triggers"
)

// messageBody is what every trigger may carry.
type messageBody struct {
	Data json.RawMessage `json:"data"`
	At   string          `json:"at"`
	Key  string          `json:"key"`
}

type triggerBody struct {
	messageBody
	Lock string            `json:"lock"`
	Code string            `json:"code"`
	Set  map[string]string `json:"set"`
}

// serialBody names the process that the caller saw, among those that have had its id.
type serialBody struct {
	Serial model.ProcessKey `json:"serial"`
}

func (c *call) trigger(body triggerBody) model.Submission {
	t := model.Submission{Trigger: model.Trigger{Lock: body.Lock, Code: body.Code}, At: body.At, Key: body.Key, By: c.caller.Name}
	if data := string(body.Data); data != "null" {
		t.Data = data
	}
	for _, name := range slices.Sorted(maps.Keys(body.Set)) {
		t.Set = append(t.Set, model.Assignment{Name: name, Text: body.Set[name]})
	}
	return t
}

type startBody struct {
	Script  string            `json:"script"`
	Version int               `json:"version"`
	ID      string            `json:"id"`
	Tags    map[string]string `json:"tags"`
	triggerBody
}

func start(c *call, body startBody) error {
	t := c.trigger(body.triggerBody)
	for _, name := range slices.Sorted(maps.Keys(body.Tags)) {
		t.Tags = append(t.Tags, model.Tag{Name: name, Value: body.Tags[name]})
	}
	queued, err := triggers.Start(c.r.Context(), c.ops, body.Script, body.Version, body.ID, t)
	if err == nil {
		c.w.Header().Set("Location", base+"/processes/"+pathSegment(queued.ID))
	}
	return c.reply(http.StatusCreated, queued, err)
}

func pathSegment(id string) string {
	if id == "." || id == ".." {
		return strings.Repeat("%2E", len(id))
	}
	return url.PathEscape(id)
}

type continueBody struct {
	Subprocess string       `json:"subprocess"`
	WaitSerial model.WaitID `json:"wait_serial"`
	serialBody
	triggerBody
}

func continueSubprocess(c *call, body continueBody) error {
	t := c.trigger(body.triggerBody)
	t.Seen = model.Seen{Serial: body.Serial, Wait: body.WaitSerial}
	queued, err := triggers.Continue(c.r.Context(), c.ops, c.id(), cmp.Or(body.Subprocess, model.MainSubprocess), model.Token{}, t)
	return c.reply(http.StatusAccepted, queued, err)
}

type sendBody struct {
	messageBody
	serialBody
	Start string `json:"start"`
}

func send(c *call, body sendBody) error {
	t := c.trigger(triggerBody{messageBody: body.messageBody})
	t.Seen.Serial, t.Script = body.Serial, body.Start
	queued, err := triggers.Send(c.r.Context(), c.ops, c.id(), c.r.PathValue("name"), t)
	return c.reply(http.StatusAccepted, queued, err)
}

type requestBody struct {
	triggerBody
	serialBody
	Wait int `json:"wait"`
}

func request(c *call, body requestBody) error {
	t := c.trigger(body.triggerBody)
	switch {
	case t.Code == "" && len(t.Set) == 0:
		return invalid(`a request needs "code" or "set"`)
	case body.Wait < 0 || body.Wait > longestWait:
		return invalid("wait is %d: give a whole number of seconds from 0 to %d", body.Wait, longestWait)
	}
	t.Seen.Serial = body.Serial
	request := triggers.Request
	if body.Wait > 0 {
		request = triggers.AwaitedRequest
	}
	queued, err := request(c.r.Context(), c.ops, c.id(), t)
	if err != nil || body.Wait == 0 {
		return c.reply(http.StatusAccepted, queued, err)
	}
	var result json.RawMessage
	expired, err := c.await(body.Wait, func(ctx context.Context) (err error) {
		result, err = triggers.Reply(ctx, c.ops, queued)
		return err
	})
	if expired {
		return c.reply(http.StatusAccepted, queued, nil)
	}
	return c.reply(http.StatusOK, struct {
		triggers.Queued
		Result json.RawMessage `json:"result"`
	}{queued, result}, err)
}
