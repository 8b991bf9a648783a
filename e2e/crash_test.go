package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestADispatcherKilledAfterACheckpointResumesFromThere(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.Compile("steps.spl", `DEFINE_SUBPROCESS main() {
			var total = 40;
			system("echo before >> effects");
			write("saved\n");
			flow_checkpoint();
			system("echo after >> effects; while [ -e gate ]; do sleep 0.05; done");
			write("finished\n");
			return total + 2;
		}`)
		s.Write("gate", "")
		effects := func() string {
			text, _ := os.ReadFile(s.Path("effects")) // missing until the first effect
			return string(text)
		}
		first := s.Dispatcher("--lease", "2s")
		s.OK("process_start", "steps.spl", "p")
		s.Until("the step after the checkpoint has begun", func() bool { return strings.Contains(effects(), "after") })
		if listed := s.OK("bose", "ps", "--status", "running", "--json"); !strings.Contains(listed, `"status":"running"`) {
			t.Errorf("the process is not listed as running: %s", listed)
		}
		first.Stop(syscall.SIGKILL)
		s.Check(os.Remove(s.Path("gate")))

		s.Dispatcher()
		if result := s.OK("bose", "wait", "p"); result != "42\n" {
			t.Errorf("the result is %q", result)
		}
		if got := effects(); got != "before\nafter\nafter\n" {
			t.Errorf("only the step after the checkpoint may repeat, and the effects are %q", got)
		}
		if log := s.OK("bose", "log", "p"); log != "saved\nfinished\n" {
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
		s.Compile("keep.spl", `DEFINE_SUBPROCESS main() { var amount = 4200; flow_sleep(); return amount; }`)
		s.OK("process_start", "keep.spl", "sound")
		for id := range damages {
			s.OK("process_start", "keep.spl", id)
		}
		s.Settle()
		db, backups := s.SQL(), map[string]string{}
		replace := func(id string, snapshot []byte) {
			_, err := db.Exec("UPDATE bose_process SET snapshot = ? WHERE process_id = ?", snapshot, id)
			s.Check(err)
		}
		for id, damage := range damages {
			var snapshot []byte
			s.Check(db.QueryRow("SELECT snapshot FROM bose_process WHERE process_id = ?", id).Scan(&snapshot))
			backups[id] = string(snapshot)
			replace(id, damage(snapshot))
			s.OK("subprocess_continue", id, "main")
		}
		s.OK("subprocess_continue", "sound", "main")
		s.Settle()

		s.Check(expectResult(s.Context(), s.client(), "sound", "4200"))
		for id := range damages {
			var shown struct{ Status, Error string }
			if s.JSON(&shown, "show", id); shown.Status != "error" || !strings.Contains(shown.Error, "snapshot") {
				t.Fatalf("%s: %+v, want an incident that names the snapshot", id, shown)
			}
			replace(id, []byte(backups[id]))
		}
		s.OK("bose", "retry", "--all")
		s.Settle()
		for id := range damages {
			s.Check(expectResult(s.Context(), s.client(), id, "4200"))
		}
	})
}

func TestAnInterruptedRunIsPickedUpByTheSameCommand(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.Write("two.spl", `DEFINE_SUBPROCESS main() { write("one\n"); flow_sleep(); write("two\n"); }`)
		first := s.Start("bose", "run", "two.spl", "--id", "r")
		s.Until("it has written", func() bool { return first.Stdout.String() == "one\n" })
		if code := first.Stop(syscall.SIGINT); code != 1 || !strings.Contains(first.Stderr.String(), "bose run two.spl --id r") {
			t.Errorf("exit code %d, and:\n%s", code, &first.Stderr)
		}
		follower := s.Start("bose", "log", "r", "--follow")
		s.Until("the log is followed", func() bool { return follower.Stdout.String() == "one\n" })
		s.OK("subprocess_continue", "r", "main")
		if rest := s.OK("bose", "run", "two.spl", "--id", "r"); rest != "two\n" {
			t.Errorf("the second run printed %q", rest)
		}
		if code := follower.Wait(); code != 0 || follower.Stdout.String() != "one\ntwo\n" {
			t.Errorf("log --follow exited with %d, and printed %q", code, &follower.Stdout)
		}
	})
}

func TestADispatcherSaysThatItIsReadyAndStopsCleanly(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
			daemon := s.Dispatcher("--workers", "2", "--poll", "50ms")
			if log := daemon.Stderr.String(); strings.Count(log, "\n") != 1 || !strings.Contains(log, "ready") {
				t.Errorf("its log is %q", log)
			}
			var status struct{ Dispatchers []struct{ PID int } }
			if s.JSON(&status, "status"); len(status.Dispatchers) != 1 || status.Dispatchers[0].PID != daemon.Cmd.Process.Pid {
				t.Errorf("status lists %+v", status.Dispatchers)
			}
			if code := daemon.Stop(signal); code != 0 || daemon.Stdout.String() != "" {
				t.Errorf("after %v it exited with %d, and printed %q", signal, code, &daemon.Stdout)
			}
		}
	})
}
