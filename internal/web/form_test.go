package web

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/schedules"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/web/frame"
)

var markedField = regexp.MustCompile(`aria-invalid="true" aria-describedby="([\w-]+)-fault"`)

// marks checks which fields are marked as wrong.
func (r reply) marks(want string) {
	r.Helper()
	var marked []string
	for _, field := range markedField.FindAllStringSubmatch(r.body, -1) {
		marked = append(marked, field[1])
	}
	if got := strings.Join(marked, " "); got != want {
		r.Fatalf("%s marks %q, not %q:\n%s", r.asked, got, want, r.body)
	}
}

func TestAWrongFormKeepsWhatWasTypedAndMarksTheField(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.failedOrder("odr_1", "")
	s.claim("exp_1", "sato")
	s.settle()
	before := s.contents()
	s.post("/process/continue?id=odr_1", "subprocess", "payment", "data", "{oops", "code", "x = 1;").is(400, `value="payment"`, "{oops", "x = 1;").marks("continue-data")
	s.post("/process/send?id=odr_1", "data", "[1, 2]").is(400, "[1, 2]", "Fill this in.").marks("send-name")
	s.post("/script/start?name=order.spl", "id", "odr_1", "data", `"kept"`).is(409, `"kept"`).marks("start-id")
	s.post("/task/reassign?id=exp_1", "assignee", "a\x00b").is(400).marks("reassign-assignee")
	s.post("/task/answer?id=exp_1", "choice", "Approve", "field0", "lots", "field1", "Training", "field2", "someday", "field3", "As agreed.", "field4", "on").
		is(400, `value="lots"`, `value="Training" selected`, `value="someday"`, "As agreed.", " checked").marks("field0 field2")
	s.post("/task/answer?id=exp_1", "field0", "12").is(400, `value="12"`, "Choose one of these.").marks("")
	if s.contents() != before {
		t.Error("the store has changed")
	}
}

func TestASecondAnswerIsRefusedAndToldWhoCameFirst(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.claim("exp_1", "sato")
	s.settle()
	s.ask(ops.RoleAssignee, http.MethodPost, "/task/answer?id=exp_1", values("choice", "Approve", "field0", "4200")).is(303)
	s.post("/task/answer?id=exp_1", "choice", "Reject", "field0", "0").is(409, "Your answer was not taken.", "sato answered this task")
	s.settle()
	if got := s.result("exp_1"); !strings.Contains(got, `"Approve"`) || !strings.Contains(got, `"amount":4200`) {
		t.Errorf("the result is %s", got)
	}
}

func TestAFormSentTwiceTakesEffectOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.order("odr_1", "")
	s.settle()
	key := regexp.MustCompile(`name="key" value="(\w+)"`).FindStringSubmatch(s.get("/process?id=odr_1").body)[1]
	for range 2 {
		s.post("/process/send?id=odr_1", "key", key, "name", "note").is(303)
		s.post("/script/start?name=order.spl", "key", key+"2").is(303)
	}
	s.settle()
	detail, err := processes.Show(t.Context(), s.Ops, "odr_1")
	s.check(err)
	list, err := processes.List(t.Context(), s.Ops, processes.Filter{Ended: true}, "", 10)
	s.check(err)
	if detail.MessageCount != 1 || len(list.Processes) != 2 {
		t.Errorf("there are %d messages and %d processes", detail.MessageCount, len(list.Processes))
	}
}

func TestAnOversizedFormIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.order("odr_1", "")
	s.ask("", http.MethodPost, "/sign-in", values("token", strings.Repeat("x", frame.SmallForm))).is(413, "limit")
	s.post("/process/send?id=odr_1", "name", "paid", "data", `"`+strings.Repeat("x", s.Settings.Limits.Trigger)+`"`).is(413)
}

func TestWhatPeopleAndScriptsWroteStaysText(t *testing.T) {
	t.Parallel()
	const markup = `"'><script>alert(1)</script><img src=x onerror=alert(2)>`
	s := newSite(t)
	s.home.InstallPainter()
	s.compile("markup.spl", `// `+markup+`
		var text;
		DEFINE_SUBPROCESS side() { flow_sleep(); panic text; }
		DEFINE_SUBPROCESS main() {
			text = flow_get_resume_data();
			write(text);
			flow_actionstate_block(text);
			flow_fork_subprocess("side();", text);
			flow_task(text, id: text, details: [text => text], choices: [text, "no"], fields: [[name: text, label: text, options: [text]]]);
		}`)
	data, err := json.Marshal(markup)
	s.check(err)
	s.start("markup", markup, markup, string(data))
	s.check(testkit.ErrorOf(schedules.Add(t.Context(), s.Ops, schedules.Definition{Name: markup, Script: "markup", When: "0 9 29 2 *"})))
	s.settle()
	id := url.QueryEscape(markup)
	s.post("/process/send?id="+id, "name", markup, "data", string(data)).is(303)
	s.post("/process/continue?id="+id, "subprocess", markup, "code", "// "+markup).is(303)
	s.settle()
	for path, status := range map[string]int{
		"/": 200, "/processes?q=" + id: 200, "/process?id=" + id: 200, "/process/trace.svg?id=" + id: 200, "/script?name=markup.spl": 200, "/locks?q=" + id: 200,
		"/schedules": 200, "/inbox": 200, "/task?id=" + id: 200, "/process?id=x" + id: 404, "/script?name=" + id: 404,
	} {
		got := s.get(path).is(status, "<script>")
		got.lacks("<script>", "<img src=x")
		if policy := got.header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", path, policy)
		}
	}
	s.post("/task/answer?id="+id, "choice", markup, "field0", markup).is(303)
	s.get("/task?id="+id).is(200, markup).lacks("<script>", "<img src=x")
	if kind := s.get("/process/log.txt?id="+id).is(200, markup).header.Get("Content-Type"); !strings.HasPrefix(kind, "text/plain") {
		t.Errorf("the log is sent as %s", kind)
	}
}
