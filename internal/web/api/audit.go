package api

import (
	"errors"
	"net/http"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/audit"
)

var auditParameters = []string{"action", "by", "script", "subject", "since", "until"}

func auditFilter(c *call) audit.Filter {
	return audit.Filter{
		Action: c.parameter("action"), By: c.parameter("by"), Script: c.parameter("script"), Subject: c.parameter("subject"),
		Since: c.parameter("since"), Until: c.parameter("until"),
	}
}

func listAudit(c *call) error {
	limit, err := c.limit()
	if err != nil {
		return err
	}
	page, err := audit.List(c.r.Context(), c.ops, auditFilter(c), c.parameter("cursor"), limit)
	return c.reply(http.StatusOK, page, err)
}

func exportAudit(c *call) error {
	c.allow(longestBulk)
	c.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	err := audit.WriteCSV(c.r.Context(), c.ops, auditFilter(c), 0, c.w)
	if err != nil && !errors.Is(err, ops.Invalid) {
		c.Log.Warn("an export of the audit log was cut short", "error", err)
		panic(http.ErrAbortHandler) // so that the caller does not take a part for the whole
	}
	return err
}
