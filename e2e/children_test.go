package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bose-workflow/bose/internal/testkit"
)

func (s *site) untilCommandsHaveEnded() {
	s.T.Helper()
	db := s.SQL()
	s.Until("every command has ended", func() bool { return s.count(db, "SELECT COUNT(*) FROM bose_command WHERE state <> 'D'") == 0 })
}

func TestAProgramThatFillsItsPipesHangsNothing(t *testing.T) {
	const flood, kept = 10 << 20, 64 << 10
	eachSite(t, func(t *testing.T, s *site) {
		s.Write("flood.sh", fmt.Sprintf("#!/bin/sh\nyes err | head -c %[1]d >&2\nyes out | head -c %[1]d\n", flood))
		s.Compile("flood.spl", `DEFINE_SUBPROCESS main() {
			write(lengthof system("./flood.sh"));
			flow_call("./flood.sh");
			var input = "unread";
			for (var i = 0; i < 16; i++) input = input ~ input;
			try (e) {
				flow_run(["./flood.sh"], stdin: input);
			catch RunEx:
				return e.description;
			}
		}`)
		s.Dispatcher()
		s.OK("process_start", "flood.spl", "p")
		if result := s.OK("bose", "wait", "p"); !strings.Contains(result, "command_output") {
			t.Errorf("flow_run should name the limit, and gave %.300s", result)
		}
		s.untilCommandsHaveEnded()
		if log := s.OK("bose", "log", "p"); log != fmt.Sprint(flood) {
			t.Errorf("system() gave %s characters", log)
		}
		if all := s.OK("bose", "log", "p", "--all"); !strings.Contains(all, "it ended with status 0") {
			t.Errorf("flow_call's end is not in the log:\n%.2000s", all)
		}
		if size := s.count(s.SQL(), "SELECT SUM(LENGTH(entries)) FROM bose_log"); size > kept {
			t.Errorf("the store keeps %d bytes of it", size)
		}
	})
}

// leftovers are a program's children, dead or alive, and its pipes.
func leftovers(j *testkit.Job) (children []string, files int) {
	proc := fmt.Sprint("/proc/", j.Cmd.Process.Pid)
	threads, err := filepath.Glob(proc + "/task/*/children")
	testkit.Check(j.T, err)
	for _, thread := range threads {
		pids, _ := os.ReadFile(thread) // a thread may end meanwhile
		children = append(children, strings.Fields(string(pids))...)
	}
	open, err := filepath.Glob(proc + "/fd/*")
	testkit.Check(j.T, err)
	for _, fd := range open {
		// Connections to the store are pooled, and so bounded by themselves.
		if target, _ := os.Readlink(fd); !strings.HasPrefix(target, "socket:") && !strings.Contains(target, "bose.db") {
			files++
		}
	}
	return children, files
}

// countGoroutines ends a dispatcher, and counts those of its goroutines that our code started.
func countGoroutines(j *testkit.Job) int {
	j.Stop(syscall.SIGQUIT)
	return strings.Count(j.Stderr.String(), "created by github.com/bose-workflow/") + strings.Count(j.Stderr.String(), "created by os/exec")
}

func TestCommandsLeaveNoZombieFileOrGoroutine(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	s.Compile("calls.spl", `DEFINE_SUBPROCESS main() { for (var i = 0; i < flow_get_resume_data(); i++) flow_call("true"); }`)
	after := func(calls string) (files, goroutines int) {
		daemon := s.Dispatcher()
		s.OK("process_start", "calls.spl", calls, "--data", calls)
		s.OK("bose", "wait", calls)
		s.untilCommandsHaveEnded()
		s.Until("the dispatcher has no child", func() bool {
			var children []string
			children, files = leftovers(daemon)
			return len(children) == 0
		})
		return files, countGoroutines(daemon)
	}
	const slack = 3 // for what is just ending
	files, goroutines := after("1")
	if moreFiles, more := after("200"); goroutines == 0 || moreFiles > files+slack || more > goroutines+slack {
		t.Errorf("%d files and %d goroutines after one call, and %d and %d after 200", files, goroutines, moreFiles, more)
	}
}
