package web

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/repairs"
	"github.com/bose-workflow/bose/internal/ops/scripts"
)

// upgrade moves one process to the version that its page offered, though a newer one may have come since.
func upgrade(v *visit, id string, seen model.Seen) (notice, error) {
	to, err := v.number("to")
	if err != nil {
		return "", err
	}
	plan := repairs.UpgradePlan{To: to, Seen: seen, Patience: repairs.UsualPatience, Retry: v.typed("retry") != ""}
	plan.IDs, plan.By = []string{id}, v.token.Name
	var u repairs.Upgraded
	err = repairs.Upgrade(v.r.Context(), v.ops, plan, func(result repairs.Upgraded) { u = result })
	switch {
	case err != nil:
		return "", err
	case u.Outcome == repairs.UpgradeRefused:
		return "", &problem{http.StatusConflict, cmp.Or(tooLate[u.Change].in(v), v.Retell(u.Error))}
	case u.Outcome == repairs.UpgradeQueued:
		return "upgrade queued", nil
	case u.Outcome == repairs.UpgradeUnchanged && u.Triggers == 0:
		return "", v.refuse(http.StatusConflict, "The process is on that version already.")
	}
	return "upgraded", nil
}

// upgradeView is the page on which one process or many are upgraded with choices, after a dry run.
type upgradeView struct {
	scope
	ID              string // of the one process, if there is only one
	Action          string
	Total           int    // of the processes that match
	To              string // the version that the form offers
	CanRetry, Retry bool
	Done            bool // the summary is that of a real upgrade
	Summary         *repairs.UpgradeSummary
}

// Possible counts the processes that the dry run would upgrade or retry.
func (u upgradeView) Possible() (n int) {
	if u.Summary == nil {
		return 0
	}
	for _, g := range u.Summary.Groups {
		if g.First.Outcome == repairs.UpgradePossible || g.First.Triggers > 0 {
			n += g.Count
		}
	}
	return n
}

// upgradePage shows a dry run with the choices that were typed, or upgrades if the form says so.
func upgradePage(v *visit) error {
	s, err := scopeOf(v)
	if err != nil {
		return err
	}
	view := upgradeView{scope: s, ID: v.query("id"), Retry: v.typed("retry") != "", Done: v.typed("really") != ""}
	plan, err := view.pin(v)
	if err != nil {
		return err
	}
	plan.DryRun, plan.Retry, plan.Patience, plan.By = !view.Done, view.Retry, repairs.UsualPatience, v.token.Name
	summary, f, status := new(repairs.UpgradeSummary), form{}, 0
	if v.r.Method == http.MethodPost {
		f = form{Action: "upgrade", typed: v.r.PostForm}
		err = readUpgradeForm(v, &plan)
	}
	if err == nil && view.Done && plan.Most > 0 && view.Total > plan.Most {
		err = v.refuse(http.StatusConflict, "More processes match than were counted. Check again.")
	}
	if !view.Done {
		plan.Most = 0
	}
	if err == nil {
		allowLongWork(v)
		err = repairs.Upgrade(v.r.Context(), v.ops, plan, summary.Add)
	}
	switch p := v.refusal(err); {
	case p != nil:
		f, status, view.Done = v.refusedForm(err, p), p.Status, false
	case err != nil:
		return err
	default:
		view.Summary = summary
	}
	if view.Done {
		v.log.Info("action", "did", "upgraded", "subject", view.Action, "by", v.token.Name)
	}
	return v.show(page{template: "upgrade", status: status, Title: v.Say("Upgrade"), Section: "/processes", Form: f, Body: view})
}

// pin holds the page's form to the processes and the version that its first dry run was about.
func (u *upgradeView) pin(v *visit) (plan repairs.UpgradePlan, err error) {
	ctx, script := v.r.Context(), u.Script
	serial, err := v.position("serial")
	if err != nil {
		return plan, err
	}
	if u.ID != "" {
		p, err := processes.Find(ctx, v.ops, u.ID)
		if err != nil {
			return plan, err
		}
		plan.IDs, plan.Seen.Serial = []string{p.ID}, cmp.Or(model.ProcessKey(serial.Key), p.Serial)
		serial = model.Position{Key: int64(plan.Seen.Serial)}
		script, u.CanRetry = p.Script, p.Status == model.Errored
	} else {
		u.UpTo = serial
		count, err := u.Count(ctx, v.ops, nil, 0)
		if err != nil {
			return plan, err
		}
		plan.Selection, u.CanRetry = u.Selection, u.Status == model.Errored || u.Cause != ""
		serial = cmp.Or(serial, count.Newest)
		plan.UpTo, u.Total = serial, count.Total
		plan.Most, _ = strconv.Atoi(v.query("count")) // with none, no count was seen
	}
	u.Action = u.link("id", u.ID, "serial", serial.String(), "count", strconv.Itoa(u.Total))
	if script != "" {
		source, err := scripts.SourceOf(ctx, v.ops, script, 0)
		plan.To, u.To = source.Newest, strconv.Itoa(source.Newest)
		return plan, err
	}
	return plan, nil
}

// readUpgradeForm reads the version and the choices. Names may share a line, and each other choice has its own.
func readUpgradeForm(v *visit, plan *repairs.UpgradePlan) (err error) {
	to, err := typedVersion(v)
	if err != nil {
		return err
	}
	plan.To = cmp.Or(to, plan.To)
	names := func(field string) []string { return strings.Fields(strings.ReplaceAll(v.typed(field), ",", " ")) }
	typed := repairs.TypedChoices{Keep: names("keep"), Reset: names("reset"), FinishOld: names("finish_old"), Values: typedLines(v, "values"), Map: typedLines(v, "map")}
	plan.Choices, err = typed.Read()
	return err
}
