package explore

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
)

func subjectOf(t testing.TB, text string) Subject {
	t.Helper()
	calendars, err := calendar.Open(calendar.Settings{Zone: "UTC"})
	if err != nil {
		t.Fatal(err)
	}
	return Subject{
		Source: engine.Source{Path: "flow.spl", Text: []byte(text)}, Settings: config.New("/nowhere", config.DB{}), Calendars: calendars,
		Start: time.Date(2027, time.April, 5, 9, 0, 0, 0, time.UTC),
	}
}

func run(t testing.TB, text string, plan Plan) Report {
	t.Helper()
	report, err := Run(t.Context(), subjectOf(t, text), plan)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func messages(texts ...string) (plan Plan) {
	for _, text := range texts {
		plan.Messages = append(plan.Messages, ParseMessage(text))
	}
	return plan
}

func replying(texts ...string) (plan Plan) {
	for _, text := range texts {
		plan.Replies = append(plan.Replies, ParseReply(text))
	}
	return plan
}

// Each script is the body of main. A line that ends in "// KIND" must have that finding, and one that ends in
// "// unreached" must be reached by no path. No other line may be either.
var rules = []struct {
	name, script string
	plan         Plan
	says         string // is in a finding or a note
}{
	{"each start is tried", `
		var n = flow_get_resume_data();
		return 6 / n; // error`, Plan{Data: []string{"1", "0"}}, "1. it starts with 0"},
	{"no catch hides an assert", `
		try (e) {
			assert(0, "no"); // assertion
		catch Exception:
			return; // unreached
		}`, Plan{}, "assert: no"},
	{"each choice, field and option is tried", `
		var a = flow_task("T", assignee: "sato", choices: ["x", "y"], fields: [[name: "n", type: "number", required: 1], [name: "o", options: ["p", "q"]]]);
		assert(a.choice ~!= "y" || a.values["o"] ~!= "q"); // assertion
		write(1 / a.values.n); // error
		write(a.values.o); // error`, Plan{}, `sato answers "y" with {"n":1,"o":"q"} to the task "T"`},
	{"given answers replace the samples", `
		var a = flow_task("T", choices: ["x"], fields: [[name: "n", type: "number"]]);
		assert(a.values.n < 100); // assertion`, Plan{Answers: []model.TaskAnswer{{Choice: "x", Values: []byte(`{"n": 500}`)}}}, `{"n":500}`},
	{"a message comes any number of times", `
		for (var n = 0;; n += flow_receive("add"))
			assert(n < 6); // assertion`, messages("add=2"), "4. the message"},
	{"waiting for the outside is no finding", `
		flow_receive("paid");
		return 1; // unreached`, Plan{}, `flow.spl:2 waits for the message "paid", which was not given`},
	{"an early message beats an ended subprocess", `
		flow_fork_subprocess("flow_sleep();", "a");
		flow_join_subprocess("a");
		assert(flow_select(messages: ["m"], subprocesses: ["a"]).kind ~== "subprocess"); // assertion`, messages("m"), ""},
	{"an uncaught timeout", `
		flow_receive("m", until: "+2 days"); // exception`, messages("m"), "2 days later, main: it has waited in vain for the message m"},
	{"deadlines keep their order", `
		var first;
		flow_fork_subprocess(function() { flow_sleep_until("+1 day"); first = 1; });
		flow_sleep_until("+2 days");
		assert(first);`, Plan{FullSleeps: true}, ""},
	{"a continue cuts a sleep short", `
		assert(flow_sleep_until("+2 days")); // assertion`, Plan{}, "a continue wakes it"},
	{"a late event reorders deadlines", `
		var seen = "";
		flow_fork_subprocess(function() { flow_sleep_until("+10 days"); seen ~= "a"; });
		flow_fork_subprocess(function() { flow_sleep_until("+11 days"); seen ~= "b"; });
		flow_receive("m");
		flow_sleep_until("+3 days");
		assert(seen ~!= "a"); // assertion`, Plan{Messages: []Message{{Name: "m"}}, FullSleeps: true}, `7 days 1 second later, the message "m" arrives`},
	{"a flow that reads the clock sees a late event", `
		var began = time();
		flow_select(messages: ["m"], until: "+2 days");
		if (time() < began + 2 * 86400)
			assert(time() < began + 86400); // assertion`, messages("m"), ""},
	{"a loop that reads the clock is not merged", `
		while (time_fmt("%m") ~!= "06") flow_sleep_until("+7 days");
		panic "June"; // error`, Plan{}, ""},
	{"a loop that comes back is visited once", `
		while (flow_select(messages: ["stop"], until: "+1 business day").kind ~== "timeout") {
			flow_fork_subprocess('flow_task("T");', "ask");
			flow_join_subprocess("ask");
			flow_lock("l");
			flow_transaction([["SELECT 1"]]);
			flow_unlock("l");
		}`, messages("stop"), ""},
	{"a call's uncaught failure is no finding", `
		flow_http("http://x.test/");
		flow_run(["p"]);
		flow_job("q", 1);
		flow_transaction([["SELECT 1"]]);
		flow_call_with_return("p");
		flow_wait_process(flow_start_process("other.spl"));
		flow_send("other", "m");
		sql(sql_connect("db"), "SELECT 1");
		send_mail(to: "a@example.com");`, replying(`flow_http={"status": 503}`, `flow_http={"status": 404}`, `flow_http={}`), ""},
	{"each failure reaches its handler", `
		try (e) { flow_http("http://x.test/"); catch HttpEx: panic e.status; } // error
		try (e) { flow_run(["p"]); catch RunEx: panic e.status; } // error
		try (e) { flow_transaction([["SELECT 1"]]); catch SqlEx: panic 1; } // error
		try (e) { flow_job("q"); catch JobEx: panic e.error; } // error
		try (e) { flow_wait_process("other"); catch ProcessEx: panic e.status; } // error
		try (e) { flow_send("other", "m"); catch ProcessEx: panic e.id; } // error
		try (e) { curl("http://x.test/"); catch CurlEx: panic 1; } // error
		try (e) { system("p"); catch SystemEx: panic e.stderr; } // error
		try (e) { file_write("f", ""); catch FileEx: panic e.filename; } // error`, Plan{}, "file_write f fails (line 10)"},
	{"a failure that is thrown again after a wait is uncaught", `
		try (e) { flow_run(["p"]); catch RunEx: flow_sleep(); throw e; } // exception`, Plan{}, ""},
	{"a reply goes where it is aimed, and where it fits", `
		assert(flow_http("http://x.test/a").status == 201);
		assert(flow_http("http://x.test/charge").status == 402);
		assert(flow_run(["p"], label: "export").stdout == 7);
		assert(flow_run(["p"]).stdout ~== "");
		assert(sql_value(0, "SELECT n") == 3);
		assert(curl("http://x.test/").status == 201);
		assert(flow_transaction([["A"], ["B"]])[1].changes == 2);`,
		replying(`{"status": 201}`, `charge={"status": 402}`, `export={"stdout": "7"}`, "sql_value=3", `[{"changes": 5}]`, `[{}, {"changes": 2}]`, "chrage=1"), "no call took the reply chrage=1"},
	{"a refusal that is dropped late holds nothing up", `
		var never, reply = flow_http("http://x.test/");
		flow_sleep();
		if (never) write(reply.status);
		reply = undef;
		flow_sleep_until("+1 day");
		panic 1; // error`, Plan{Replies: []Reply{{JSON: `{"status": 404}`}}, FullSleeps: true}, ""},
	{"a cancel is tried if asked for", `
		try (e) { flow_http("http://x.test/"); catch CancelEx: panic 1; } // error`, Plan{Cancel: true}, "ends, too late"},
	{"a lock may time out, or be taken", `
		flow_lock("a", until: "+1 hour"); // exception
		assert(flow_create_lock("b")); // assertion`, Plan{}, `the lock "b" outlives the process`},
	{"locks that wait for each other", `
		function both(x, y) { flow_lock(x); flow_lock(y); } // deadlock
		flow_fork_subprocess('both("k", "l");', "a");
		flow_fork_subprocess('both("l", "k");', "b");`, Plan{Cancel: true}, `a waits for the lock "l", held by b; b waits for the lock "k", held by a`},
	{"joins that wait for each other, beside a loop", `
		flow_fork_subprocess(function() { while (1) flow_receive("m"); });
		flow_fork_subprocess(function() { flow_join_subprocess("main"); }, "a"); // deadlock
		flow_join_subprocess("a");`, messages("m"), ""},
	{"a knot that a watchdog cuts is no deadlock", `
		flow_fork_subprocess('flow_lock("k"); flow_lock("k");', "a");
		flow_sleep_until("+1 day");
		flow_kill_subprocess("a");`, Plan{}, ""},
	{"the items of a map go in every order, within its limit", `
		var order = "";
		flow_map(["a", "b", "c"], function(item) { flow_job("q", item); order ~= item; }, limit: 2);
		assert(order ~!= "bca"); // assertion
		assert(substr(order, 0, 1) ~!= "c");`, Plan{Cancel: true}, "main.1: the job q succeeds"},
	{"an item that fails, and one that waits for its caller's lock", `
		flow_map([1, 0], function(n) { if (rand(2)) return 1 / n; }); // error
		flow_lock("k");
		flow_map([1], function() {
			flow_lock("k"); // deadlock
		});`, Plan{}, `main waits for the end of main.0; main.0 waits for the lock "k", held by main`},
	{"one deadlock is one finding, whoever queues up behind it", `
		flow_fork_subprocess(function() { flow_sleep(); flow_lock("k"); });
		flow_lock("k");
		flow_lock("k"); // deadlock`, Plan{}, ""},
	{"an id is in use", `
		flow_start_process("a.spl", id: "child");
		flow_sleep();
		flow_start_process("a.spl", id: "child"); // exception`, Plan{}, "is in use"},
	{"a secret is made up", `
		var key = secret("HOME"), signature = hmac_sha256(secret("NO_SUCH_KEY"), "body");
		assert(substr(reveal(key), 0, 1) ~!= "/");
		flow_http("http://x.test/?key=" ~ key);
		panic 1; // error`, Plan{}, "?key=[secret HOME]"},
	{"a file may be given", `
		assert(file_read("/no/such/file") ~== "text");`, replying(`file_read="text"`), ""},
	{"each small random number is tried", `
		assert(rand(3) != 2); // assertion
		assert(rand() != rand());`, Plan{}, "rand gives 2"},
}

func TestRules(t *testing.T) {
	for _, rule := range rules {
		t.Run(rule.name, func(t *testing.T) {
			text := "function main() {" + rule.script + "\n}"
			var got, want []string
			for i, line := range strings.Split(text, "\n") {
				if _, mark, marked := strings.Cut(line, " // "); marked {
					want = append(want, fmt.Sprint(i+1, " ", mark))
				}
			}
			report := run(t, text, rule.plan)
			for _, f := range report.Findings {
				got = append(got, fmt.Sprint(f.Line.Line, " ", f.Kind))
				again, err := Replay(t.Context(), subjectOf(t, text), rule.plan, f.Steps, f.Message)
				if err != nil || again == nil || again.String() != f.String() {
					t.Errorf("found %v\nand its replay gave %v, %v", f, again, err)
				}
			}
			for _, line := range report.Unreached {
				got = append(got, fmt.Sprint(line.Line, " unreached"))
			}
			slices.Sort(got)
			slices.Sort(want)
			said := fmt.Sprint(report.Findings, report.Notes)
			if !slices.Equal(got, want) || !report.Complete || !strings.Contains(said, rule.says) {
				t.Errorf("got %q, want %q and %q; cut: %q\n%s", got, want, rule.says, report.Cut, said)
			}
		})
	}
}

func TestTheOrderOfIndependentBranchesMakesNoState(t *testing.T) {
	report := run(t, `function main() {
		for (var i = 0; i < 6; i++) flow_fork_subprocess('flow_task("T"); flow_http("http://x.test/");');
		flow_join_subprocess_all();
	}`, Plan{})
	if want := 3 * 3 * 3 * 3 * 3 * 3; report.States != want {
		t.Errorf("got %d states, want %d", report.States, want)
	}
}

func TestACutSearchIsNeverComplete(t *testing.T) {
	const counter, three = `function main() { for (var n = 0;; n++) flow_sleep(); }`, `function main() { flow_sleep(); flow_sleep(); }`
	for _, c := range []struct {
		text string
		plan Plan
		cut  string
	}{
		{counter, Plan{MaxStates: 50}, "limit of 50 states"},
		{counter, Plan{MaxStates: 1 << 30, Timeout: time.Millisecond}, "time of 1ms"},
		{`function main() { while (1); }`, Plan{Timeout: time.Millisecond}, "time of 1ms"},
		{`function main() { file_read("/no/such/file"); }`, Plan{}, "cannot be read here"},
		{three, Plan{MaxStates: 2}, "limit of 2 states"},
		{three, Plan{MaxStates: 3}, ""},
	} {
		report := run(t, c.text, c.plan)
		if report.Complete != (c.cut == "") || !strings.Contains(report.Cut, c.cut) || report.States > c.plan.MaxStates && c.plan.MaxStates > 0 {
			t.Errorf("%s under %+v gave %+v", c.text, c.plan, report)
		}
	}
	subject := subjectOf(t, `function main() { for (var s = fmt("%100000s", "");; s ~= rand(4)) flow_sleep(); }`)
	subject.Settings.Dispatcher.MemoryBudget, subject.Settings.Limits.TurnMemory = 8<<20, 4<<20
	if report, err := Run(t.Context(), subject, Plan{}); err != nil || report.Complete || !strings.Contains(report.Cut, "memory_budget") {
		t.Errorf("got %+v, %v", report, err)
	}
	interrupted, stop := context.WithCancel(t.Context())
	if _, err := Run(interrupted, subjectOf(t, counter), Plan{Progress: func(int) { stop() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	stop()
}

func TestNothingActsOnTheOutside(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the service was called") }))
	defer service.Close()
	subject := subjectOf(t, `function main() {
		var url = flow_get_resume_data(), db = sql_connect("sqlite", "made.db");
		curl(url); flow_http(url);
		system("touch made"); flow_run(["touch", "made"]); flow_call("touch made"); flow_call_with_return("touch made");
		sql(db, "CREATE TABLE t (n)"); sql_tuple(db, "A"); sql_value(db, "A"); sql_array(db, "A"); sql_keyval(db, "A"); sql_changes(db);
		file_write("made", "x"); file_append("kept", "x"); file_delete("kept");
		send_mail(to: "a@example.com", subject: "s", body: "b");
		assert(file_read("kept") ~== "as it was");
	}`)
	dir := t.TempDir()
	subject.Engine.Dir = dir
	if err := os.WriteFile(dir+"/kept", []byte("as it was"), 0o600); err != nil {
		t.Fatal(err)
	}
	report, err := Run(t.Context(), subject, Plan{Data: []string{fmt.Sprintf("%q", service.URL)}})
	if err != nil || len(report.Findings)+len(report.Unreached) > 0 {
		t.Errorf("got %+v, %v", report, err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestAPathThatNoLongerFitsStillGuardsAgainstItsFinding(t *testing.T) {
	const flow = `function main() { %s if (flow_receive("m") > 1) assert(%d, "too much"); }`
	found := run(t, fmt.Sprintf(flow, "", 0), messages("m=2")).Findings[0]
	for holds := range 2 {
		changed := subjectOf(t, fmt.Sprintf(flow, `flow_lock("new");`, holds))
		if again, err := Replay(t.Context(), changed, Plan{}, found.Steps, found.Message); err != nil || (again == nil) != (holds == 1) {
			t.Errorf("with assert(%d) the replay gave %v, %v", holds, again, err)
		}
	}
}
