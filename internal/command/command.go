// Package command runs a program to its end, within a context and a limit on
// its output. It never blocks on a full pipe and leaves no zombie. What an
// exit status means is up to the caller.
package command

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/bose-workflow/bose/internal/capture"
)

// StderrKept is how much of the end of standard error a Result holds.
const StderrKept = 64 << 10

// ErrTooLong reports a program that was killed for passing Command.MaxOutput.
var ErrTooLong = errors.New("the output is too long")

// A Command is a program to run.
type Command struct {
	Argv      []string
	Env       []string  // nil for this process's own
	Dir       string    // "" for this process's own
	Stdin     io.Reader // nil for no input
	MaxOutput int       // of standard output, in bytes
}

// A Result is what a program left when it ended.
type Result struct {
	Stdout string
	Stderr string // its last 64 KiB
	Status int    // as in the shell: 128+n after signal n
}

// Run waits until the program has exited and its standard output is closed, as
// the shell's $(...) does. When ctx ends or the output passes its limit, it
// kills the program's whole process group.
func (c Command) Run(ctx context.Context) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	stderr := &capture.Pipe{Keep: StderrKept}
	writeEnd, err := stderr.Open()
	if err != nil {
		return Result{}, err
	}
	result, err := c.run(ctx, writeEnd)
	_ = writeEnd.Close() // nothing was written through it here
	result.Stderr = string(stderr.Finish())
	return result, err
}

func (c Command) run(ctx context.Context, stderr *os.File) (Result, error) {
	cmd := exec.Command(c.Argv[0], c.Argv[1:]...)
	cmd.Env, cmd.Dir, cmd.Stdin, cmd.Stderr = c.Env, c.Dir, c.Stdin, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Second // for a descendant that holds the input open without reading it
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return Result{}, err
	}
	if err := cmd.Start(); err != nil {
		return Result{}, err
	}
	kill := func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails only if all have ended
		_ = stdout.Close()                                  // a descendant outside the group may hold it
	}
	defer context.AfterFunc(ctx, kill)()

	var out strings.Builder
	_, readErr := io.Copy(&out, io.LimitReader(stdout, int64(c.MaxOutput)+1))
	if out.Len() > c.MaxOutput {
		readErr = ErrTooLong
		kill()
	}
	waitErr := cmd.Wait()
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case readErr != nil:
		return Result{}, readErr
	case cmd.ProcessState == nil:
		return Result{}, waitErr
	}
	return Result{Stdout: out.String(), Status: exitStatus(cmd.ProcessState)}, nil
}

func exitStatus(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
