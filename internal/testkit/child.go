package testkit

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// A child is a program that cannot outlive the test binary.
type child struct {
	process *os.Process
	ended   chan struct{}
	err     error // set before ended is closed
}

// spawn starts a program, appending its output to the file log.
func spawn(cmd *exec.Cmd, log string) (*child, error) {
	output, err := os.OpenFile(log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	return startChild(cmd)
}

// runLogged is spawn for a program that runs to its end.
func runLogged(cmd *exec.Cmd, log string) error {
	program, err := spawn(cmd, log)
	if err != nil {
		return err
	}
	<-program.ended
	if program.err != nil {
		return withLog(fmt.Errorf("%s: %w", cmd.Path, program.err), log)
	}
	return nil
}

// withLog adds the end of the file log to an error.
func withLog(err error, log string) error {
	text, _ := os.ReadFile(log)
	lines := strings.Split(string(text), "\n")
	return fmt.Errorf("%w\n%s", err, strings.Join(lines[max(0, len(lines)-40):], "\n"))
}

func startChild(cmd *exec.Cmd) (*child, error) {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL})
	c := &child{ended: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel sends Pdeathsig when the starting thread ends, not the
		// process, so that thread is kept for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		c.process = cmd.Process
		started <- err
		if err == nil {
			c.err = cmd.Wait()
			close(c.ended)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return c, nil
}

func (c *child) running() bool {
	select {
	case <-c.ended:
		return false
	default:
		return true
	}
}

// await waits until ready gives no error, for a server that writes to the file log.
func (c *child) await(ready func() error, log string) (err error) {
	Within(Patience, 20*time.Millisecond, func() bool {
		err = ready()
		return err == nil || !c.running()
	})
	switch {
	case err == nil:
		return nil
	case !c.running():
		return withLog(fmt.Errorf("the server ended as it started: %v", c.err), log)
	}
	return withLog(fmt.Errorf("the server is not ready after %v: %w", Patience, err), log)
}

// end sends a signal and waits for the program to end, unless c is nil.
func (c *child) end(signal os.Signal) {
	if c == nil {
		return
	}
	_ = c.process.Signal(signal) // it may have ended already
	<-c.ended
}

// A scratch is a temporary folder that goes when the test binary does, even by
// SIGKILL: once a pipe from the binary has closed, a shell ends the programs that
// run from the folder, and removes it.
type scratch struct {
	path    string
	janitor *exec.Cmd
	pipe    io.Closer
}

// janitorScript knows our programs by the identity of their files, and not by a
// pattern, so that a folder which is already gone matches no process. It sends
// SIGTERM first, which a wrapper passes on to its command. The later tries to
// remove are for a server that was still writing as it died.
const janitorScript = `read -r _
for signal in TERM KILL; do
	found=
	for program in "${0:?}"/*/bose; do
		for proc in /proc/[0-9]*; do
			[ "$proc/exe" -ef "$program" ] && kill -s $signal "${proc#/proc/}" && found=yes
		done
	done
	[ -n "$found" ] && sleep 2
done
for _ in 1 2 3 4 5; do rm -rf "$0" && exit; sleep 1; done`

func newScratch() (*scratch, error) {
	path, err := os.MkdirTemp("", "bose-test-")
	if err != nil {
		return nil, err
	}
	s := &scratch{path: path}
	s.janitor = exec.Command("sh", "-c", janitorScript, path)
	s.janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of the way of Ctrl-C
	if s.pipe, err = s.janitor.StdinPipe(); err == nil {
		err = s.janitor.Start()
	}
	if err != nil {
		os.Remove(path)
		return nil, err
	}
	return s, nil
}

func (s *scratch) remove() {
	s.pipe.Close()
	_ = s.janitor.Wait() // a leftover temporary folder fails no test
}

// freePort picks below the range of outgoing connections, which could
// otherwise take a server's port while it restarts.
func freePort() (port int, err error) {
	for range 100 {
		port = 10000 + rand.IntN(22000)
		var listener net.Listener
		if listener, err = net.Listen("tcp", loopback(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("no free port on loopback: %w", err)
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// portTaken tells whether the log that err quotes shows a port already in use.
func portTaken(err error) bool { return strings.Contains(err.Error(), "Address already in use") }
