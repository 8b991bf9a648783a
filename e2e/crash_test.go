package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestADispatcherKilledAfterACheckpointResumesFromThere(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.compile("steps.spl", `DEFINE_SUBPROCESS main() {
			var total = 40;
			system("echo before >> effects");
			write("saved\n");
			flow_checkpoint();
			system("echo after >> effects; while [ -e gate ]; do sleep 0.05; done");
			write("finished\n");
			return total + 2;
		}`)
		s.write("gate", "")
		effects := func() string {
			text, _ := os.ReadFile(s.path("effects")) // missing until the first effect
			return string(text)
		}
		first := s.dispatcher("--lease", "2s")
		s.ok("process_start", "steps.spl", "p")
		s.until("the step after the checkpoint has begun", func() bool { return strings.Contains(effects(), "after") })
		if listed := s.ok("bose", "ps", "--status", "running", "--json"); !strings.Contains(listed, `"status":"running"`) {
			t.Errorf("the process is not listed as running: %s", listed)
		}
		first.stop(syscall.SIGKILL)
		s.check(os.Remove(s.path("gate")))

		s.dispatcher()
		if result := s.ok("bose", "wait", "p"); result != "42\n" {
			t.Errorf("the result is %q", result)
		}
		if got := effects(); got != "before\nafter\nafter\n" {
			t.Errorf("only the step after the checkpoint may repeat, and the effects are %q", got)
		}
		if log := s.ok("bose", "log", "p"); log != "saved\nfinished\n" {
			t.Errorf("the output is %q", log)
		}
	})
}

func TestADamagedSnapshotIsAnIncidentOfThatProcessAlone(t *testing.T) {
	damages := map[string]func(sound []byte) []byte{
		"flipped":   func(b []byte) []byte { b[len(b)/2] ^= 1; return b },
		"truncated": func(b []byte) []byte { return b[:len(b)-3] },
		"replaced":  func([]byte) []byte { return []byte("not a snapshot") },
		"emptied":   func([]byte) []byte { return []byte{} },
	}
	eachSite(t, func(t *testing.T, s *site) {
		s.compile("keep.spl", `DEFINE_SUBPROCESS main() { var amount = 4200; flow_sleep(); return amount; }`)
		s.ok("process_start", "keep.spl", "sound")
		for id := range damages {
			s.ok("process_start", "keep.spl", id)
		}
		s.settle()
		db, backups := s.sql(), map[string]string{}
		replace := func(id string, snapshot []byte) {
			_, err := db.Exec("UPDATE bose_process SET snapshot = ? WHERE process_id = ?", snapshot, id)
			s.check(err)
		}
		for id, damage := range damages {
			var snapshot []byte
			s.check(db.QueryRow("SELECT snapshot FROM bose_process WHERE process_id = ?", id).Scan(&snapshot))
			backups[id] = string(snapshot)
			replace(id, damage(snapshot))
			s.ok("subprocess_continue", id, "main")
		}
		s.ok("subprocess_continue", "sound", "main")
		s.settle()

		s.check(expectResult(s.context(), s.client(), "sound", "4200"))
		for id := range damages {
			var shown struct{ Status, Error string }
			if s.json(&shown, "show", id); shown.Status != "error" || !strings.Contains(shown.Error, "snapshot") {
				t.Fatalf("%s: %+v, want an incident that names the snapshot", id, shown)
			}
			replace(id, []byte(backups[id]))
		}
		s.ok("bose", "retry", "--all")
		s.settle()
		for id := range damages {
			s.check(expectResult(s.context(), s.client(), id, "4200"))
		}
	})
}

func TestAnInterruptedRunIsPickedUpByTheSameCommand(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.write("two.spl", `DEFINE_SUBPROCESS main() { write("one\n"); flow_sleep(); write("two\n"); }`)
		first := s.start("bose", "run", "two.spl", "--id", "r")
		s.until("it has written", func() bool { return first.stdout.String() == "one\n" })
		if code := first.stop(syscall.SIGINT); code != 1 || !strings.Contains(first.stderr.String(), "bose run two.spl --id r") {
			t.Errorf("exit code %d, and:\n%s", code, &first.stderr)
		}
		follower := s.start("bose", "log", "r", "--follow")
		s.until("the log is followed", func() bool { return follower.stdout.String() == "one\n" })
		s.ok("subprocess_continue", "r", "main")
		if rest := s.ok("bose", "run", "two.spl", "--id", "r"); rest != "two\n" {
			t.Errorf("the second run printed %q", rest)
		}
		if code := follower.wait(); code != 0 || follower.stdout.String() != "one\ntwo\n" {
			t.Errorf("log --follow exited with %d, and printed %q", code, &follower.stdout)
		}
	})
}

func TestADispatcherSaysThatItIsReadyAndStopsCleanly(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
			daemon := s.dispatcher("--workers", "2", "--poll", "50ms")
			if log := daemon.stderr.String(); strings.Count(log, "\n") != 1 || !strings.Contains(log, "ready") {
				t.Errorf("its log is %q", log)
			}
			var status struct{ Dispatchers []struct{ PID int } }
			if s.json(&status, "status"); len(status.Dispatchers) != 1 || status.Dispatchers[0].PID != daemon.cmd.Process.Pid {
				t.Errorf("status lists %+v", status.Dispatchers)
			}
			if code := daemon.stop(signal); code != 0 || daemon.stdout.String() != "" {
				t.Errorf("after %v it exited with %d, and printed %q", signal, code, &daemon.stdout)
			}
		}
	})
}
