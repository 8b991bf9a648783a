package flowtest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/engine/explore"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/scripts"
)

const examples = "../../scripts"

// endless are the examples that take any number of messages and remember each, and so have no last state.
var endless = []string{"basket.spl", "patterns/15_instances_open_ended.spl"}

// inputs are what some examples need beside the --data of their first comment.
var inputs = map[string]struct{ data, messages, replies []string }{
	"basket.spl":        {messages: []string{`add={"price": 19.90}`}},
	"import.spl":        {replies: []string{`file_read="id,name\n1,Sato\n"`, `{"body": "{\"created\": true}"}`}},
	"notify.spl":        {data: []string{`{"customer": "sato", "notices": 3}`}},
	"paid_order.spl":    {messages: []string{`stripe={"type": "other"}`, `stripe={"type": "payment_intent.succeeded", "data": {"object": {"amount_received": 4200}}}`}},
	"payouts.spl":       {replies: []string{`file_read="Payee,Amount,Due\nSato,100,2027-04-25\nSuzuki,200,2027-04-26\n"`}},
	"quote.spl":         {replies: []string{`{"total": 1200}`, "null"}},
	"http_callback.spl": {replies: []string{`flow_sleep={"score": 720}`, "flow_sleep={}"}},
	"month_end.spl":     {replies: []string{`{"stdout": "100"}`, `{"stdout": "oops"}`}},
	"order.spl":         {replies: []string{`flow_call_with_return={"receipt": "R-1"}`, "flow_call_with_return={}"}},
	"order_saga.spl":    {replies: []string{`{"status": 200}`, `{"status": 402}`}},
	"stock_sql.spl":     {replies: []string{"sql_changes=1", "sql_changes=0"}},

	"04_exclusive_choice.spl":                  {data: []string{`{"amount": 1}`, `{"amount": 2000}`}},
	"05_simple_merge.spl":                      {data: []string{`{"method": "card"}`, `{"method": "invoice"}`}},
	"06_multi_choice.spl":                      {data: []string{"{}", `{"fire": 1, "injured": 1, "crime": 1}`}},
	"07_synchronizing_merge.spl":               {data: []string{"{}", `{"flight": 1, "hotel": 1}`}},
	"10_arbitrary_cycles.spl":                  {data: []string{`{"drafted": 0}`, `{"drafted": 1}`}, messages: []string{`author="give up"`, "author", `reviewer="rework"`, "reviewer"}},
	"12_instances_without_synchronization.spl": {data: []string{`["sato", "suzuki"]`}},
	"14_instances_counted_at_run_time.spl":     {data: []string{`["sato", "suzuki"]`}},
	"15_instances_open_ended.spl":              {messages: []string{`witness="sato"`, "sato", "no more"}},
}

var (
	dataInComment = regexp.MustCompile(`--data '([^']*)'`)
	unsentNote    = regexp.MustCompile(`waits for the message "(.*)", which`)
)

func readExample(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(examples, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// exploreExample explores the text of an example with a cancel, and with every message for which it waits.
func exploreExample(t *testing.T, name, text string) (explore.Subject, explore.Plan, explore.Report) {
	t.Helper()
	calendars, err := calendar.Open(calendar.Settings{Zone: "UTC"})
	if err != nil {
		t.Fatal(err)
	}
	subject := explore.Subject{
		Source: engine.Source{Path: filepath.Join(examples, name), Text: []byte(text)}, Settings: config.New(t.TempDir(), config.DB{}),
		Calendars: calendars, Start: time.Date(2027, time.April, 5, 9, 0, 0, 0, time.UTC),
	}
	given := inputs[filepath.Base(name)]
	plan := explore.Plan{
		Data: given.data, Messages: ops.Mapped(given.messages, explore.ParseMessage), Replies: ops.Mapped(given.replies, explore.ParseReply),
		Cancel: true, MaxStates: 1000,
	}
	if slices.Contains(endless, name) {
		plan.MaxStates = 100
	}
	if data := dataInComment.FindStringSubmatch(text); data != nil && plan.Data == nil {
		plan.Data = data[1:]
	}
	for {
		report, err := explore.Run(t.Context(), subject, plan)
		if err != nil {
			t.Fatal(err)
		}
		unsent := unsentNote.FindAllStringSubmatch(strings.Join(report.Notes, "\n"), -1)
		if unsent == nil {
			return subject, plan, report
		}
		for _, note := range unsent {
			plan.Messages = append(plan.Messages, explore.Message{Name: note[1], Data: "1"})
		}
	}
}

func TestTheExplorerFindsNothingInTheExamples(t *testing.T) {
	names, err := scripts.FilesUnder(examples)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return IsTestFile(name) || strings.Contains(name, "lib/") }) {
		t.Run(name, func(t *testing.T) {
			_, _, report := exploreExample(t, name, readExample(t, name))
			if len(report.Findings) > 0 {
				t.Error(report.Findings)
			}
			if len(report.Unreached) > 0 || report.Complete == slices.Contains(endless, name) {
				t.Errorf("no path reached %v, and the cut is %q: give the example its inputs", report.Unreached, report.Cut)
			}
		})
	}
}

