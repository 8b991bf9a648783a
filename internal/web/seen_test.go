package web

import (
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/repairs"
	"github.com/bose-workflow/bose/internal/ops/schedules"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
	"github.com/bose-workflow/bose/internal/testkit"
)

// action gives the address to which the page's form for a path is posted.
func (r reply) action(path string) string {
	r.Helper()
	found := regexp.MustCompile(`method="post" action="(` + path + `\?[^"]*)"`).FindStringSubmatch(r.body)
	if found == nil {
		r.Fatalf("%s has no form for %s:\n%s", r.asked, path, r.body)
	}
	return html.UnescapeString(found[1])
}

func eachSite(t *testing.T, test func(t *testing.T, s *site)) {
	t.Parallel()
	testkit.EachDB(t, func(t *testing.T, db config.DB) { test(t, siteOn(t, db)) })
}

// refuses posts a form, and checks that it is told why and changes nothing.
func (s *site) refuses(why, address string, fields ...string) reply {
	s.Helper()
	before := s.contents()
	got := s.post(address, fields...).is(http.StatusConflict, why)
	if s.contents() != before {
		s.Fatalf("%s was refused, but changed the store", got.asked)
	}
	return got
}

func (s *site) shown(id string) processes.Detail {
	s.Helper()
	detail, err := processes.Show(s.Context(), s.Ops, id)
	s.check(err)
	return detail
}

func (s *site) send(id, name, data string) {
	s.Helper()
	s.check(testkit.ErrorOf(triggers.Send(s.Context(), s.Ops, id, name, model.Submission{Trigger: model.Trigger{Data: data}})))
	s.settle()
}

func TestARepairIsRefusedOnceItsIncidentIsClosed(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.compile("twice.spl", `function main() { var n; flow_sleep(); eval(flow_get_resume_code()); write(1 / n); return 1 / flow_receive("paid"); }`)
		s.start("twice", "p", "", "")
		s.check(testkit.ErrorOf(triggers.Continue(t.Context(), s.Ops, "p", "main", model.Token{}, model.Submission{Trigger: model.Trigger{Code: "n = 0;"}})))
		s.settle()
		refusesAll := func(page reply) {
			t.Helper()
			for _, action := range []string{"discard", "retry", "recode"} {
				s.refuses("The incident that you saw is closed", page.action("/process/"+action), "code", "n = 2;")
			}
		}

		// The same trigger fails again, which is another incident.
		page := s.get("/process?id=p")
		s.post(page.action("/process/retry")).is(303)
		s.settle()
		refusesAll(page)

		page = s.get("/process?id=p")
		s.post(page.action("/process/recode"), "code", "n = 1;").is(303)
		s.settle()
		refusesAll(page)
		s.send("p", "paid", "0")
		refusesAll(page)
		if incidents := s.shown("p").Incidents; len(incidents) != 1 || incidents[0].Kind != "message" {
			t.Fatalf("the incidents are %+v", incidents)
		}
		s.post(s.get("/process?id=p").action("/process/discard")).is(303)
	})
}

func TestNoActionPassesToALaterProcessWithTheSameID(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.failedOrder("odr_1", "")
		s.settle()
		s.compile("order.spl", s.script("order.spl")+"\n// Version 2.\n")
		page := s.get("/process?id=odr_1")
		for range 2 {
			s.post(page.action("/process/cancel"), "force", "on").is(303)
		}
		s.check(testkit.ErrorOf(upkeep.Purge(t.Context(), s.Ops, upkeep.PurgePlan{}, nil)))
		s.check(testkit.ErrorOf(triggers.Start(t.Context(), s.Ops, "order", 1, "odr_1", model.Submission{Trigger: model.Trigger{Data: `{"quantity": 1}`}})))
		s.count("odr_1", "parcels = 0;")
		s.settle()
		for _, action := range []string{"retry", "recode", "discard", "continue", "send", "upgrade", "cancel"} {
			s.refuses("another one with the same id", page.action("/process/"+action), "subprocess", "payment", "name", "paid", "code", "parcels = 1;")
		}
		s.refuses("another one with the same id", page.action("/process/cancel"), "force", "on")
	})
}

