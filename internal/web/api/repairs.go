package api

import (
	"net/http"
	"reflect"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

// failureBody is what the caller of a repair saw.
type failureBody struct {
	serialBody
	Failure string `json:"failure"`
}

func (b failureBody) seen() model.Seen { return model.Seen{Serial: b.Serial, Failure: b.Failure} }

type retryBody struct {
	failureBody
	upgradeBody
	correctionBody
	Upgrade bool    `json:"upgrade"`
	Code    *string `json:"code"`
}

func retry(c *call, body retryBody) error {
	if body.given() && (body.Upgrade || body.Code != nil) {
		return invalid(`"data" or "result" goes with neither "code" nor "upgrade"`)
	}
	if body.Upgrade {
		plan := body.plan(repairs.Bulk{}, body.seen())
		plan.Code = body.Code
		return retryUpgraded(c, plan)
	}
	if !reflect.ValueOf(body.upgradeBody).IsZero() { // a retry with no upgrade would ignore them
		return invalid(`the members of an upgrade need "upgrade": true`)
	}
	if body.given() {
		return retryCorrected(c, body.correctionBody, body.seen())
	}
	repair, err := repairs.Retry(c.r.Context(), c.ops, c.id(), body.seen(), body.Code, c.caller.Name)
	return c.reply(http.StatusAccepted, repair, err)
}

func discard(c *call, body failureBody) error {
	repair, err := repairs.Discard(c.r.Context(), c.ops, c.id(), body.seen(), c.caller.Name)
	return c.reply(http.StatusAccepted, repair, err)
}

type cancelBody struct {
	serialBody
	Force bool `json:"force"`
}

func cancel(c *call, body cancelBody) error {
	cancellation, err := repairs.Cancel(c.r.Context(), c.ops, c.id(), model.Seen{Serial: body.Serial}, body.Force, c.caller.Name)
	return c.reply(http.StatusAccepted, cancellation, err)
}

func pause(c *call, body serialBody) error  { return setPaused(c, body, true) }
func resume(c *call, body serialBody) error { return setPaused(c, body, false) }

func setPaused(c *call, body serialBody, paused bool) error {
	c.allow(repairs.UsualPatience)
	p, err := repairs.SetPaused(c.r.Context(), c.ops, c.id(), model.Seen{Serial: body.Serial}, paused, c.caller.Name)
	return c.reply(http.StatusOK, p, err)
}

// upgradeBody is what an upgrade takes, and so a retry that upgrades first.
type upgradeBody struct {
	To   int `json:"to"`
	From int `json:"from"`
	model.UpgradeChoices
}

func (b upgradeBody) plan(bulk repairs.Bulk, seen model.Seen) repairs.UpgradePlan {
	seen.Version = b.From
	return repairs.UpgradePlan{Bulk: bulk, To: b.To, Seen: seen, Choices: b.UpgradeChoices, Patience: repairs.UsualPatience}
}

type upgradeOneBody struct {
	serialBody
	upgradeBody
	DryRun bool `json:"dry_run"`
}

func upgrade(c *call, body upgradeOneBody) error {
	u, err := upgradeOne(c, body.plan(repairs.Bulk{DryRun: body.DryRun}, model.Seen{Serial: body.Serial}))
	if u.Outcome == repairs.UpgradeQueued {
		return c.reply(http.StatusAccepted, u, err)
	}
	return c.reply(http.StatusOK, u, err)
}

// upgradeOne upgrades the process that the path names, and makes an error of its refusal.
func upgradeOne(c *call, plan repairs.UpgradePlan) (u repairs.Upgraded, err error) {
	plan.IDs, plan.By = []string{c.id()}, c.caller.Name
	c.allow(plan.Patience)
	err = repairs.Upgrade(c.r.Context(), c.ops, plan, func(result repairs.Upgraded) { u = result })
	if err == nil && u.Outcome == repairs.UpgradeRefused {
		err = refuse(http.StatusConflict, "%q stays on version %d: %s", u.ID, u.From, u.Error)
	}
	return u, err
}

func retryUpgraded(c *call, plan repairs.UpgradePlan) error {
	plan.Retry = true
	u, err := upgradeOne(c, plan)
	if err == nil && u.Triggers == 0 {
		err = refuse(http.StatusConflict, "%q was not retried, since its upgrade waits for a dispatcher or its incidents have changed: look at it again", u.ID)
	}
	return c.reply(http.StatusAccepted, struct {
		repairs.Repair
		Upgrade repairs.Upgraded `json:"upgrade"`
	}{repairs.Repair{ID: u.ID, Triggers: u.Triggers}, u}, err)
}
