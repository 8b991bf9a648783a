package api

import (
	"encoding/json"
	"net/http"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops/schedules"
)

type scheduleBody struct {
	Script   *string         `json:"script"`
	When     *string         `json:"when"`
	Calendar *string         `json:"calendar"`
	Data     json.RawMessage `json:"data"`
	Missed   *model.Missed   `json:"missed"`
	Overlap  *model.Overlap  `json:"overlap"`
	Revision string          `json:"revision"`
}

func editSchedule(c *call, body scheduleBody) error {
	edit := schedules.Changes{Script: body.Script, When: body.When, Calendar: body.Calendar, Missed: body.Missed, Overlap: body.Overlap}
	if string(body.Data) == "null" {
		edit.Data = new("")
	} else if body.Data != nil {
		edit.Data = new(string(body.Data))
	}
	schedule, err := schedules.Edit(c.r.Context(), c.ops, c.id(), body.Revision, edit)
	return c.reply(http.StatusOK, schedule, err)
}
