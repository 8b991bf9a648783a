package api

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops/previews"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

// correctionBody gives one failed trigger other data, or its call a result.
type correctionBody struct {
	Data       json.RawMessage `json:"data"`
	Result     json.RawMessage `json:"result"`
	Subprocess string          `json:"subprocess"`
}

func (b correctionBody) given() bool { return b.Data != nil || b.Result != nil || b.Subprocess != "" }

func retryCorrected(c *call, b correctionBody, seen model.Seen) error {
	if (b.Data == nil) == (b.Result == nil) {
		return invalid(`give either "data" or "result"`)
	}
	retry, text := repairs.RetryWithData, b.Data
	if b.Result != nil {
		retry, text = repairs.RetryWithResult, b.Result
	}
	repair, err := retry(c.r.Context(), c.ops, c.id(), repairs.Correction{JSON: string(text), Subprocess: b.Subprocess, Seen: seen, By: c.caller.Name})
	return c.reply(http.StatusAccepted, repair, err)
}

// editBody is what a move and a set share.
type editBody struct {
	failureBody
	Subprocess string                     `json:"subprocess"`
	Values     map[string]json.RawMessage `json:"values"`
	WaitSerial model.WaitID               `json:"wait_serial"`
}

func (b editBody) seen() model.Seen {
	return model.Seen{Serial: b.Serial, Failure: b.Failure, Wait: b.WaitSerial}
}

type moveBody struct {
	editBody
	Line int `json:"line"`
}

func move(c *call, body moveBody) error {
	c.allow(repairs.UsualPatience)
	moved, err := repairs.MoveTo(c.r.Context(), c.ops, c.id(), body.Subprocess, body.Line, body.Values, body.seen(), c.caller.Name)
	return c.reply(http.StatusOK, moved, err)
}

func set(c *call, body editBody) error {
	c.allow(repairs.UsualPatience)
	edited, err := repairs.Set(c.r.Context(), c.ops, c.id(), body.Subprocess, body.Values, body.seen(), c.caller.Name)
	return c.reply(http.StatusOK, edited, err)
}

type previewBody struct {
	To int `json:"to"`
	model.UpgradeChoices
	Messages []previews.Message `json:"messages"`
	Answers  []model.TaskAnswer `json:"answers"`
	Replies  []json.RawMessage  `json:"replies"`
	Until    string             `json:"until"`
}

func preview(c *call, body previewBody) error {
	c.allow(previews.DefaultTimeout + time.Second)
	p, err := previews.Run(c.r.Context(), c.ops, c.id(), previews.Plan{
		To: body.To, Choices: body.UpgradeChoices, Messages: body.Messages, Answers: body.Answers, Replies: body.Replies, Until: body.Until,
	})
	return c.reply(http.StatusOK, p, err)
}
