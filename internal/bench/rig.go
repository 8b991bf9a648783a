package bench

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/dispatcher"
	"github.com/bose-workflow/bose/internal/bell"
	"github.com/bose-workflow/bose/internal/config"
)

//go:embed scripts/*.spl
var scripts embed.FS

// clients is how many goroutines share the calls of a workload.
const clients = 64

// A rig is a client and a dispatcher on one store, for one workload.
type rig struct {
	Options
	given    Options // before the rig chose a store
	ctx      context.Context
	workload string
	home     string // an empty installation, so that the settings are the defaults
	settings *config.Config
	driver   string // that of the store, as figures name it
	client   *connectors.Client
	stop     func() error // ends the dispatcher, if one runs
	clear    func() error // removes the workload's processes from a store that the user named
}

func newRig(ctx context.Context, o Options, workload string) (_ *rig, err error) {
	r := &rig{Options: o, given: o, ctx: ctx, workload: workload}
	r.home, err = os.MkdirTemp("", "bose-bench")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = r.close() // the first error is the one to tell
		}
	}()
	r.DB = cmp.Or(o.DB, "sqlite:"+filepath.Join(r.home, "bose.db"))
	r.settings, err = config.Load(config.Overrides{Home: r.home, DB: r.DB})
	if err != nil {
		return nil, err
	}
	r.driver = r.settings.DB.Driver
	if o.DB != "" {
		if err := r.borrowStore(); err != nil {
			return nil, err
		}
	}
	if err := r.connect(); err != nil {
		return nil, err
	}
	for _, name := range flowScripts() {
		source, _ := scripts.ReadFile("scripts/" + name) // embedded, and just listed
		if _, err := r.client.Compile(ctx, name, source); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *rig) connect() (err error) {
	r.client, err = connectors.Open(r.ctx, connectors.Options{Home: r.home, DB: r.DB})
	return err
}

func flowScripts() []string {
	names, _ := fs.Glob(scripts, "scripts/bench_*.spl") // the pattern is well formed
	for i, name := range names {
		names[i] = path.Base(name)
	}
	return names
}

func (r *rig) close() error {
	err := r.shutDown()
	if r.client != nil {
		err = errors.Join(err, r.client.Close())
	}
	if r.clear != nil {
		err = errors.Join(err, r.clear())
	}
	return errors.Join(err, os.RemoveAll(r.home))
}

// launch starts a dispatcher in this program, with nothing in memory.
func (r *rig) launch(o dispatcher.Options) error {
	ready, ended := make(chan struct{}), make(chan error, 1)
	o.Home, o.DB, o.Ready = r.home, r.DB, func() { close(ready) }
	d, err := dispatcher.New(o)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(r.ctx)
	go func() { ended <- d.Run(ctx) }()
	select {
	case <-ready:
		r.stop = func() error { cancel(); return <-ended }
		return nil
	case err := <-ended:
		cancel()
		return cmp.Or(err, r.ctx.Err())
	}
}

// drain runs a dispatcher until nothing is due.
func (r *rig) drain(o dispatcher.Options) error {
	o.Home, o.DB, o.UntilIdle = r.home, r.DB, true
	d, err := dispatcher.New(o)
	if err != nil {
		return err
	}
	return cmp.Or(d.Run(r.ctx), r.ctx.Err())
}

// bose prepares a run of the bose program on the rig's store.
func (r *rig) bose(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.ctx, r.Program, args...)
	cmd.Env = append(os.Environ(), config.HomeVariable+"="+r.home, config.DBVariable+"="+r.DB)
	return cmd
}

// launchApart starts a dispatcher as a program of its own, and gives its pid.
func (r *rig) launchApart() (int, error) {
	cmd, ready := r.bose("dispatcher"), make(cue, 1)
	cmd.Stderr = ready // its first line says that it is ready
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	r.stop = func() error { return errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()) }
	return cmd.Process.Pid, ready.wait(r.ctx)
}

// A cue is a writer and a channel, which tells when something has been written.
type cue chan struct{}

func (c cue) Write(p []byte) (int, error) {
	bell.Poke(c)
	return len(p), nil
}

func (c cue) wait(ctx context.Context) error {
	select {
	case <-c:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// shutDown stops the dispatcher, and leaves unfinished processes in the store.
func (r *rig) shutDown() error {
	stop := r.stop
	r.stop = nil
	if stop == nil {
		return nil
	}
	return stop()
}

// A flow is one of the embedded scripts, without its prefix. Each takes and gives an integer.
type flow string

func (f flow) id(i int) string { return "bench-" + string(f) + "-" + strconv.Itoa(i) }

func (r *rig) start(f flow, i, input int, lock string) error {
	_, err := r.client.Start(r.ctx, "bench_"+string(f)+".spl", f.id(i), connectors.Trigger{Data: strconv.Itoa(input), Lock: lock})
	return err
}

func (r *rig) signal(f flow, i, value int) error {
	return r.client.Continue(r.ctx, f.id(i), "main", connectors.Trigger{Data: strconv.Itoa(value)})
}

// expect waits until a process's end is committed, and checks the result that the store holds.
func (r *rig) expect(f flow, i, want int) error {
	result, err := r.client.Wait(r.ctx, f.id(i))
	if err != nil {
		return err
	}
	return verify(f.id(i), string(result), want)
}

func verify(what, got string, want int) error {
	if strings.TrimSpace(got) != strconv.Itoa(want) {
		return fmt.Errorf("%s gave %s, not %d", what, got, want)
	}
	return nil
}

// each runs phases one after another, each sharing 0 to n-1 among the clients.
func each(n int, phases ...func(i int) error) error {
	for _, phase := range phases {
		var next atomic.Int64
		var group errgroup.Group
		for range clients {
			group.Go(func() error {
				for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
					if err := phase(i); err != nil {
						next.Store(int64(n))
						return err
					}
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}
