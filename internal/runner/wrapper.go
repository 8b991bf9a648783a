package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/bose-workflow/bose/internal/capture"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

// WrapperCommand is the hidden command of the bose program that calls Wrap.
const WrapperCommand = "wrap-command"

const (
	// accepted is the line with which a wrapper takes over its job.
	accepted = "accepted"
	// retryPause is how soon a wrapper turns again to a store that was away.
	retryPause = 500 * time.Millisecond
	// recordPatience is how long it tries to record an exit. After that, the command is launched again.
	recordPatience = 7 * 24 * time.Hour
)

// A job is all that a wrapper knows. It comes as JSON on standard input, where no
// other user sees the password. A dispatcher that is running during an upgrade
// hands it to the new program, so members may only be added.
type job struct {
	Token   model.Token
	Process string
	Shell   []byte
	Label   string
	Home    string
	DB      string
	Lease   time.Duration
	Keep    int
	Clock   time.Time   `json:",omitzero"`
	Mask    secret.Mask `json:",omitempty"`
}

// Wrap reads a job, runs its shell line, sends heartbeats meanwhile, and records
// the exit. It holds no connection in between, since a command may wait for days.
//
// When ctx ends, as when the host shuts down, the command gets SIGTERM. If it
// then fails, nothing is recorded, and a dispatcher launches it again.
func Wrap(ctx context.Context, input io.Reader, output io.Writer) error {
	var j job
	if err := json.NewDecoder(input).Decode(&j); err != nil {
		return fmt.Errorf("cannot read the job from the dispatcher: %w", err)
	}
	db, err := config.ParseURL(j.DB)
	if err != nil {
		return err
	}
	w := wrapper{job: j, cfg: config.New(j.Home, db)}
	w.cfg.Dispatcher.Lease = j.Lease
	for _, path := range []string{j.Home, db.Path} {
		if _, err := os.Stat(path); err == nil {
			w.anchors = append(w.anchors, path)
		}
	}
	if db.Driver == config.SQLite && !slices.Contains(w.anchors, db.Path) {
		return fmt.Errorf("the store %s is gone", db)
	}
	// If the dispatcher has died, a write to it raises SIGPIPE. The signal is caught and not ignored, since the command
	// would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	fmt.Fprintln(output, accepted)
	return w.run(ctx)
}

type wrapper struct {
	job
	cfg *config.Config
	// anchors are the installation's paths. If one is removed, the wrapper stops trying to reach the store.
	anchors []string
}

func (w *wrapper) run(ctx context.Context) error {
	beating, stopBeating := context.WithCancel(context.WithoutCancel(ctx))
	var heart sync.WaitGroup
	heart.Go(func() { w.beat(beating) })
	tail := &capture.Pipe{Keep: w.Keep}
	status, failure := w.runShell(ctx, tail)
	stopBeating()
	heart.Wait()

	var output []byte
	if tail.Drained() != nil {
		output = tail.Finish()
		output = hideSecrets(w.cfg.DB, w.Mask, output, tail.Overflowed())
		defer func() {
			select {
			case <-tail.Drained(): // a child in the background may go on writing
			case <-ctx.Done():
			}
		}()
	}
	if failure != nil && (ctx.Err() != nil || shortage(failure)) {
		return failure
	}
	recording, stop := Outlast(ctx, shutdownGrace)
	defer stop()
	recording, stop = context.WithTimeout(recording, recordPatience)
	defer stop()
	return w.visit(recording, func(ctx context.Context, st *store.Store) error {
		return outbox.EndLaunch(ctx, st, w.Token, wrappedEnding(w.Label, status, failure, output))
	})
}

func (w *wrapper) runShell(ctx context.Context, tail *capture.Pipe) (status int, err error) {
	pipe, err := tail.Open()
	if err != nil {
		return -1, startFailure(err)
	}
	cmd := exec.Command(shell, "-c", string(w.Shell))
	cmd.Stdout, cmd.Stderr = pipe, pipe
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that its "kill 0" spares us
	err = cmd.Start()
	pipe.Close()
	if err != nil {
		return -1, startFailure(err)
	}
	defer context.AfterFunc(ctx, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) })()
	return wait(cmd)
}

func wrappedEnding(label string, status int, failure error, output []byte) outbox.Ending {
	result := model.CallResult{Status: status, Stderr: output}
	if failure != nil {
		result.Error = failure.Error()
	}
	return outbox.Ending{Result: result, Note: note(cmp.Or(label, "command"), cmp.Or(result.Error, "it ended with status 0"), output)}
}

// beat sends heartbeats until ctx ends, or another launch has taken this one's place.
func (w *wrapper) beat(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(w.Lease / 4):
		}
		var wishes map[model.Token]outbox.Wish
		err := w.visit(ctx, func(ctx context.Context, st *store.Store) (err error) {
			wishes, err = outbox.Heartbeat(ctx, st, []model.Token{w.Token})
			return err
		})
		if err != nil || wishes[w.Token] == outbox.Unwanted {
			return
		}
	}
}

// visit opens the store, makes one call and closes it again. It repeats that until the call succeeds.
func (w *wrapper) visit(ctx context.Context, call func(context.Context, *store.Store) error) error {
	var options store.Options
	if !w.Clock.IsZero() {
		options.Now = func() time.Time { return w.Clock }
	}
	for {
		for _, path := range w.anchors {
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		st, err := store.Open(ctx, w.cfg, options)
		if err == nil {
			err = call(ctx, st.At(w.Process))
			_ = st.Close() // what was committed stands
		}
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(retryPause):
		}
	}
}