func TestAContinueEndsOnlyTheWaitThatWasSeen(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.compile("steps.spl", `function main() { flow_fork_subprocess("for (;;) flow_receive('tick');", "side"); flow_sleep(); flow_sleep(); flow_sleep(); }`)
		s.start("steps", "p", "", "")
		s.settle()
		address := s.get("/process?id=p").action("/process/continue")
		s.send("p", "tick", "") // what another subprocess does is no change
		s.post(address, "subprocess", "main", "key", "first").is(303)
		s.refuses("has left the wait", address, "subprocess", "main")
		s.settle()
		s.refuses("has left the wait", address, "subprocess", "main", "code", "kept = 1;").is(409, "kept = 1;")
		s.refuses(`no subprocess "mian"`, address, "subprocess", "mian")
		again := s.post(address, "subprocess", "main", "key", "first").is(303)
		if cookie := again.header.Get("Set-Cookie"); !strings.Contains(cookie, "repeated") {
			t.Errorf("a form that was sent again is told %s", cookie)
		}
		s.post(s.get("/process?id=p").action("/process/continue"), "subprocess", "main").is(303)
	})
}

func TestAnUpgradeDoesNotUndoALaterOne(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.order("odr_1", "")
		s.settle()
		s.compile("order.spl", s.script("order.spl")+"\n// Version 2.\n")
		toSecond := s.get("/process?id=odr_1").action("/process/upgrade")
		s.compile("order.spl", s.script("order.spl")+"\n// Version 3.\n")
		s.post(s.get("/process?id=odr_1").action("/process/upgrade")).is(303)
		s.refuses("upgraded since you saw it", toSecond)
		s.settle()
		s.refuses("upgraded since you saw it", toSecond)
		if version := s.shown("odr_1").Version; version != 3 {
			t.Errorf("it is on version %d", version)
		}
	})
}

func TestAReassignmentMovesOnlyTheTaskThatWasSeen(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.compile("again.spl", `function main() { for (;;) flow_task("Pay?", id: "pay", assignee: "sato", choices: ["yes"]); }`)
		s.start("again", "p", "", "")
		s.settle()
		page := s.get("/task?id=pay")
		s.post(page.action("/task/answer"), "choice", "yes").is(303)
		s.settle()
		s.refuses("hanako answered this task", page.action("/task/reassign"), "assignee", "hanako", "from", "sato").is(409, "was not reassigned")

		address := s.get("/task?id=pay").is(200, `name="from" value="sato"`).action("/task/reassign")
		for range 2 {
			s.post(address, "assignee", "hanako", "from", "sato").is(303)
		}
		s.refuses("reassigned since you saw it", address, "anybody", "1", "from", "sato")
	})
}

func TestAScheduleThatWasReplacedIsLeftAlone(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		replace := func(when string) {
			_, _ = schedules.Remove(t.Context(), s.Ops, "leap", "") // at first there is none
			s.check(testkit.ErrorOf(schedules.Add(t.Context(), s.Ops, schedules.Definition{Name: "leap", Script: "order", When: when})))
		}
		replace("0 9 29 2 *")
		pause := s.get("/schedules").action("/schedules/pause")
		s.post(pause).is(303)
		resume := s.get("/schedules").action("/schedules/resume")
		replace("0 10 29 2 *")
		s.refuses("edited or replaced", pause)
		s.post(s.get("/schedules").action("/schedules/pause")).is(303)
		s.refuses("edited or replaced", resume)
	})
}

func TestRetryAllRunsOnlyWhatWasCounted(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		for _, id := range []string{"a", "b", "c"} {
			s.failedOrder(id, "")
		}
		s.settle()
		address := s.get("/processes/retry").is(200, "Retry these 3").action("/processes/retry")
		s.check(testkit.ErrorOf(repairs.Discard(t.Context(), s.Ops, "c", model.Seen{}, "")))
		address = s.refuses("This is the new count.", address).is(409, "Retry these 2").action("/processes/retry")
		s.refuses("This is the new count.", "/processes/retry")
		s.failedOrder("later", "")
		s.settle()
		s.post(address).is(303)
		for id, failed := range map[string]bool{"a": false, "b": false, "later": true} {
			if status := s.shown(id).Status; (status == model.Errored) != failed {
				t.Errorf("%s is %s", id, status)
			}
		}
	})
}

func TestTheSameAnswerSentAgainIsRecordedOnce(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.claim("exp_1", "sato")
		s.settle()
		address := s.get("/task?id=exp_1").action("/task/answer")
		answer := func(role ops.Role, amount string) reply {
			return s.ask(role, http.MethodPost, address, values("choice", "Approve", "field0", amount, "field3", "<b> & 承認"))
		}
		answer(ops.RoleAssignee, "4200").is(303)
		answer(ops.RoleAssignee, "4200").is(303)
		if queued := s.shown("exp_1").Triggers; len(queued) != 2 || queued[0].Kind != "answer" || queued[1].Kind != "timer" {
			t.Errorf("the queue holds %+v", queued)
		}
		answer(ops.RoleAssignee, "4300").is(409, "Your answer was not taken.")
		answer(ops.RoleAdmin, "4200").is(409, "Your answer was not taken.")
	})
}
