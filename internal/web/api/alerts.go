package api

import (
	"net/http"

	"github.com/bose-workflow/bose/internal/ops/alerts"
)

func listAlerts(c *call) error {
	list, err := alerts.List(c.r.Context(), c.ops)
	return c.reply(http.StatusOK, struct {
		Alerts []alerts.Alert `json:"alerts"`
	}{list}, err)
}

func addAlert(c *call) error {
	var d alerts.Definition
	if err := c.decode(&d); err != nil {
		return err
	}
	added, err := alerts.Add(c.r.Context(), c.ops, d)
	return c.reply(http.StatusCreated, added, err)
}

func testAlert(c *call) error {
	if err := c.decode(&struct{}{}); err != nil {
		return err
	}
	alert, err := alerts.Test(c.r.Context(), c.ops, c.id())
	return c.reply(http.StatusAccepted, alert, err)
}
