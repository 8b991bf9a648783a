package testkit

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
)

// launchCommand has a dispatcher launch a command that never ends, and then kills the
// dispatcher. It gives the process ids of the command's shell and of its wrapper.
func launchCommand(t *testing.T) []string {
	s := NewSite(t, SQLite(t))
	s.Write("hang", "echo $$ $1 > pids; while :; do sleep 1; done")
	s.Compile("hang.spl", `DEFINE_SUBPROCESS main() { flow_call("exec sh hang \$PPID"); flow_sleep(); }`)
	dispatcher := s.Dispatcher()
	s.OK("bose", "start", "hang.spl")
	s.Until("the command runs", func() bool { return strings.HasSuffix(s.Read("pids"), "\n") })
	dispatcher.Stop(syscall.SIGKILL)
	pids := strings.Fields(s.Read("pids"))
	if len(living(pids)) != 2 {
		t.Fatalf("of %q, only %q outlive the dispatcher", pids, living(pids))
	}
	return pids
}

func living(pids []string) (left []string) {
	for _, pid := range pids {
		if _, err := os.Readlink("/proc/" + pid + "/exe"); err == nil {
			left = append(left, pid)
		}
	}
	return left
}

func TestNoCommandOutlivesItsTest(t *testing.T) {
	t.Parallel()
	var pids []string
	t.Run("launch", func(t *testing.T) { pids = launchCommand(t) })
	if left := living(pids); left != nil {
		t.Errorf("of %q, %q still run", pids, left)
	}
}

func TestNoCommandOutlivesAKilledTestBinary(t *testing.T) {
	if os.Getenv(roleVariable) != "" {
		fmt.Println(strings.Join(launchCommand(t), " "))
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	t.Parallel()
	cmd := again(t, "TMPDIR="+t.TempDir())
	stdin, err := cmd.StdinPipe()
	Check(t, err)
	defer stdin.Close()
	binary := StartJob(t, cmd)
	Until(t, "the command runs", func() bool { return strings.Contains(binary.Stdout.String(), "\n") })
	pids := strings.Fields(binary.Stdout.String())
	if len(living(pids)) != 2 {
		t.Fatalf("the test binary printed %s", &binary.Stdout)
	}
	binary.Stop(syscall.SIGKILL)
	Until(t, "the command and its wrapper have ended", func() bool { return living(pids) == nil })
}
