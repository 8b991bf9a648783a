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
)

// A child is a program that cannot outlive the test binary.
type child struct {
	process *os.Process
	ended   chan struct{}
	err     error // set before ended is closed
}

// spawn starts a program, appending its output to the file log.
func spawn(argv []string, log string, env ...string) (*child, error) {
	output, err := os.OpenFile(log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdout, cmd.Stderr = output, output
	return startChild(cmd)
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
	return c, <-started
}

func (c *child) running() bool {
	select {
	case <-c.ended:
		return false
	default:
		return true
	}
}

// end sends a signal and waits for the program to end.
func (c *child) end(signal os.Signal) {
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
