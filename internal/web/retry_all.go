package web

import (
	"errors"
	"net/http"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

// retryPlan is what "Retry all" would run again.
type retryPlan struct {
	scope
	Failures repairs.Failures
}

func (p retryPlan) Listed() repairs.Failures { return p.Failures[:min(pageSize, len(p.Failures))] }
func (p retryPlan) More() int                { return len(p.Failures) - len(p.Listed()) }

func (p retryPlan) Action() string {
	return p.link("mark", p.Failures.Mark())
}

func planRetry(v *visit) (plan retryPlan, err error) {
	plan.scope = scopeOf(v)
	plan.Status = model.Errored
	plan.Failures, err = repairs.ListFailures(v.r.Context(), v.ops, plan.Selection)
	return plan, err
}

// showRetryPlan does not keep itself fresh, so that the count which was read is the one that is confirmed.
func showRetryPlan(v *visit, status int, plan retryPlan, f form) error {
	return v.show(page{template: "retry_all", status: status, Title: v.Say("Retry all"), Section: "/processes", Form: f, Body: plan})
}

func retryAllPage(v *visit) error {
	plan, err := planRetry(v)
	if err != nil {
		return err
	}
	return showRetryPlan(v, 0, plan, form{})
}

func retryAll(v *visit) error {
	plan, err := planRetry(v)
	if err != nil {
		return err
	}
	counted, err := plan.Failures.Marked(v.query("mark"))
	if errors.Is(err, ops.Conflict) {
		return showRetryPlan(v, http.StatusConflict, plan, form{Fault: v.Say("The incidents have changed since they were counted. This is the new count.")})
	}
	if err == nil {
		allowLongWork(v)
		err = counted.Retry(v.r.Context(), v.ops, v.token.Name)
	}
	if err != nil {
		return err
	}
	return v.done("retried", plan.Script, plan.List())
}
