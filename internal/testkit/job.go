package testkit

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A Job is a program that a test started. It is killed when the test ends.
type Job struct {
	T              testing.TB
	Cmd            *exec.Cmd
	Stdout, Stderr Output
	child          *child
}

// StartJob starts a command, and collects what it prints.
func StartJob(t testing.TB, cmd *exec.Cmd) *Job {
	t.Helper()
	j := &Job{T: t, Cmd: cmd}
	cmd.Stdout, cmd.Stderr = &j.Stdout, &j.Stderr
	var err error
	j.child, err = startChild(cmd)
	Check(t, err)
	t.Cleanup(func() { _ = cmd.Process.Kill() }) // it may have ended already
	return j
}

// Running says whether the program has yet to end.
func (j *Job) Running() bool { return j.child.running() }

// Wait gives the exit code, which is -1 after a fatal signal.
func (j *Job) Wait() int {
	j.T.Helper()
	select {
	case <-j.child.ended:
	case <-time.After(Patience):
		j.T.Fatalf("%q has not ended\n%s%s", j.Cmd.Args, &j.Stdout, &j.Stderr)
	}
	return j.Cmd.ProcessState.ExitCode()
}

// Signal sends a signal to a program that must still be running.
func (j *Job) Signal(signal syscall.Signal) {
	j.T.Helper()
	Check(j.T, j.Cmd.Process.Signal(signal))
}

// Stop sends a signal, and waits for the end.
func (j *Job) Stop(signal syscall.Signal) int {
	j.T.Helper()
	if err := j.Cmd.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		Check(j.T, err)
	}
	return j.Wait()
}

// UntilItLogs waits until the program has written text to its standard error.
func (j *Job) UntilItLogs(text string) {
	j.T.Helper()
	Until(j.T, "the program logs "+text, func() bool { return strings.Contains(j.Stderr.String(), text) })
}
