package e2e

import (
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testdb"
)

// lines gives what commands have appended to a file, which need not exist yet.
func (s *site) lines(name string) []string {
	text, _ := os.ReadFile(s.path(name))
	return strings.Fields(string(text))
}

// count asks the store for one number.
func (s *site) count(db *sql.DB, query string, args ...any) (n int) {
	s.t.Helper()
	s.check(db.QueryRow(query, args...).Scan(&n))
	return n
}

func (j *job) signal(signal syscall.Signal) {
	j.site.t.Helper()
	j.site.check(j.cmd.Process.Signal(signal))
}

func (j *job) untilItLogs(text string) {
	j.site.t.Helper()
	j.site.until("the dispatcher logs "+text, func() bool { return strings.Contains(j.stderr.String(), text) })
}

func TestADispatcherThatIsStoppingKeepsItsLeaseUntilItHasCommitted(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.compile("slow.spl", `DEFINE_SUBPROCESS main() { system("echo ran >> effects; sleep 6"); write("done\n"); }`)
		first := s.dispatcher("--lease", "2s")
		s.ok("process_start", "slow.spl", "p")
		s.until("the command has begun", func() bool { return len(s.lines("effects")) > 0 })
		second := s.dispatcher("--lease", "2s")
		if code := first.stop(syscall.SIGTERM); code != 0 || first.stdout.String() != "done\n" {
			t.Errorf("it exited with %d, having committed %q", code, &first.stdout)
		}
		s.ok("bose", "wait", "p")
		if runs := len(s.lines("effects")); runs != 1 || second.stdout.String() != "" {
			t.Errorf("the command ran %d times, and the other dispatcher committed %q", runs, &second.stdout)
		}
	})
}

// freeze stops a dispatcher, at a moment when it does not hold SQLite's lock on the whole store.
func (j *job) freeze() {
	s := j.site
	if s.db.Driver == config.SQLite {
		conn, err := s.sql().Conn(s.context())
		s.check(err)
		defer conn.Close()
		_, err = conn.ExecContext(s.context(), "BEGIN IMMEDIATE")
		s.check(err)
		defer func() {
			_, err = conn.ExecContext(s.context(), "ROLLBACK")
			s.check(err)
		}()
	}
	j.signal(syscall.SIGSTOP)
	s.t.Cleanup(func() { _ = j.cmd.Process.Signal(syscall.SIGCONT) })
	var status syscall.WaitStatus
	_, err := syscall.Wait4(j.cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
	s.check(err)
}

func TestAFrozenDispatchersStaleTurnChangesNothing(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.compile("holder.spl", `DEFINE_SUBPROCESS main() {
			flow_sleep();
			var mark = uuidgen();
			system("echo $mark >> turns; while [ -e gate ]; do sleep 0.05; done");
			flow_unlock("door");
			flow_call("echo $mark >> launched");
			write(mark);
			flow_sleep();
		}`)
		s.compile("waiter.spl", `DEFINE_SUBPROCESS main() { write("inside"); flow_sleep(); }`)
		s.write("gate", "")
		for _, start := range [][]string{{"holder.spl", "holder"}, {"waiter.spl", "first"}, {"waiter.spl", "second"}} {
			s.ok("process_start", start[0], start[1], "door")
		}
		s.settle()
		frozen := s.dispatcher("--lease", "2s")
		s.ok("subprocess_continue", "holder", "main")
		s.until("the turn has begun", func() bool { return len(s.lines("turns")) == 1 })
		frozen.freeze()
		s.check(os.Remove(s.path("gate")))
		s.dispatcher("--lease", "2s")
		s.until("the lock has passed on", func() bool { return s.ok("bose", "log", "first") == "inside" && len(s.lines("launched")) > 0 })

		frozen.signal(syscall.SIGCONT)
		frozen.untilItLogs("process=holder")
		frozen.stop(syscall.SIGTERM)
		s.settle()
		turns, launched := s.lines("turns"), s.lines("launched")
		if log := s.ok("bose", "log", "holder"); len(turns) != 2 || log != turns[1] || len(launched) != 1 || launched[0] != turns[1] {
			t.Errorf("of the turns %q, only the second may count: the log is %q, and %q were launched", turns, log, launched)
		}
		db := s.sql()
		if s.count(db, "SELECT COUNT(*) FROM bose_grant WHERE process_id = 'first'") != 1 || s.ok("bose", "log", "second") != "" || frozen.stdout.String() != "" {
			t.Errorf("the stale turn printed %q, and the locks are:\n%s", &frozen.stdout, s.ok("bose", "locks"))
		}
	})
}

func TestADispatchersOwnClockDecidesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, t.TempDir(), testdb.MySQL(t))
	program := filepath.Join(t.TempDir(), "bose")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-checklinkname=0", "-o", program, "./testdata/skewed").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	s.compile("busy.spl", `DEFINE_SUBPROCESS main() { system("echo ran >> effects; while [ -e gate ]; do sleep 0.05; done"); }`)
	s.compile("timer.spl", `DEFINE_SUBPROCESS main() { flow_sleep_until("+30 minutes"); }`)
	s.compile("tick.spl", `DEFINE_SUBPROCESS main() { return time(); }`)
	s.write("gate", "")
	s.dispatcher()
	s.ok("process_start", "timer.spl", "timer")
	s.ok("process_start", "busy.spl", "busy")
	s.until("the sound dispatcher is in a turn", func() bool { return len(s.lines("effects")) == 1 })
	s.ok("bose", "schedule", "add", "tick", "tick.spl", "@every 1s", "--overlap", "allow")
	s.ok("bose", "schedule", "add", "later", "tick.spl", "@every 30m")

	skewed := s.start(program, "dispatcher", "--poll", "10ms")
	skewed.untilItLogs("ready")
	logged, err := time.Parse(time.RFC3339, strings.TrimPrefix(strings.Fields(skewed.stderr.String())[0], "time="))
	if s.check(err); time.Until(logged) < 50*time.Minute {
		t.Fatalf("the clock is not ahead: %s", &skewed.stderr)
	}
	db := s.sql()
	threeMoreTicks := func() {
		const ticks = "SELECT COUNT(*) FROM bose_process WHERE script = 'tick.spl' AND status = 'done'"
		want := s.count(db, ticks) + 3
		s.until("the schedule has gone on", func() bool { return s.count(db, ticks) >= want })
	}
	threeMoreTicks()
	skewed.signal(syscall.SIGUSR1)
	skewed.untilItLogs("set back")
	threeMoreTicks()

	s.check(os.Remove(s.path("gate")))
	s.ok("bose", "wait", "busy")
	if runs := len(s.lines("effects")); runs != 1 {
		t.Errorf("a live lease was taken: the turn ran %d times", runs)
	}
	for what, query := range map[string]string{
		"a timer fired early":           "bose_process WHERE process_id = 'timer' AND status <> 'sleeping'",
		"a schedule started early":      "bose_process WHERE script = 'tick.spl' AND process_id > CONCAT('tick-', DATE_FORMAT(UTC_TIMESTAMP(), '%Y%m%dT%H%i%sZ')) OR process_id LIKE 'later%'",
		"a script saw the wrong time":   "bose_process WHERE script = 'tick.spl' AND result > UNIX_TIMESTAMP() + 1",
		"a time was started once again": "bose_event WHERE ACTIVATE_FG = 'E'",
	} {
		if s.count(db, "SELECT COUNT(*) FROM "+query) > 0 {
			t.Errorf("%s:\n%s", what, s.ok("bose", "ps", "--all"))
		}
	}
	if code := skewed.stop(syscall.SIGTERM); code != 0 {
		t.Errorf("it exited with %d:\n%s", code, &skewed.stderr)
	}
}
