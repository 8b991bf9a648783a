package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/bose-workflow/bose/internal/capture"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

// stderrKept is how much of the end of standard error a flow_run gives.
const stderrKept = 64 << 10

// execute makes one try of a flow_run. The try is over when the program exits,
// whatever it has left running in the background.
func (r *Runner) execute(ctx context.Context, l outbox.Launch, mask secret.Mask, sent func()) attempt {
	a := attempt{CallResult: model.CallResult{Status: -1}, subject: "program"}
	if len(l.Spec.Argv) == 0 {
		return a.failedForGood(errors.New("no program is named"))
	}
	argv := make([]string, len(l.Spec.Argv))
	for i, arg := range l.Spec.Argv {
		argv[i] = string(arg)
	}
	a.subject = fmt.Sprintf("program %.100q", argv[0])
	tools := r.tools()
	cmd := exec.Command(tools.resolve(argv[0]), argv[1:]...)
	cmd.Dir, cmd.Env = r.options.Dir, r.commandEnvironment(tools, l)
	for _, item := range l.Spec.Env {
		cmd.Env = append(cmd.Env, string(item))
	}

	limit := r.cfg.Limits.CommandOutput
	exit, err := RunGuarded(ctx, cmd, l.Spec.Input, limit, sent)
	a.Status, a.Stderr = exit.Status, hideSecrets(r.cfg.DB, mask, exit.Stderr, exit.stderrClipped)
	if exit.TooLong {
		return a.failedForGood(r.errTooLong("the output"))
	}
	a.Output = mask.Bytes(exit.Stdout)
	a.Stderr = lastBytes(a.Stderr, limit-len(a.Output))
	if err != nil {
		return a.failed(err)
	}
	return a
}

// An Exit is how a program ended.
type Exit struct {
	Status         int // -1 if it did not start, or was killed
	Stdout, Stderr []byte
	TooLong        bool // it was killed for printing more than its limit

	stderrClipped bool
}

// RunGuarded runs a program to its end, and calls started once it has begun. The program and its descendants are
// killed when ctx ends, and when this program dies. The error describes any status but 0.
func RunGuarded(ctx context.Context, cmd *exec.Cmd, input []byte, limit int, started func()) (exit Exit, err error) {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	stdout := &capture.Pipe{Keep: limit, OnOverflow: abort}
	stderr := &capture.Pipe{Keep: min(limit, stderrKept)}
	g, err := startGuarded(cmd, input, stdout, stderr)
	if err != nil {
		return Exit{Status: -1}, startFailure(err)
	}
	defer g.release()
	started()
	stop := context.AfterFunc(ctx, g.kill)
	exit.Status, err = wait(cmd)
	exit.Stdout, exit.Stderr = stdout.Finish(), stderr.Finish()
	exit.TooLong, exit.stderrClipped = stdout.Overflowed(), stderr.Overflowed()
	if !stop() {
		g.kill() // for certain before the guard goes, and its number is free again
	}
	if ctx.Err() != nil && (err != nil || exit.TooLong) {
		exit.Status, err = -1, context.Cause(ctx)
	}
	return exit, err
}

// A guard leads a try's process group, and kills the group when the dispatcher
// dies: it is a shell that waits for the end of a pipe. Pdeathsig would reach
// the program alone, and leave its children to run beside the next try.
type guard struct {
	shell *exec.Cmd
}

func startGuarded(cmd *exec.Cmd, input []byte, stdout, stderr *capture.Pipe) (_ *guard, err error) {
	g := &guard{shell: exec.Command(shell, "-c", "trap '' HUP INT TERM; read -r _; kill -KILL 0")}
	g.shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := g.shell.StdinPipe(); err != nil { // closed by Wait
		return nil, err
	}
	if err := g.shell.Start(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			g.release()
		}
	}()
	outPipe, err := stdout.Open()
	if err != nil {
		return nil, err
	}
	defer outPipe.Close()
	errPipe, err := stderr.Open()
	if err != nil {
		return nil, err
	}
	defer errPipe.Close()
	cmd.Stdout, cmd.Stderr = outPipe, errPipe
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.shell.Process.Pid}
	return g, startWithInput(cmd, input)
}

func (g *guard) kill() {
	_ = syscall.Kill(-g.shell.Process.Pid, syscall.SIGKILL) // fails only if all have ended
}

// release ends the guard, and leaves the rest of its group alone.
func (g *guard) release() {
	_ = g.shell.Process.Signal(os.Kill)
	_ = g.shell.Wait() // it says that the guard was killed
}
