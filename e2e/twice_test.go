package e2e

import (
	"database/sql"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
)

// lines gives what commands have appended to a file, which need not exist yet.
func (s *site) lines(name string) []string {
	text, _ := os.ReadFile(s.Path(name))
	return strings.Fields(string(text))
}

// count asks the store for one number.
func (s *site) count(db *sql.DB, query string, args ...any) (n int) {
	s.T.Helper()
	s.Check(db.QueryRow(query, args...).Scan(&n))
	return n
}

func TestADispatcherThatIsStoppingKeepsItsLeaseUntilItHasCommitted(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.Compile("slow.spl", `DEFINE_SUBPROCESS main() { system("echo ran >> effects; sleep 6"); write("done\n"); }`)
		first := s.Dispatcher("--lease", "2s")
		s.OK("process_start", "slow.spl", "p")
		s.Until("the command has begun", func() bool { return len(s.lines("effects")) > 0 })
		second := s.Dispatcher("--lease", "2s")
		if code := first.Stop(syscall.SIGTERM); code != 0 || first.Stdout.String() != "done\n" {
			t.Errorf("it exited with %d, having committed %q", code, &first.Stdout)
		}
		s.OK("bose", "wait", "p")
		if runs := len(s.lines("effects")); runs != 1 || second.Stdout.String() != "" {
			t.Errorf("the command ran %d times, and the other dispatcher committed %q", runs, &second.Stdout)
		}
	})
}

// freeze stops a dispatcher, at a moment when it does not hold SQLite's lock on the whole store.
func (s *site) freeze(j *testkit.Job) {
	if s.DB.Driver == config.SQLite {
		conn, err := s.SQL().Conn(s.Context())
		s.Check(err)
		defer conn.Close()
		_, err = conn.ExecContext(s.Context(), "BEGIN IMMEDIATE")
		s.Check(err)
		defer func() {
			_, err = conn.ExecContext(s.Context(), "ROLLBACK")
			s.Check(err)
		}()
	}
	j.Signal(syscall.SIGSTOP)
	s.T.Cleanup(func() { _ = j.Cmd.Process.Signal(syscall.SIGCONT) })
	var status syscall.WaitStatus
	_, err := syscall.Wait4(j.Cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
	s.Check(err)
}

func TestAFrozenDispatchersStaleTurnChangesNothing(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.Compile("holder.spl", `DEFINE_SUBPROCESS main() {
			flow_sleep();
			var mark = uuidgen();
			system("echo $mark >> turns; while [ -e gate ]; do sleep 0.05; done");
			flow_unlock("door");
			flow_call("echo $mark >> launched");
			write(mark);
			flow_sleep();
		}`)
		s.Compile("waiter.spl", `DEFINE_SUBPROCESS main() { write("inside"); flow_sleep(); }`)
		s.Write("gate", "")
		for _, start := range [][]string{{"holder.spl", "holder"}, {"waiter.spl", "first"}, {"waiter.spl", "second"}} {
			s.OK("process_start", start[0], start[1], "door")
		}
		s.Settle()
		frozen := s.Dispatcher("--lease", "2s")
		s.OK("subprocess_continue", "holder", "main")
		s.Until("the turn has begun", func() bool { return len(s.lines("turns")) == 1 })
		s.freeze(frozen)
		s.Check(os.Remove(s.Path("gate")))
		s.Dispatcher("--lease", "2s")
		s.Until("the lock has passed on", func() bool { return s.OK("bose", "log", "first") == "inside" && len(s.lines("launched")) > 0 })

		frozen.Signal(syscall.SIGCONT)
		frozen.UntilItLogs("process=holder")
		frozen.Stop(syscall.SIGTERM)
		s.Settle()
		turns, launched := s.lines("turns"), s.lines("launched")
		if log := s.OK("bose", "log", "holder"); len(turns) != 2 || log != turns[1] || len(launched) != 1 || launched[0] != turns[1] {
			t.Errorf("of the turns %q, only the second may count: the log is %q, and %q were launched", turns, log, launched)
		}
		db := s.SQL()
		if s.count(db, "SELECT COUNT(*) FROM bose_grant WHERE process_id = 'first'") != 1 || s.OK("bose", "log", "second") != "" || frozen.Stdout.String() != "" {
			t.Errorf("the stale turn printed %q, and the locks are:\n%s", &frozen.Stdout, s.OK("bose", "locks"))
		}
	})
}

