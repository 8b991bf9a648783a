package api

import (
	"cmp"
	"fmt"
	"math"
	"net/http"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops/processes"
)

var processFilters = []string{"status", "script", "search", "all", "paused", "all_ids", "tag", "since", "until", "schedule", "group", "waits_at", "failed_at"}

func listProcesses(c *call) error {
	all, badAll := c.flag("all")
	paused, badPaused := c.flag("paused")
	allIDs, badAllIDs := c.flag("all_ids")
	limit, badLimit := c.limit()
	narrowing, badNarrowing := processes.TypedNarrowing{
		Tags: c.r.URL.Query()["tag"], Since: c.parameter("since"), Until: c.parameter("until"), Schedule: c.parameter("schedule"),
		Group: c.parameter("group"), WaitsAt: c.parameter("waits_at"), FailedAt: c.parameter("failed_at"),
	}.Read(c.r.Context(), c.ops)
	if err := cmp.Or(badAll, badPaused, badAllIDs, badLimit, badNarrowing); err != nil {
		return err
	}
	filter := processes.Filter{
		Status: model.Status(c.parameter("status")), Ended: all, Paused: paused, Script: c.parameter("script"),
		Search: c.parameter("search"), AllIDs: allIDs, Narrowing: narrowing,
	}
	page, err := processes.List(c.r.Context(), c.ops, filter, c.parameter("cursor"), limit)
	return c.reply(http.StatusOK, page, err)
}

func showState(c *call) error {
	if !c.r.URL.Query().Has("name") {
		if c.parameter("subprocess") != "" {
			return invalid(`"subprocess" says whose variable "name" is: give a name too`)
		}
		state, err := processes.StateOf(c.r.Context(), c.ops, c.id())
		return c.reply(http.StatusOK, state, err)
	}
	value, err := processes.Value(c.r.Context(), c.ops, c.id(), c.parameter("subprocess"), c.parameter("name"))
	return c.reply(http.StatusOK, value, err)
}

func listIncidents(c *call) error {
	groups, err := processes.Groups(c.r.Context(), c.ops, c.parameter("script"))
	return replyPage(c, "groups", groups, err, func(g processes.Group) string { return fmt.Sprintf("%010d %s", math.MaxInt32-g.Processes, g.Group) })
}

func countByLine(c *call) error {
	lines, err := processes.CountByLine(c.r.Context(), c.ops, c.id())
	return c.reply(http.StatusOK, lines, err)
}
