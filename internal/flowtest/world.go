package flowtest

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/store/views"
	"github.com/bose-workflow/bose/internal/store/virtualclock"
)

const (
	// poll is how often a test looks for what other programs have done.
	poll = 2 * time.Millisecond
	// commandPatience is how long a test waits for shell commands, before it
	// takes them for the kind that runs for days.
	commandPatience = 5 * time.Second
)

// A world is one test's store, clock and dispatcher.
type world struct {
	root     string // the temporary folder that holds it all
	settings *config.Config
	store    *store.Store
	clock    atomic.Pointer[time.Time]
	engine   engine.Options
	output   transcript
	// lingering counts the shell commands that are no longer waited for.
	lingering int
}

// open makes the world, with a folder's scripts registered. It must be closed even if this fails.
func (w *world) open(ctx context.Context, installed *config.Config, f *folder, start time.Time) (err error) {
	w.root, err = os.MkdirTemp("", "bose-test-")
	if err != nil {
		return err
	}
	w.root, err = filepath.Abs(w.root)
	if err != nil {
		return err
	}
	scratch := filepath.Join(w.root, "tmp")
	if err := os.Mkdir(scratch, 0o700); err != nil {
		return err
	}
	w.engine.Dir, w.engine.Env = f.dir, []string{"TMPDIR=" + scratch}

	settings := *installed
	settings.DB = config.DB{Driver: config.SQLite, Path: filepath.Join(w.root, "store.db")}
	settings.Dispatcher = config.New(settings.Home, settings.DB).Dispatcher
	settings.Dispatcher.Workers, settings.Dispatcher.Poll = 1, poll // one worker, so that runs repeat
	w.settings = &settings
	if err := w.setClock(start); err != nil {
		return err
	}
	w.store, err = store.CreateForTest(ctx, w.settings, w.now)
	if err != nil {
		return err
	}
	for _, script := range f.scripts {
		if _, _, err := registry.Register(ctx, w.store, script.Name, script.Hash, script.Bytecode); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) close() (err error) {
	if w.store != nil {
		err = w.store.Close()
	}
	return errors.Join(err, os.RemoveAll(w.root))
}

func (w *world) now() time.Time { return *w.clock.Load() }

func (w *world) setClock(now time.Time) error {
	w.clock.Store(&now)
	return virtualclock.Set(w.settings.DB, now)
}

// advance moves the clock to target, and stops on the way whenever something falls due.
func (w *world) advance(ctx context.Context, target time.Time) error {
	for {
		next, err := w.settle(ctx)
		if err != nil {
			return err
		}
		if next.IsZero() || next.After(target) {
			return w.setClock(target)
		}
		if err := w.setClock(next); err != nil {
			return err
		}
		if err := w.dispatch(ctx); err != nil { // a schedule that is due has no trigger yet
			return err
		}
	}
}

// settle runs all that is due, and gives the shell commands that this launches time
// to answer. It says when something falls due next, if anything does.
func (w *world) settle(ctx context.Context) (next time.Time, err error) {
	for deadline := time.Now().Add(commandPatience); ; {
		outlook, err := w.outlook(ctx)
		if err != nil {
			return next, err
		}
		switch {
		case outlook.Due:
			if err := w.dispatch(ctx); err != nil {
				return next, err
			}
			deadline = time.Now().Add(commandPatience)
		case outlook.Running <= w.lingering || time.Now().After(deadline):
			w.lingering = outlook.Running
			return outlook.Next, nil
		default:
			time.Sleep(poll)
		}
	}
}

func (w *world) outlook(ctx context.Context) (views.Outlook, error) {
	outlook, err := views.LookAhead(ctx, w.store)
	return outlook, cmp.Or(context.Cause(ctx), err)
}

// dispatch runs a dispatcher until it is idle.
func (w *world) dispatch(ctx context.Context) error {
	err := dispatch.Run(ctx, w.settings, dispatch.Options{
		UntilIdle: true, Now: w.now, Engine: w.engine, Output: &w.output,
		Log: slog.New(slog.NewTextHandler(&w.output, &slog.HandlerOptions{Level: slog.LevelError})),
	})
	return cmp.Or(context.Cause(ctx), err)
}

// transcriptTail is how many bytes of a test's output are kept.
const transcriptTail = 64 << 10

// A transcript keeps the end of what a test and its processes write, on any goroutine.
type transcript struct {
	mu   sync.Mutex
	text []byte
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	if len(t.text) > 4*transcriptTail {
		t.text = append(t.text[:0], t.text[len(t.text)-2*transcriptTail:]...)
	}
	return len(p), nil
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.text) <= transcriptTail {
		return string(t.text)
	}
	return "..." + strings.ToValidUTF8(string(t.text[len(t.text)-transcriptTail:]), "")
}
