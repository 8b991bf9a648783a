// Package dispatcher runs BOSE's daemon inside a Go program.
//
// Any number of dispatchers may serve one store. Each trigger is applied by one of
// them, once, and a dispatcher may be killed at any moment. Scripts that call
// flow_call or flow_call_with_return need the bose program, in the installation's
// bin folder or on the PATH.
package dispatcher

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/ops/alerts"
)

// Options are a dispatcher's settings. A zero member leaves the choice to the
// environment and to env/db.ini, as it is for the bose command.
type Options struct {
	Home string // the installation's folder, as BOSE_HOME
	DB   string // the store, as BOSE_DB: sqlite:PATH, postgres://... or mysql://...

	Lease   time.Duration // how long this dispatcher's processes wait for another if it dies
	Workers int           // how many turns begin at once
	Poll    time.Duration // how often the queue is read when nobody rings

	// UntilIdle makes Run return once nothing is due or running.
	UntilIdle bool
	// Output gets what scripts write, once it is committed. Their logs keep it too.
	Output io.Writer
	// Log gets the dispatcher's own news, such as incidents and outages.
	Log *slog.Logger
	// Now replaces the clock by which triggers fall due, for tests. It must be safe for concurrent use.
	Now func() time.Time
	// Ready is called when Run has joined the store.
	Ready func()
}

// A Dispatcher resumes the processes of one store.
type Dispatcher struct {
	settings *config.Config
	options  dispatch.Options
}

// New reads and checks the settings. It does not connect to the store.
func New(o Options) (*Dispatcher, error) {
	settings, err := config.Load(config.Overrides{Home: o.Home, DB: o.DB})
	if err != nil {
		return nil, err
	}
	d := &settings.Dispatcher
	d.Lease, d.Workers, d.Poll = cmp.Or(o.Lease, d.Lease), cmp.Or(o.Workers, d.Workers), cmp.Or(o.Poll, d.Poll)
	if d.Lease < config.MinLease || d.Workers < 1 || d.Poll < config.MinPoll {
		return nil, fmt.Errorf("Lease %v, Workers %d and Poll %v must be at least %v, 1 and %v", d.Lease, d.Workers, d.Poll, config.MinLease, config.MinPoll) //nolint:staticcheck // it starts with a field's name
	}
	return &Dispatcher{settings, dispatch.Options{
		UntilIdle: o.UntilIdle, Output: o.Output, Log: o.Log, Now: o.Now, Ready: o.Ready, Watch: new(alerts.Watcher).Watch,
	}}, nil
}

// Run serves the store until ctx ends. It then finishes its turns, for ten seconds
// at most, gives up its claims and returns nil. It returns an error if the store
// cannot be opened; a database that goes away later is waited for.
func (d *Dispatcher) Run(ctx context.Context) error { return dispatch.Run(ctx, d.settings, d.options) }
