package flowtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/lang"
)

// stuckAfter is how long a command that waits may go on after all work is done.
const stuckAfter = 2 * time.Second

// waiters are the commands that may wait for something that the virtual clock never brings.
var waiters = []string{"wait", "run", "request", "request_work", "log", "dispatcher", "serve"}

var errStuck = errors.New("it would wait for ever, since nothing is left to run at this time: move the clock with bose_clock first")

// command is bose_cmd.
func (t *trial) command(c *lang.Call) (lang.Value, error) {
	if err := t.outsideStubs(); err != nil {
		return undef, err
	}
	args, err := commandLine(c)
	if err != nil {
		return undef, err
	}
	var stdout, stderr strings.Builder
	w := &t.world
	status, err := t.execute(c.Context(), Command{Args: args, Settings: w.settings, Now: w.now, Engine: w.engine, Stdout: &stdout, Stderr: &stderr})
	if err == nil {
		_, err = w.settle(c.Context())
	}
	if err != nil {
		return undef, fmt.Errorf("bose %s: %w", args[0], err)
	}
	if status != 0 {
		cause, _, _ := strings.Cut(stderr.String(), "\n  ") // without the hints, which are for a terminal
		return undef, lang.Throw(cmdClass, fmt.Sprintf("bose %s exited with %d: %s", args[0], status, strings.TrimPrefix(strings.TrimSpace(cause), "bose: ")),
			field("status", lang.Int(int64(status))),
			field("stdout", lang.Text(stdout.String())),
			field("stderr", lang.Text(stderr.String())))
	}
	_, _ = w.output.Write([]byte(stderr.String())) // a transcript takes everything
	return lang.Text(stdout.String()), nil
}

// commandLine reads the arguments. A container stands for its JSON, as --data wants it.
func commandLine(c *lang.Call) ([]string, error) {
	if c.NumArgs() == 0 {
		return nil, errors.New(`give a command and its arguments, as in bose_cmd("start", "order.spl", "odr_1")`)
	}
	args := make([]string, c.NumArgs())
	for i := range args {
		arg := c.Arg(i)
		if kind := arg.Kind(); kind != lang.KindContainer && kind != lang.KindFunction {
			args[i] = arg.Text()
			continue
		}
		var err error
		args[i], err = arg.JSON(0)
		if err != nil {
			return nil, fmt.Errorf("cannot write argument %d as JSON: %w", i+1, err)
		}
	}
	return args, nil
}

// execute runs a command. If that does not end at once, it may be waiting for a
// dispatcher, and gets one.
func (t *trial) execute(ctx context.Context, command Command) (status int, err error) {
	running, stop := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		status = t.Execute(running, command)
	}()
	err = t.serve(ctx, command.Args, ended)
	stop()
	<-ended
	return status, err
}

func (t *trial) serve(ctx context.Context, args []string, ended <-chan struct{}) error {
	mayStick := slices.Contains(waiters, args[0]) &&
		!slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--timeout") })
	for busy := time.Now(); ; {
		select {
		case <-ended:
			return nil
		case <-time.After(poll):
		}
		outlook, err := t.world.outlook(ctx)
		if err == nil && outlook.Due {
			err = t.world.dispatch(ctx)
		}
		switch {
		case err != nil:
			return err
		case outlook.Due || outlook.Running > 0:
			busy = time.Now()
		case mayStick && time.Since(busy) > stuckAfter:
			return errStuck
		}
	}
}
