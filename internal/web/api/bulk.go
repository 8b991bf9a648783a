package api

import (
	"net/http"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

// bulkBody picks the processes of a repair of many.
type bulkBody struct {
	Script string       `json:"script"`
	Status model.Status `json:"status"`
	Cause  string       `json:"cause"`
	Search string       `json:"search"`
	IDs    []string     `json:"ids"`
	processes.TypedNarrowing
	Count  *int `json:"count"` // the most that may match
	All    bool `json:"all"`
	DryRun bool `json:"dry_run"`
}

// longestBulk is how long the server's time limits let a repair of many run.
const longestBulk = time.Hour

// readBulk checks what a body picks. An empty body must not mean every process.
func readBulk(c *call, picks bulkBody) (repairs.Bulk, error) {
	switch {
	case picks.IDs != nil && len(picks.IDs) == 0, picks.Tags != nil && len(picks.Tags) == 0, picks.Count != nil && *picks.Count < 1:
		return repairs.Bulk{}, invalid(`"ids", "tag" or "count" is empty or 0: give it a value, or leave it out`)
	case !picks.All && picks.Script+string(picks.Status)+picks.Cause+picks.Search == "" && picks.IDs == nil && picks.IsZero():
		return repairs.Bulk{}, invalid(`no process is picked: give "script", "status" or "cause", another filter, or "all": true`)
	}
	narrowing, err := picks.Read(c.r.Context(), c.ops)
	if err != nil {
		return repairs.Bulk{}, err
	}
	c.allow(longestBulk)
	narrowing.Among = picks.IDs
	selection := repairs.Selection{Script: picks.Script, Status: picks.Status, Cause: picks.Cause, Search: picks.Search, Narrowing: narrowing}
	if picks.Count != nil {
		selection.Most = *picks.Count
	}
	return repairs.Bulk{Selection: selection, DryRun: picks.DryRun, By: c.caller.Name}, nil
}

func retryAll(c *call, body bulkBody) error {
	bulk, err := readBulk(c, body)
	if err != nil {
		return err
	}
	tally, err := repairs.RetryAll(c.r.Context(), c.ops, bulk, nil)
	return c.reply(http.StatusOK, tally, err)
}

type cancelAllBody struct {
	bulkBody
	Force bool `json:"force"`
}

func cancelAll(c *call, body cancelAllBody) error {
	bulk, err := readBulk(c, body.bulkBody)
	if err != nil {
		return err
	}
	tally, err := repairs.CancelAll(c.r.Context(), c.ops, bulk, body.Force, nil)
	return c.reply(http.StatusOK, tally, err)
}

func pauseAll(c *call, body bulkBody) error  { return setAllPaused(c, body, true) }
func resumeAll(c *call, body bulkBody) error { return setAllPaused(c, body, false) }

func setAllPaused(c *call, body bulkBody, paused bool) error {
	bulk, err := readBulk(c, body)
	if err != nil {
		return err
	}
	tally, err := repairs.PauseAll(c.r.Context(), c.ops, bulk, paused, nil)
	return c.reply(http.StatusOK, tally, err)
}

type upgradeAllBody struct {
	bulkBody
	upgradeBody
	Retry bool `json:"retry"`
}

func upgradeAll(c *call, body upgradeAllBody) error {
	bulk, err := readBulk(c, body.bulkBody)
	if err != nil {
		return err
	}
	plan, summary := body.plan(bulk, model.Seen{}), repairs.UpgradeSummary{Groups: []*repairs.UpgradeGroup{}}
	plan.Retry = body.Retry
	err = repairs.Upgrade(c.r.Context(), c.ops, plan, summary.Add)
	return c.reply(http.StatusOK, summary, err)
}