var plantedBugs = []struct {
	bug, example string
	changes      []string // old and new text, by turns
	kind         explore.Kind
	message      string
}{
	{"a missed compensation after a cancel", "order_saga.spl",
		[]string{"catch CancelEx:\n\t\tcompensate();", "catch CancelEx:\n\t\twrite('cancelled');"}, explore.Assertion, "a cancelled order is undone"},
	{"an unhandled timeout", "order_saga.spl",
		[]string{"catch TimeoutEx:\n\t\treturn \"the courier never came\";", ""}, explore.Exception, "uncaught TimeoutEx"},
	{"an undo that a cancel makes it forget", "order_saga.spl",
		[]string{"call(undo[prev undo, undef]);\n\t\tpop undo;", "call(pop undo);\n\t\towed--;", "push undo, opposite;", "push undo, opposite; owed++;",
			"var order,", "var order, owed = 0,", "!elementsof undo,", "!owed,"}, explore.Assertion, "a cancelled order is undone"},
	{"a race between two branches", "order.spl",
		[]string{"var order, receipt;", "var order, receipt, payment;", "\twrite(defined receipt ?", "\tpayment = [receipt: receipt];\n\twrite(defined receipt ?",
			`write("packed\n");`, `write("packed, with the receipt $payment.receipt\n");`}, explore.RuntimeError, `undef has no member "receipt"`},
	{"a lost update", "month_end.spl",
		[]string{"var job, month;", "var job, month, exported = 0;", "var trouble;", "var trouble, before = exported;", "return +trim(run.stdout);", "{ exported = before + 1; return +trim(run.stdout); }",
			"var total = 0;", `assert(exported == elementsof job.branches, "all are exported"); var total = 0;`}, explore.Assertion, "all are exported"},
	{"a slot that is not freed before the next try", "month_end.spl",
		[]string{`flow_unlock("exports");`, ""}, explore.Deadlock, `waits for the lock "exports"`},
	{"two locks in either order", "patterns/17_interleaved_routing.spl",
		[]string{`flow_receive("$exam done");`, `flow_lock("room");`, `flow_receive("$exam ready");`, `if (exam ~== "ears") flow_lock("room");`}, explore.Deadlock, "held by"},
	{"an optional field that is taken for granted", "expense.spl",
		[]string{`answer.values["comment"]`, "answer.values.comment"}, explore.RuntimeError, `no member "comment"`},
	{"an answer that never came", "expense.spl",
		[]string{"if (!defined answer) continue;", ""}, explore.RuntimeError, `no member "choice"`},
	{"a mistake in a handler", "overdue_mail.spl",
		[]string{"if (tries == 24) throw e;", "if (tries == 24) panic e.reason;"}, explore.RuntimeError, `no member "reason"`},
	{"a branch that joins the one that joins it", "patterns/19_cancel_activity.spl",
		[]string{`write("call off the surveyor\n");`, `flow_join_subprocess("main");`}, explore.Deadlock, "survey waits for the end of main"},
	{"a timeout that is taken for a message", "stock_sql.spl",
		[]string{`event.kind ~== "message"`, `event.name ~== "paid" || event.value.late`}, explore.RuntimeError, `no member "late"`},
}

