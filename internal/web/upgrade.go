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
	"github.com/bose-workflow/bose/internal/web/frame"
)

// upgrade moves one process to the version that its page offered, though a newer one may have come since.
func upgrade(v *frame.Visit, id string, seen model.Seen) (frame.Notice, error) {
	to, err := v.Number("to")
	if err != nil {
		return "", err
	}
	plan := repairs.UpgradePlan{To: to, Seen: seen, Patience: repairs.UsualPatience, Retry: v.Typed("retry") != ""}
	plan.IDs, plan.By = []string{id}, v.Token.Name
	var u repairs.Upgraded
	err = repairs.Upgrade(v.R.Context(), v.Ops, plan, func(result repairs.Upgraded) { u = result })
	switch {
	case err != nil:
		return "", err
	case u.Outcome == repairs.UpgradeRefused:
		return "", &frame.Problem{Status: http.StatusConflict, Message: cmp.Or(frame.TooLate[u.Change].In(v), v.Retell(u.Error))}
	case u.Outcome == repairs.UpgradeQueued:
		return "upgrade queued", nil
	case u.Outcome == repairs.UpgradeUnchanged && u.Triggers == 0:
		return "", v.Refuse(http.StatusConflict, "The process is on that version already.")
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
func upgradePage(v *frame.Visit) error {
	s, err := scopeOf(v)
	if err != nil {
		return err
	}
	view := upgradeView{scope: s, ID: v.Query("id"), Retry: v.Typed("retry") != "", Done: v.Typed("really") != ""}
	plan, err := view.pin(v)
	if err != nil {
		return err
	}
	plan.DryRun, plan.Retry, plan.Patience, plan.By = !view.Done, view.Retry, repairs.UsualPatience, v.Token.Name
	summary := new(repairs.UpgradeSummary)
	if v.R.Method == http.MethodPost {
		v = v.With(frame.Form{Action: "upgrade", Typed: v.R.PostForm})
		err = readUpgradeForm(v, &plan)
	}
	if err == nil && view.Done && plan.Most > 0 && view.Total > plan.Most {
		err = v.Refuse(http.StatusConflict, "More processes match than were counted. Check again.")
	}
	if !view.Done {
		plan.Most = 0
	}
	if err == nil {
		allowLongWork(v)
		err = repairs.Upgrade(v.R.Context(), v.Ops, plan, summary.Add)
	}
	switch p := v.Refusal(err); {
	case p != nil:
		v, view.Done = v.With(v.RefusedForm(err, p)), false
	case err != nil:
		return err
	default:
		view.Summary = summary
	}
	if view.Done {
		v.Log.Info("action", "did", "upgraded", "subject", view.Action, "by", v.Token.Name)
	}
	return v.Show(frame.Page{Template: "upgrade", Title: v.Say("Upgrade"), Section: "/processes", Body: view})
}

// pin holds the page's form to the processes and the version that its first dry run was about.
func (u *upgradeView) pin(v *frame.Visit) (plan repairs.UpgradePlan, err error) {
	ctx, script := v.R.Context(), u.Script
	serial, err := v.Position("serial")
	if err != nil {
		return plan, err
	}
	if u.ID != "" {
		p, err := processes.Find(ctx, v.Ops, u.ID)
		if err != nil {
			return plan, err
		}
		plan.IDs, plan.Seen.Serial = []string{p.ID}, cmp.Or(model.ProcessKey(serial.Key), p.Serial)
		serial = model.Position{Key: int64(plan.Seen.Serial)}
		script, u.CanRetry = p.Script, p.Status == model.Errored
	} else {
		u.UpTo = serial
		count, err := u.Count(ctx, v.Ops, nil, 0)
		if err != nil {
			return plan, err
		}
		plan.Selection, u.CanRetry = u.Selection, u.Status == model.Errored || u.Cause != ""
		serial = cmp.Or(serial, count.Newest)
		plan.UpTo, u.Total = serial, count.Total
		plan.Most, _ = strconv.Atoi(v.Query("count")) // with none, no count was seen
	}
	u.Action = u.link("id", u.ID, "serial", serial.String(), "count", strconv.Itoa(u.Total))
	if script != "" {
		source, err := scripts.SourceOf(ctx, v.Ops, script, 0)
		plan.To, u.To = source.Newest, strconv.Itoa(source.Newest)
		return plan, err
	}
	return plan, nil
}

// readUpgradeForm reads the version and the choices. Names may share a line, and each other choice has its own.
func readUpgradeForm(v *frame.Visit, plan *repairs.UpgradePlan) (err error) {
	to, err := typedVersion(v)
	if err != nil {
		return err
	}
	plan.To = cmp.Or(to, plan.To)
	names := func(field string) []string { return strings.Fields(strings.ReplaceAll(v.Typed(field), ",", " ")) }
	typed := repairs.TypedChoices{Keep: names("keep"), Reset: names("reset"), FinishOld: names("finish_old"), Values: typedLines(v, "values"), Map: typedLines(v, "map")}
	plan.Choices, err = typed.Read()
	return err
}
