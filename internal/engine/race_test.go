package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/testkit"
)

// awaitEnded waits until that many processes have ended.
func (s *site) awaitEnded(n int) {
	s.T.Helper()
	s.until("SELECT COUNT(*) FROM bose_process WHERE status IN ('done', 'cancelled')", fmt.Sprintln(n))
}

func (s *site) until(statement, want string) {
	s.T.Helper()
	if !testkit.Within(testkit.Patience, 20*time.Millisecond, func() bool { return s.query(statement) == want }) {
		s.T.Fatalf("%s never gave %s\n%s", statement, want, s.ok("status"))
	}
}

// together runs the functions at the same time, starting with the one at first.
func together(first int, fs ...func()) {
	var group sync.WaitGroup
	for i := range fs {
		group.Go(fs[(first+i)%len(fs)])
	}
	group.Wait()
}

func TestAMessageATimeoutAndACancelHaveOneOutcome(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.write("race.spl", `
			function race(n) {
				try (e) { write("won " ~ flow_receive("m", until: "+$n seconds"));
				catch TimeoutEx: write("timeout");
				catch CancelEx: write("cancel"); }
			}
			DEFINE_SUBPROCESS main() {
				flow_fork_subprocess("race(flow_get_process_id());", "r");
				flow_join_subprocess_all();
				var left = flow_select(messages: ["m"], until: "+1 hour");
				if (left.kind ~== "message") {
					write(", left $left.value");
					flow_sleep_until("+1 hour"); // so that the cancel finds the process alive
				}
			}`)
		const n = 24
		o, ctx := s.open(), t.Context()
		for i := 1; i <= n; i++ {
			s.queued(triggers.Start(ctx, o, "race", 0, fmt.Sprint(i), model.Submission{}))
		}
		s.settle()
		s.serve()
		s.serve()
		for i := 1; i <= n; i++ {
			id := fmt.Sprint(i)
			together(i,
				func() { s.ok("send", id, "m", "7") },
				func() { s.ok("request", id, "", `flow_cancel_subprocess("r");`) },
				func() { time.Sleep(time.Duration(i%4) * 5 * time.Millisecond); s.clock.Advance(time.Second) })
		}
		s.until("SELECT COUNT(*) FROM bose_event WHERE kind <> 'timer' AND ACTIVATE_FG <> 'E'", "0\n")
		s.clock.Advance(2 * time.Hour)
		s.awaitEnded(n)
		for i := 1; i <= n; i++ {
			if got := s.ok("log", fmt.Sprint(i)); !slices.Contains([]string{"won 7", "timeout, left 7", "cancel, left 7"}, got) {
				t.Errorf("process %d wrote %q", i, got)
			}
		}
	})
}

func TestATaskTakesOneAnswerOrItsTimeout(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.write("ask.spl", `DEFINE_SUBPROCESS main() {
			var id = flow_get_process_id();
			try (e) { write(flow_task("Pay?", id: id, choices: ["yes", "no"], until: "+$id seconds").choice);
			catch TimeoutEx: write("timeout"); }
		}`)
		const n = 12
		o := s.open()
		for i := 1; i <= n; i++ {
			s.queued(triggers.Start(t.Context(), o, "ask", 0, fmt.Sprint(i), model.Submission{}))
		}
		s.settle()
		s.serve()
		accepted := make([]string, n+1)
		for i := 1; i <= n; i++ {
			var mu sync.Mutex
			answer := func(choice string) func() {
				return func() {
					if _, code := s.bose(nil, "task", "answer", fmt.Sprint(i), choice); code == 0 {
						mu.Lock()
						defer mu.Unlock()
						accepted[i] += choice
					}
				}
			}
			together(i, answer("yes"), answer("no"), func() { time.Sleep(time.Duration(i%4) * 10 * time.Millisecond); s.clock.Advance(time.Second) })
		}
		s.awaitEnded(n)
		for i := 1; i <= n; i++ {
			if got := s.ok("log", fmt.Sprint(i)); got != accepted[i] && (got != "timeout" || accepted[i] != "") {
				t.Errorf("task %d accepted %q, and its process saw %q", i, accepted[i], got)
			}
		}
	})
}

func TestAnAnswerThatIsHeldUpPastTheDeadlineIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.MySQL(t))
	s.write("ask.spl", `DEFINE_SUBPROCESS main() { flow_task("Pay?", id: "t", choices: ["yes"], until: "+1 hour"); }`)
	s.ok("start", "ask", "p")
	s.settle()
	claim, err := s.SQL().Begin()
	s.Check(err)
	defer claim.Rollback()
	_, err = claim.Exec("UPDATE bose_process SET watched = watched + 1")
	s.Check(err)
	exit := make(chan int, 1)
	go func() {
		_, code := s.bose(nil, "task", "answer", "t", "yes")
		exit <- code
	}()
	s.until("SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE '%FOR UPDATE'", "1\n")
	s.clock.Advance(time.Hour)
	s.Check(claim.Rollback())
	if code := <-exit; code != 1 {
		t.Errorf("the answer exited with %d", code)
	}
}

func TestAThousandSleepersAreUpgradedWhileDispatchersRun(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		const n, script = 1000, `
			function result() { return %d; }
			DEFINE_SUBPROCESS main() { while (flow_select(messages: ["poke"], until: "2027/04/03 10:00:00").kind ~== "message"); return result(); }`
		s.write("sleeper.spl", fmt.Sprintf(script, 1))
		s.write("starter.spl", fmt.Sprintf(`DEFINE_SUBPROCESS main() { for (var i = 0; i < %d; i++) flow_start_process("sleeper", id: "s$i"); }`, n))
		s.ok("start", "starter")
		s.settle()
		s.serve()
		s.serve()
		s.write("sleeper.spl", fmt.Sprintf(script, 2))

		o, upgraded := s.open(), atomic.Bool{}
		together(0, func() {
			defer upgraded.Store(true)
			if got := strings.Count(s.ok("upgrade", "--script", "sleeper", "--json", "--timeout", testkit.Patience.String()), `"upgraded"`); got != n {
				t.Errorf("%d processes were upgraded", got)
			}
		}, func() {
			for i := 0; i < n/10 && !upgraded.Load(); i++ {
				if _, err := triggers.Send(t.Context(), o, fmt.Sprint("s", i*10), "poke", model.Submission{}); err != nil {
					t.Error(err)
				}
			}
		})
		s.clock.Advance(24 * time.Hour)
		s.awaitEnded(n + 1)
		if got := s.query("SELECT result, COUNT(*) FROM bose_process WHERE script = 'sleeper.spl' GROUP BY result"); got != fmt.Sprintln(2, n) {
			t.Errorf("the results and their counts are\n%s", got)
		}
	})
}