func TestADispatchersOwnClockDecidesNothing(t *testing.T) {
	eachServerSite(t, func(t *testing.T, s *site) {
		program := testkit.Build(t, "-ldflags=-s -w -checklinkname=0", "./testdata/skewed")
		s.Compile("busy.spl", `DEFINE_SUBPROCESS main() { system("echo ran >> effects; while [ -e gate ]; do sleep 0.05; done"); }`)
		s.Compile("timer.spl", `DEFINE_SUBPROCESS main() { flow_sleep_until("+30 minutes"); }`)
		s.Compile("tick.spl", `DEFINE_SUBPROCESS main() { return time(); }`)
		s.Write("gate", "")
		s.Dispatcher()
		s.OK("process_start", "timer.spl", "timer")
		s.OK("process_start", "busy.spl", "busy")
		s.Until("the sound dispatcher is in a turn", func() bool { return len(s.lines("effects")) == 1 })
		s.OK("bose", "schedule", "add", "tick", "tick.spl", "@every 1s", "--overlap", "allow")
		s.OK("bose", "schedule", "add", "later", "tick.spl", "@every 30m")

		skewed := s.Start(program, "dispatcher", "--poll", "10ms")
		skewed.UntilItLogs("ready")
		logged, err := time.Parse(time.RFC3339, strings.TrimPrefix(strings.Fields(skewed.Stderr.String())[0], "time="))
		if s.Check(err); time.Until(logged) < 50*time.Minute {
			t.Fatalf("the clock is not ahead: %s", &skewed.Stderr)
		}
		db := s.SQL()
		threeMoreTicks := func() {
			const ticks = "SELECT COUNT(*) FROM bose_process WHERE script = 'tick.spl' AND status = 'done'"
			want := s.count(db, ticks) + 3
			s.Until("the schedule has gone on", func() bool { return s.count(db, ticks) >= want })
		}
		threeMoreTicks()
		skewed.Signal(syscall.SIGUSR1)
		skewed.UntilItLogs("set back")
		threeMoreTicks()

		s.Check(os.Remove(s.Path("gate")))
		s.OK("bose", "wait", "busy")
		if runs := len(s.lines("effects")); runs != 1 {
			t.Errorf("a live lease was taken: the turn ran %d times", runs)
		}
		stamp, seconds := "DATE_FORMAT(UTC_TIMESTAMP(), '%Y%m%dT%H%i%sZ')", "UNIX_TIMESTAMP()"
		if s.DB.Driver == config.Postgres {
			stamp, seconds = `to_char(now() AT TIME ZONE 'UTC', 'YYYYMMDD"T"HH24MISS"Z"')`, "extract(epoch FROM now())"
		}
		for what, query := range map[string]string{
			"a timer fired early":           "bose_process WHERE process_id = 'timer' AND status <> 'sleeping'",
			"a schedule started early":      "bose_process WHERE script = 'tick.spl' AND process_id > CONCAT('tick-', " + stamp + ") OR process_id LIKE 'later%'",
			"a script saw the wrong time":   "bose_process WHERE script = 'tick.spl' AND CAST(result AS DECIMAL(20)) > " + seconds + " + 1",
			"a time was started once again": "bose_event WHERE ACTIVATE_FG = 'E'",
		} {
			if s.count(db, "SELECT COUNT(*) FROM "+query) > 0 {
				t.Errorf("%s:\n%s", what, s.OK("bose", "ps", "--all"))
			}
		}
		if code := skewed.Stop(syscall.SIGTERM); code != 0 {
			t.Errorf("it exited with %d:\n%s", code, &skewed.Stderr)
		}
	})
}
