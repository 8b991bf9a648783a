package chaos

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A daemon is one of the dispatchers, through all its lives. A fault locks it for as long as it lasts.
type daemon struct {
	sync.Mutex
	site   *site
	number int
	cmd    *exec.Cmd
	ended  chan struct{}
}

func (s *site) newDaemon(number int) *daemon {
	d := &daemon{site: s, number: number}
	s.t.Cleanup(func() {
		d.signal(syscall.SIGKILL)
		<-d.ended
		if s.t.Failed() {
			lines := strings.Split(d.log(), "\n")
			s.t.Logf("the end of dispatcher %d's log:\n%s", number, strings.Join(lines[max(0, len(lines)-25):], "\n"))
		}
	})
	d.start()
	return d
}

func (d *daemon) logPath() string { return d.site.path(fmt.Sprintf("dispatcher%d.log", d.number)) }

func (d *daemon) log() string {
	text, _ := os.ReadFile(d.logPath()) // start has made it
	return string(text)
}

// start starts a new life, and waits until it serves.
func (d *daemon) start() {
	log, err := os.OpenFile(d.logPath(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	d.site.must(err)
	defer log.Close()
	cmd, ended := d.site.command(d.number, "dispatcher"), make(chan struct{})
	cmd.Stderr, cmd.SysProcAttr = log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	d.site.must(cmd.Start())
	d.cmd, d.ended = cmd, ended
	go func() {
		_ = cmd.Wait() // stop reads the exit code
		close(ended)
	}()
	ready := fmt.Sprintf("pid=%d\n", cmd.Process.Pid)
	if !within(patience, 10*time.Millisecond, func() bool { return !d.alive() || strings.Contains(d.log(), ready) }) || !d.alive() {
		d.site.t.Fatalf("dispatcher %d did not start", d.number)
	}
}

func (d *daemon) alive() bool {
	select {
	case <-d.ended:
		return false
	default:
		return true
	}
}

func (d *daemon) signal(signal syscall.Signal) { _ = d.cmd.Process.Signal(signal) } // stop notices one that has ended

// stop ends this life. A dispatcher must not end by itself, and must take SIGTERM well.
func (d *daemon) stop(signal syscall.Signal) {
	if !d.alive() {
		d.site.t.Errorf("dispatcher %d ended by itself: %v", d.number, d.cmd.ProcessState)
		return
	}
	d.signal(signal)
	select {
	case <-d.ended:
	case <-time.After(patience):
		d.site.t.Fatalf("dispatcher %d does not end on %v", d.number, signal)
	}
	if signal == syscall.SIGTERM && !d.cmd.ProcessState.Success() {
		d.site.t.Errorf("dispatcher %d took SIGTERM badly: %v", d.number, d.cmd.ProcessState)
	}
}

func (d *daemon) claims() int {
	return d.site.ask("SELECT COUNT(*) FROM bose_process WHERE status IN ('pending', 'sleeping')"+
		" AND owner = (SELECT MAX(dispatcher_key) FROM bose_dispatcher WHERE pid = ?)", d.cmd.Process.Pid)
}

// freeze stops the dispatcher, in the midst of turns if it can, and says whether it did.
func (d *daemon) freeze() (inTurn bool) {
	inTurn = within(time.Second, 10*time.Millisecond, func() bool {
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
