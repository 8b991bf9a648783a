package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/repairs"
	"github.com/bose-workflow/bose/internal/web/frame"
)

// A scope is the processes that a page for a repair of many is about, as its address names them.
type scope struct {
	repairs.Selection
	narrowing
	Path   string // the page's
	Repair string // "pause", "resume" or "cancel", on the page that those share
}

func scopeOf(v *frame.Visit) (s scope, err error) {
	s = scope{Path: v.R.URL.Path, Repair: v.Query("do")}
	text := func(name string) string { return strings.ToValidUTF8(strings.TrimSpace(v.Query(name)), "\uFFFD") }
	s.Script, s.Search, s.Cause = v.Query("script"), text("q"), text("cause")
	// These tabs of the list are no statuses, and a resume picks the paused processes by itself.
	if tab := v.Query("status"); tab != "all" && tab != "live" && (tab != "paused" || s.Repair != "resume") {
		s.Status = model.Status(tab)
	}
	s.narrowing, s.Narrowing, err = readNarrowing(v)
	s.Among = v.R.URL.Query()["pick"]
	return s, err
}

// link gives the page's own address, with more names and values.
func (s scope) link(more ...string) string {
	pairs := append([]string{"do", s.Repair, "script", s.Script, "status", string(s.Status), "cause", s.Cause, "q", s.Search}, s.pairs()...)
	for _, id := range s.Among {
		pairs = append(pairs, "pick", id)
	}
	return frame.Link(s.Path, append(pairs, more...)...)
}

// List leads back to the list of processes.
func (s scope) List() string {
	return frame.Link("/processes", append([]string{"status", string(s.Status), "script", s.Script, "q", s.Search}, s.pairs()...)...)
}

// allowLongWork lifts the server's time limit from a request that works on many processes.
func allowLongWork(v *frame.Visit) {
	_ = http.NewResponseController(v.W).SetWriteDeadline(time.Now().Add(time.Hour)) // where none can be set, none is in force
}

// bulkPlan is what a pause, a resume or a cancel of many would apply to.
type bulkPlan struct {
	scope
	repairs.Count
}

func (p bulkPlan) More() int { return p.Total - len(p.First) }

// Action holds the repair to the processes that were counted: no newer ones, and no more.
func (p bulkPlan) Action() string {
	return p.link("newest", p.Newest.String(), "count", fmt.Sprint(p.Total))
}

var bulkTitles = map[string]frame.Phrase{"pause": frame.Phrase("Pause all"), "resume": frame.Phrase("Resume all"), "cancel": frame.Phrase("Cancel all")}

func planBulk(v *frame.Visit, s scope) (plan bulkPlan, err error) {
	var paused *bool
	switch s.Repair {
	case "pause", "resume":
		paused = new(s.Repair == "resume")
	case "cancel":
	default:
		return plan, frame.NoSuchPage(v)
	}
	count, err := s.Count(v.R.Context(), v.Ops, paused, frame.PageSize)
	return bulkPlan{s, count}, err
}

func bulkPage(v *frame.Visit) error {
	s, err := scopeOf(v)
	if err != nil {
		return err
	}
	plan, err := planBulk(v, s)
	if err != nil {
		return err
	}
	return v.Show(frame.Page{Template: "bulk", Title: bulkTitles[plan.Repair].In(v), Section: "/processes", Body: plan})
}

func bulkRepair(v *frame.Visit) error {
	newest, badNewest := v.Position("newest")
	counted, badCount := v.Number("count")
	s, badScope := scopeOf(v)
	s.UpTo = newest
	plan, err := planBulk(v, s)
	if err := cmp.Or(badNewest, badCount, badScope, err); err != nil {
		return err
	}
	if plan.Total > counted {
		return bulkPage(v.With(frame.Form{Status: http.StatusConflict, Fault: v.Say("More processes match than were counted. This is the new count.")}))
	}
	allowLongWork(v)
	s.Most = counted
	bulk, did := repairs.Bulk{Selection: s.Selection, By: v.Token.Name}, frame.Notice("many cancelled")
	if s.Repair == "cancel" {
		_, err = repairs.CancelAll(v.R.Context(), v.Ops, bulk, v.Typed("force") != "", nil)
	} else {
		did = map[string]frame.Notice{"pause": "many paused", "resume": "many resumed"}[s.Repair]
		_, err = repairs.PauseAll(v.R.Context(), v.Ops, bulk, s.Repair == "pause", nil)
	}
	if err != nil {
		return err
	}
	return v.Done(did, s.link(), s.List())
}

// retryPlan is what "Retry all" would run again.
type retryPlan struct {
	scope
	Failures repairs.Failures
}

func (p retryPlan) Listed() repairs.Failures {
	return p.Failures[:min(frame.PageSize, len(p.Failures))]
}
func (p retryPlan) More() int { return len(p.Failures) - len(p.Listed()) }

func (p retryPlan) Action() string {
	return p.link("mark", p.Failures.Mark())
}

func planRetry(v *frame.Visit) (plan retryPlan, err error) {
	plan.scope, err = scopeOf(v)
	if err != nil {
		return plan, err
	}
	plan.Status = model.Errored
	plan.Failures, err = repairs.ListFailures(v.R.Context(), v.Ops, plan.Selection)
	return plan, err
}

// retryAllPage does not keep itself fresh, so that the count which was read is the one that is confirmed.
func retryAllPage(v *frame.Visit) error {
	plan, err := planRetry(v)
	if err != nil {
		return err
	}
	return v.Show(frame.Page{Template: "retry_all", Title: v.Say("Retry all"), Section: "/processes", Body: plan})
}

func retryAll(v *frame.Visit) error {
	plan, err := planRetry(v)
	if err != nil {
		return err
	}
	counted, err := plan.Failures.Marked(v.Query("mark"))
	if errors.Is(err, ops.Conflict) {
		fault := v.Say("The incidents have changed since they were counted. This is the new count.")
		return retryAllPage(v.With(frame.Form{Status: http.StatusConflict, Fault: fault}))
	}
	if err == nil {
		allowLongWork(v)
		err = counted.Retry(v.R.Context(), v.Ops, v.Token.Name)
	}
	if err != nil {
		return err
	}
	return v.Done("many retried", plan.link(), plan.List())
}
