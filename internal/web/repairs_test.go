package web

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestManyProcessesArePausedOnlyAsTheyWereCounted(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.order("odr_1", "")
		s.order("odr_2", "")
		s.order("odr_3", "")
		s.settle()
		s.post(s.get("/process?id=odr_3").action("/process/pause")).is(303)
		s.get("/processes?status=paused").is(200, "odr_3", `class="status paused"`).lacks("odr_1", "cancel-all")
		s.get("/processes/bulk?do=cancel&status=paused").is(400)

		two := s.get("/processes/bulk?do=pause&script=order.spl").is(200, "Pause these 2").action("/processes/bulk")
		s.post(s.get("/process?id=odr_3").action("/process/resume")).is(303)
		s.post(two).is(303) // odr_3 is newer than those that were counted
		if s.shown("odr_3").Paused || !s.shown("odr_2").Paused {
			t.Error("the pause was not that of the two that were counted")
		}

		s.post("/process/resume?id=odr_1").is(303)
		one := s.get("/processes/bulk?do=resume&status=paused").is(200, "Resume these 1").action("/processes/bulk")
		s.post("/process/pause?id=odr_1").is(303)
		s.refuses("More processes match", one).is(409, "Resume these 2")
	})
}

const (
	buggy  = "var n = 0;\nfunction main() {\n  n++;\n  flow_sleep();\n  return 1 / 0;\n}\n"
	mended = "// Mended.\n\nvar n = 5;\nfunction main() {\n  n++;\n  flow_sleep();\n  return n;\n}\n"
)

// markedLines gives the state and the text of each line that a process's page marks.
func (s *site) markedLines(id string) (lines []string) {
	marked, tag := regexp.MustCompile(`<div class="line (\w+)"><i>(\d+)</i><code>(.*?)</code>`), regexp.MustCompile(`<.*?>`)
	for _, m := range marked.FindAllStringSubmatch(s.get("/process?id="+id).body, -1) {
		lines = append(lines, m[1]+" "+m[2]+" "+strings.TrimSpace(tag.ReplaceAllString(m[3], "")))
	}
	return lines
}

func TestAnUpgradeIsCheckedSettledAndMarkedAtTheRightLines(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.compile("bug.spl", buggy)
		for _, id := range []string{"a", "b", "c"} {
			s.start("bug", id, "", "")
			s.post("/process/continue?id="+id, "subprocess", "main").is(303)
		}
		s.settle()
		s.compile("bug.spl", mended)
		marks := func(id string, want ...string) {
			t.Helper()
			if got := s.markedLines(id); !slices.Equal(got, want) {
				t.Errorf("%s has the marks %q, want %q", id, got, want)
			}
		}

		form := s.get("/processes/upgrade?id=a").is(200, "--keep n", "Nothing has changed yet.").action("/processes/upgrade")
		s.post(form, "values", "n=tea").is(400, "is not JSON", "n=tea")
		s.post(form, "keep", "n").is(200, "bug.spl:4 → 6", "Upgrade these 1")
		marks("a", "waiting 4 flow_sleep();", "failed 5 return 1 / 0;")
		s.post(form, "keep", "n", "really", "1").is(200, "What was done")
		marks("a", "waiting 6 flow_sleep();", "failed 5 return 1 / 0;")

		s.post("/processes/upgrade?id=b", "keep", "n", "finish_old", "main", "retry", "on", "really", "1").is(200, "1 retried")
		s.settle()
		marks("b", "waiting 4 flow_sleep();", "failed 5 return 1 / 0;")
		s.get("/process?id=b").is(200, "v1, from before the upgrade", "bug.spl:5 (version 1)", "Upgrade to v2")

		all := s.get("/processes/upgrade?cause=by+zero").action("/processes/upgrade")
		s.post(all, "values", "n = 9\r\n", "retry", "on", "really", "1").is(200, "3 retried")
		s.settle()
		if got := s.result("a") + s.result("b") + s.result("c"); got != "119" {
			t.Errorf("the results are %s", got)
		}
	})
}
