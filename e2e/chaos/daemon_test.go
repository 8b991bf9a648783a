package chaos

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bose-workflow/bose/internal/testkit"
)

// A daemon is a dispatcher, a server or a worker, through all its lives. A fault locks it for as long as it lasts.
type daemon struct {
	sync.Mutex
	site   *site
	number int
	args   []string
	life   *testkit.Job
	past   string // the log of its earlier lives
}

func (s *site) newDaemon(number int, args ...string) *daemon {
	d := &daemon{site: s, number: number, args: args}
	s.T.Cleanup(func() { s.showLog(d.String(), d.log()) })
	d.start()
	return d
}

// showLog prints the end of a program's log, if the test has failed.
func (s *site) showLog(name, log string) {
	if s.T.Failed() {
		lines := strings.Split(log, "\n")
		s.T.Logf("the end of the log of %s:\n%s", name, strings.Join(lines[max(0, len(lines)-25):], "\n"))
	}
}

func (d *daemon) String() string { return fmt.Sprint(d.args[0], " ", d.number) }

func (d *daemon) log() string {
	if d.life == nil {
		return ""
	}
	return d.past + d.life.Stderr.String()
}

// start starts a new life, and waits until it serves.
func (d *daemon) start() {
	d.past = d.log()
	d.life = testkit.StartJob(d.site.T, d.site.command(d.number, d.args...))
	ready := fmt.Sprintf("pid=%d\n", d.life.Cmd.Process.Pid)
	readyOrEnded := func() bool { return !d.life.Running() || strings.Contains(d.life.Stderr.String(), ready) }
	if !testkit.Within(patience, 10*time.Millisecond, readyOrEnded) || !d.life.Running() {
		d.site.T.Fatalf("%s did not start", d)
	}
}

func (d *daemon) signal(signal syscall.Signal) { _ = d.life.Cmd.Process.Signal(signal) } // stop notices one that has ended

// stop ends this life. A daemon must not end by itself, and must take SIGTERM well.
func (d *daemon) stop(signal syscall.Signal) {
	if !d.life.Running() {
		d.site.T.Errorf("%s ended by itself: %v", d, d.life.Cmd.ProcessState)
		return
	}
	code := d.life.Stop(signal)
	if signal == syscall.SIGTERM && code != 0 {
		d.site.T.Errorf("%s took SIGTERM badly: %v", d, d.life.Cmd.ProcessState)
	}
}

func (d *daemon) claims() int {
	return d.site.ask("SELECT COUNT(*) FROM bose_process WHERE status IN ('pending', 'sleeping')"+
		" AND owner = (SELECT MAX(dispatcher_key) FROM bose_dispatcher WHERE pid = ?)", d.life.Cmd.Process.Pid)
}

// freeze stops the dispatcher, in the midst of turns if it can, and says whether it did.
func (d *daemon) freeze() (inTurn bool) {
	inTurn = testkit.Within(time.Second, 10*time.Millisecond, func() bool {
		if d.claims() <= 0 {
			return false
		}
		d.signal(syscall.SIGSTOP)
		if d.claims() > 0 {
			return true
		}
		d.signal(syscall.SIGCONT)
		return false
	})
	d.signal(syscall.SIGSTOP)
	return inTurn
}
