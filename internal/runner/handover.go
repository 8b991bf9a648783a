package runner

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

var errWrapperKilled = errors.New("the wrapper was killed as it started")

// handOver gives a shell line to a new wrapper.
func (r *Runner) handOver(ctx context.Context, l outbox.Launch) {
	err := r.startWrapper(ctx, l)
	if err == nil || ctx.Err() != nil {
		return
	}
	r.options.Log.Error("cannot launch a command", "process", l.ProcessID, "subprocess", l.Subprocess, "error", err)
	// The fault lies with this host, not with the command. For a callback it becomes an incident. Nobody waits for a
	// flow_call, so it would be lost if it ended here, and is launched again.
	if l.Kind == model.Call || shortage(err) || errors.Is(err, errWrapperKilled) {
		r.logFailure(l, outbox.ReturnLaunch(ctx, r.store.At(l.ProcessID), l.Token, r.cfg.Dispatcher.Lease, err.Error()))
		return
	}
	r.logFailure(l, outbox.EndLaunch(ctx, r.store.At(l.ProcessID), l.Token, wrappedEnding(l.Spec.Label, -1, startFailure(err), nil)))
}

// startWrapper starts a wrapper, and returns once that has accepted its job and no longer needs the dispatcher.
func (r *Runner) startWrapper(ctx context.Context, l outbox.Launch) error {
	tools := r.tools()
	if tools.program == "" {
		return errors.New("commands run under the bose program, which is neither on the PATH nor in BOSE_HOME/bin")
	}
	spec, mask, err := r.readSecrets(l)
	if err != nil {
		return err
	}
	input, err := json.Marshal(job{
		Token: l.Token, Process: l.ProcessID, Shell: spec.Shell, Mask: mask, Label: l.Spec.Label, Clock: l.Clock,
		Home: r.cfg.Home, DB: r.cfg.DB.URL(), Lease: r.cfg.Dispatcher.Lease, Keep: min(r.cfg.Limits.CommandOutput, noteTail),
	})
	if err != nil {
		return err
	}
	replies, output, err := os.Pipe()
	if err != nil {
		return err
	}
	defer replies.Close()
	cmd := exec.Command(tools.program)
	cmd.Args = []string{"bose", WrapperCommand} // under a classic name it would run that command
	cmd.Dir, cmd.Env = r.options.Dir, r.commandEnvironment(tools, l)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = startWithInput(cmd, input)
	output.Close()
	if err != nil {
		return err
	}

	defer context.AfterFunc(ctx, func() {
		_ = cmd.Process.Kill()
		replies.Close()
	})()
	var said strings.Builder
	for lines := bufio.NewScanner(io.LimitReader(replies, noteTail)); lines.Scan(); {
		if lines.Text() == accepted {
			go wait(cmd) //nolint:errcheck // only reaping: the wrapper records the end itself
			return nil
		}
		fmt.Fprintln(&said, lines.Text())
	}
	replies.Close()
	status, _ := wait(cmd)
	if status > 128 && said.Len() == 0 {
		return errWrapperKilled
	}
	return fmt.Errorf("%s did not take the command: %s", tools.program, cmp.Or(strings.TrimSpace(said.String()), "is it the bose program?"))
}
