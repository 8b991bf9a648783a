package api

import (
	_ "embed"
	"fmt"
	"net/http"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/locks"
	"github.com/bose-workflow/bose/internal/ops/schedules"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
)

//go:embed openapi.json
var description []byte

func describe(c *call) error { return c.write(http.StatusOK, jsonType, description) }

func showMetrics(c *call) error {
	if scope, _ := c.caller.ScopeAs(ops.RoleViewer); scope != nil {
		return refuse(http.StatusForbidden, "the metrics count every script: use a token that is not limited to some")
	}
	c.Metrics.ServeHTTP(c.w, c.r)
	return nil
}

func showStatus(c *call) error {
	const listedFailures = 20
	status, err := upkeep.StatusOf(c.r.Context(), c.ops, listedFailures)
	return c.reply(http.StatusOK, status, err)
}

func listScripts(c *call) error {
	all, err := scripts.List(c.r.Context(), c.ops)
	return replyPage(c, "scripts", all, err, func(v scripts.Version) string { return fmt.Sprintf("%s\x00%010d", v.Script, v.Version) })
}

func listSchedules(c *call) error {
	const upcoming = 3
	all, err := schedules.List(c.r.Context(), c.ops, upcoming)
	return replyPage(c, "schedules", all, err, func(s schedules.Schedule) string { return s.Name })
}

func listLocks(c *call) error {
	all, err := locks.List(c.r.Context(), c.ops)
	return replyPage(c, "locks", all, err, func(l locks.Lock) string { return l.ID })
}

type unlockBody struct {
	Process string         `json:"holder"`
	Serial  model.GrantKey `json:"serial"`
	All     bool           `json:"all"`
}

func unlock(c *call, body unlockBody) error {
	freed, err := locks.Unlock(c.r.Context(), c.ops, c.id(), model.Holding(body), c.caller.Name)
	return c.reply(http.StatusOK, freed, err)
}
