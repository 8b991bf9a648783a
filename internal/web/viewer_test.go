package web

import (
	"net/http"
	"testing"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/schedules"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/trace"
)

func TestAViewerSeesWhereAProcessStandsButNoneOfItsData(t *testing.T) {
	s := newSite(t)
	s.compile("private.spl", `var claim;
		function fail() { flow_sleep(); return flow_get_resume_data() * 2; }
		function main() {
			claim = flow_get_resume_data();
			if (claim.done) return claim;
			var local = claim.card; write(claim.output); debug claim.note;
			flow_fork_subprocess("fail()", "fails");
			flow_actionstate_block("Check the card");
			flow_receive("paid");
		}`)
	s.start("private", "live", "", `{"done": 0, "card": "PRIVATE-variable", "output": "PRIVATE-output", "note": "PRIVATE-note"}`)
	s.start("private", "done", "", `{"done": 1, "card": "PRIVATE-result"}`)
	s.check(testkit.ErrorOf(triggers.Request(s.Context(), s.Ops, "live", model.Submission{Trigger: model.Trigger{Code: `var x = "PRIVATE-request";`}})))
	s.check(testkit.ErrorOf(triggers.Send(s.Context(), s.Ops, "live", "unread", model.Submission{Trigger: model.Trigger{Data: `"PRIVATE-message"`}})))
	s.check(testkit.ErrorOf(triggers.Continue(s.Context(), s.Ops, "live", "fails", model.Token{}, model.Submission{Trigger: model.Trigger{Data: `"PRIVATE-cause"`}})))
	s.check(testkit.ErrorOf(triggers.Continue(s.Context(), s.Ops, "live", "main", model.Token{}, model.Submission{Trigger: model.Trigger{Code: `x = "PRIVATE-code";`}, At: "+1 day"})))
	s.check(testkit.ErrorOf(schedules.Add(s.Context(), s.Ops, schedules.Definition{Name: "yearly", Script: "private", When: "0 0 1 1 *", Data: `"PRIVATE-schedule"`})))
	s.settle()

	stands := []string{"Check the card", "private.spl:2", "is not a number", "paid"}
	pages := []struct {
		path            string
		private, public []string
	}{
		{"/", []string{"cause"}, nil},
		{"/processes", []string{"cause"}, []string{"live"}},
		{"/process?id=live", []string{"variable", "request", "message", "cause", "code"}, append(stands, "Only an operator")},
		{"/process?id=done", []string{"result"}, nil},
		{"/process/log.txt?id=live", []string{"request", "cause", "output", "note"}, []string{"Check the card"}},
		{"/schedules", nil, []string{"yearly"}},
		{"/api/v1/status", []string{"cause"}, []string{"is not a number"}},
		{"/api/v1/processes", []string{"cause"}, []string{"live"}},
		{"/api/v1/processes/live", []string{"variable", "message", "cause", "code"}, append(stands[1:], `"withheld"`)},
		{"/api/v1/processes/done?wait=1", []string{"result"}, nil},
		{"/api/v1/processes/live/log?all=true", []string{"request", "cause", "output", "note"}, []string{"Check the card"}},
		{"/api/v1/processes/live/log", []string{"output"}, []string{"[withheld]"}},
		{"/api/v1/schedules", []string{"schedule"}, []string{"yearly"}},
	}
	for _, page := range pages {
		for _, what := range page.private {
			s.get(page.path).is(http.StatusOK, "PRIVATE-"+what)
		}
		s.ask(ops.RoleViewer, http.MethodGet, page.path, nil).is(http.StatusOK, page.public...).lacks("PRIVATE")
	}

	ctx, seen, _ := s.For(s.Context(), ops.Actor{Name: "manager", Rights: []ops.Right{{Role: ops.RoleViewer}}}, ops.RoleViewer)
	picture, err := new(processes.PictureCache).Picture(ctx, seen, "live", trace.FormatDOT, true)
	s.check(err)
	reply{TB: t, asked: "the picture", body: string(picture.Data)}.is(0, "Check the card").lacks("PRIVATE")
}
