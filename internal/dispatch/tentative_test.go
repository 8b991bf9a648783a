package dispatch_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/repairs"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/testkit/inproc"
)

// counter gives the code of a call to a service that answers with how many calls it has had.
func counter(t *testing.T) (call string, calls *atomic.Int64) {
	calls = new(atomic.Int64)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, calls.Add(1)) }))
	t.Cleanup(service.Close)
	return `flow_http("` + service.URL + `").body`, calls
}

func (s *site) settle() string {
	return inproc.Settle(s.T, s.cfg, dispatch.Options{Engine: engine.Options{Dir: s.Home}})
}

func (s *site) count(query string) (n int) {
	s.Check(s.SQL().QueryRow(query).Scan(&n))
	return n
}

const triggersEver = "SELECT seq FROM sqlite_sequence WHERE name = 'bose_event'"

func TestTheResultsOfQuickCallsAreAppliedWithoutBeingQueued(t *testing.T) {
	call, _ := counter(t)
	s := newSite(t, `for (var i = 0; i < 9; i++) write(`+call+`);`)
	if got := s.settle(); got != "123456789" || s.count(triggersEver) > 9 {
		t.Errorf("it printed %q, and %d triggers were queued", got, s.count(triggersEver))
	}
}

func TestWhatFollowsACallActsOnceAndOnlyOnAStoredResult(t *testing.T) {
	call, _ := counter(t)
	s := newSite(t, `for (var i = 0; i < 3; i++) { var n = `+call+`; system("echo $n >>acted"); }`)
	s.settle()
	if s.Read("acted") != "1\n2\n3\n" || s.count(triggersEver) != 4 {
		t.Errorf("it wrote %q, and %d triggers were queued", s.Read("acted"), s.count(triggersEver))
	}
}

func TestAPipeThatIsReadAfterACallIsReadOnce(t *testing.T) {
	call, _ := counter(t)
	s := newSite(t, call+`; file_write("got", file_read("pipe"));`)
	s.Check(syscall.Mkfifo(s.Path("pipe"), 0o600))
	go func() { _ = os.WriteFile(s.Path("pipe"), []byte("x"), 0o600) }() // what was read is checked below
	s.settle()
	if got := s.Read("got"); got != "x" {
		t.Errorf("it read %q", got)
	}
}

func TestAFailureAfterACallIsRetriedWithoutCallingAgain(t *testing.T) {
	call, calls := counter(t)
	s := newSite(t, `flow_checkpoint(); var n = `+call+`; panic "no $n";`)
	s.settle()
	s.Check(testkit.ErrorOf(repairs.Retry(t.Context(), s.ops, "p0", model.Seen{}, nil, "")))
	s.settle()
	s.expect(model.Errored)
	if failed := s.count("SELECT COUNT(*) FROM bose_event WHERE kind = 'result' AND cause LIKE '%no 1%'"); failed != 1 || calls.Load() != 1 {
		t.Errorf("%d results have failed, after %d calls", failed, calls.Load())
	}
}

func TestASlowCommitDoesNotSetBackTheClockOfTheTurnAfterItsCall(t *testing.T) {
	called := make(chan time.Time, 1)
	service := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { called <- time.Now() }))
	t.Cleanup(service.Close)
	s := newSite(t, `flow_checkpoint(); flow_http("`+service.URL+`"); write("after");`)
	s.Check(testkit.ErrorOf(s.SQL().Exec("CREATE TRIGGER slow AFTER INSERT ON bose_command BEGIN SELECT COUNT(*) FROM" +
		" (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000) SELECT i FROM n); END")))
	s.settle()
	_, log, err := processes.History(t.Context(), s.ops, "p0")
	s.Check(err)
	at := func(is func(model.Entry) bool) time.Time { return log[slices.IndexFunc(log, is)].At }
	asked := at(func(e model.Entry) bool { return e.Kind == model.StepWait && e.Wait != model.WaitCommit })
	wrote := at(func(e model.Entry) bool { return e.Kind == model.Output })
	if commit := (<-called).Sub(asked); wrote.Sub(asked) < commit/2 {
		t.Errorf("the call came %v after it was asked for, but the next turn after %v", commit, wrote.Sub(asked))
	}
}

// holders starts processes that each run some code under one lock.
func (s *site) holders(n int, code func(i int) string) {
	for i := range n {
		start := model.Submission{Trigger: model.Trigger{Lock: "stock", Code: code(i) + `flow_unlock("stock");`}}
		s.Check(testkit.ErrorOf(triggers.Start(s.T.Context(), s.ops, "p", 0, fmt.Sprint("p", i), start)))
	}
}

func TestTheHoldersOfABusyLockShareCommitsAndKeepTheirOrder(t *testing.T) {
	const n = 200
	s, want := newSite(t), ""
	s.holders(n, func(i int) string { want += fmt.Sprint(i, " "); return fmt.Sprintf(`write("%d ");`, i) })
	var commits atomic.Int64
	got := inproc.Settle(t, s.cfg, dispatch.Options{Observe: func(dispatch.Committed) { commits.Add(1) }})
	if got != want || commits.Load() >= n {
		t.Errorf("in %d commits it printed %q", commits.Load(), got)
	}
}

func TestAHolderOfALockActsAndAsksOnlyAfterTheLastOneHasCommitted(t *testing.T) {
	const n = 30
	s := newSite(t)
	inproc.Compile(t, s.ops, "child.spl", `DEFINE_SUBPROCESS main() { flow_receive("hello"); }`)
	s.holders(n, func(i int) string {
		return [...]string{
			fmt.Sprintf(`flow_start_process("child", id: "child%d");`, i),
			fmt.Sprintf(`try (e) { flow_send("child%d", "hello"); catch ProcessEx: write("no child"); }`, i-1),
			`system("echo . >>acted");`,
		}[i%3]
	})
	if got := s.settle(); got != "" {
		t.Errorf("it printed %q", got)
	}
	s.expect(slices.Repeat([]model.Status{model.Done}, n)...)
	if acted := strings.Count(s.Read("acted"), "."); acted != n/3 {
		t.Errorf("%d have acted, want %d", acted, n/3)
	}
}
