package api

import (
	"net/http"

	"github.com/bose-workflow/bose/internal/ops/alerts"
)

func listAlerts(c *call) error {
	list, err := alerts.List(c.r.Context(), c.ops)
	return c.reply(http.StatusOK, map[string][]alerts.Alert{"alerts": list}, err)
}

func addAlert(c *call, d alerts.Definition) error {
	added, err := alerts.Add(c.r.Context(), c.ops, d)
	return c.reply(http.StatusCreated, added, err)
}
