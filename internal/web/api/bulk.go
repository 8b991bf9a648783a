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

// readBulk decodes a body, of which picks is a part. An empty body must not mean every process.
func readBulk(c *call, body any, picks *bulkBody) (repairs.Bulk, error) {
	if err := c.decode(body); err != nil {
		return repairs.Bulk{}, err
	}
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

func retryAll(c *call) error {
	var body bulkBody
	bulk, err := readBulk(c, &body, &body)
	if err != nil {
		return err
	}
	tally, err := repairs.RetryAll(c.r.Context(), c.ops, bulk, nil)
	return c.reply(http.StatusOK, tally, err)
}

func cancelAll(c *call) error {
	var body struct {
		bulkBody
		Force bool `json:"force"`
	}
	bulk, err := readBulk(c, &body, &body.bulkBody)
	if err != nil {
		return err
	}
	tally, err := repairs.CancelAll(c.r.Context(), c.ops, bulk, body.Force, nil)
	return c.reply(http.StatusOK, tally, err)
}

func pauseAll(c *call) error  { return setAllPaused(c, true) }
func resumeAll(c *call) error { return setAllPaused(c, false) }

func setAllPaused(c *call, paused bool) error {
	var body bulkBody
	bulk, err := readBulk(c, &body, &body)
	if err != nil {
		return err
	}
	tally, err := repairs.PauseAll(c.r.Context(), c.ops, bulk, paused, nil)
	return c.reply(http.StatusOK, tally, err)
}

func upgradeAll(c *call) error {
	var body struct {
		bulkBody
		upgradeBody
		Retry bool `json:"retry"`
	}
	bulk, err := readBulk(c, &body, &body.bulkBody)
	if err != nil {
		return err
	}
	plan, summary := body.plan(bulk, model.Seen{}), repairs.UpgradeSummary{Groups: []*repairs.UpgradeGroup{}}
	plan.Retry = body.Retry
	err = repairs.Upgrade(c.r.Context(), c.ops, plan, summary.Add)
	return c.reply(http.StatusOK, summary, err)
}