// runTests runs a test file beside a flow.
func runTests(t *testing.T, settings *config.Config, name, flow, tests string) (results []Result) {
	t.Helper()
	dir := t.TempDir()
	for file, text := range map[string]string{name: flow, "found_test.spl": tests} {
		if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	options := Options{Settings: settings, Dir: dir, Timeout: time.Minute, Warn: func(string) {}, Report: func(r Result) { results = append(results, r) }}
	if err := Run(t.Context(), []string{"."}, options); err != nil {
		t.Fatal(err)
	}
	return results
}

func TestPlantedBugsAreFoundAndTheirSavedTestsFail(t *testing.T) {
	for _, planted := range plantedBugs {
		t.Run(planted.bug, func(t *testing.T) {
			sound, name := readExample(t, planted.example), filepath.Base(planted.example)
			faulty := sound
			for change := range slices.Chunk(planted.changes, 2) {
				if strings.Count(faulty, change[0]) != 1 {
					t.Fatalf("the example does not have %q once", change[0])
				}
				faulty = strings.Replace(faulty, change[0], change[1], 1)
			}
			subject, plan, report := exploreExample(t, planted.example, faulty)
			if len(report.Findings) != 1 || report.Findings[0].Kind != planted.kind || !strings.Contains(report.Findings[0].Message, planted.message) {
				t.Fatalf("got %v", report.Findings)
			}
			tests := SavedTests(name, subject.Start, plan, report.Findings)
			if r := runTests(t, subject.Settings, name, faulty, tests)[0]; r.Passed || !strings.HasSuffix(r.Message, report.Findings[0].String()) {
				t.Errorf("with the bug, this test gave %+v:\n%s", r, tests)
			}
			if r := runTests(t, subject.Settings, name, sound, tests)[0]; !r.Passed {
				t.Errorf("without the bug, this test gave %+v:\n%s", r, tests)
			}
		})
	}
}

func TestASavedTestKeepsAnyTextAsText(t *testing.T) {
	const flow = `function main() {
		var text = flow_get_resume_data();
		flow_task(text, choices: [text]);
		curl(text);
		panic text;
	}`
	settings := config.New(t.TempDir(), config.DB{})
	calendars, err := calendar.Open(calendar.Settings{Zone: "UTC"})
	if err != nil {
		t.Fatal(err)
	}
	subject := explore.Subject{Source: engine.Source{Path: "a $b.spl", Text: []byte(flow)}, Settings: settings, Calendars: calendars, Start: time.Now()}
	report, err := explore.Run(t.Context(), subject, explore.Plan{Data: []string{`"\"]); ${exit} $x ねじ */ \r\nexit;\n#encoding latin1\n\\"`}})
	if err != nil || len(report.Findings) != 1 {
		t.Fatal(report, err)
	}
	tests := SavedTests("a $b.spl", subject.Start, explore.Plan{}, report.Findings)
	if r := runTests(t, settings, "a $b.spl", flow, tests)[0]; !strings.HasSuffix(r.Message, report.Findings[0].String()) {
		t.Errorf("this test gave %+v:\n%s", r, tests)
	}
}

func TestATestExploresWithStubsAndAnInvariant(t *testing.T) {
	const flow = `function main() {
		while (flow_receive("refund") < sql_value(0, "limit")) flow_http("http://pay.test/refund", json: [n: 1]);
		return "over";
	}`
	const tests = `
	function explore(limit, invariant, %more) {
		bose_stub("sql_value", function() { return limit; });
		return bose_explore("flow.spl", messages: ["refund=5"], invariant: invariant, %more);
	}
	function once(calls) {
		var refunds = 0;
		foreach[] call (calls) if (call.name ~== "flow_http") refunds += call.options.json.n;
		return refunds <= 1;
	}
	function test_holds() { assert_equal(explore(1, once).unreached, []); }
	function test_fails() { explore(9, once); }
	function test_is_caught() {
		try (e) { explore(9, once); panic "no"; catch ExploreEx: assert_equal(e.findings[0].kind, "invariant"); }
	}
	function test_sees_the_end() { explore(1, function(calls, process) { assert_equal(process.result, undef); }); }
	function test_is_faulty() { explore(1, function(calls) { return calls.nothing; }); }
	function test_is_bounded() { assert(!explore(9, function() {}, max_states: 20).complete); }
	function test_wants_an_array() { bose_explore("flow.spl", data: [amount: 1]); }`
	want := map[string]string{
		"test_fails":          "flow.spl:2: the invariant is false\n  1. it starts without data\n  2. the message \"refund\" arrives with 5\n  3. main: POST",
		"test_sees_the_end":   `the invariant fails: the values differ got: "over" wanted: undef`,
		"test_is_faulty":      `no member "nothing"`,
		"test_wants_an_array": "data: takes an array",
	}
	results := runTests(t, config.New(t.TempDir(), config.DB{}), "flow.spl", flow, tests)
	for _, r := range results {
		if r.Passed != (want[r.Name] == "") || !strings.Contains(r.Message, want[r.Name]) {
			t.Errorf("got %+v, want %q", r, want[r.Name])
		}
	}
	if len(results) != 7 {
		t.Errorf("%d tests ran", len(results))
	}
}
