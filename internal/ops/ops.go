// Package ops is all that a connector or an operator can see and do.
//
// The command line, the Go client and the web console are thin faces over it.
// The JSON of its results is public, and may only grow. A call that is refused
// returns an *Error and has changed nothing; any other error is the store's or
// the context's. Each repair notes in the process's log who made it. The
// package checks no rights, and runs no workflow: that is the dispatcher's job.
package ops

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/lang"
)

// Options are the choices of one user of an installation.
type Options struct {
	Now func() time.Time // stands in for the database's clock
}

// Ops is an open installation. It is safe for concurrent use.
type Ops struct {
	settings *config.Config
	store    *store.Store
	// Most connector calls need neither of these, and should not pay for them.
	calendars func() (*calendar.Set, error)
	engine    func() *engine.Engine
	gallery   *gallery
	// withholds says that it shows none of a process's data; see For.
	withholds bool
}

// Open connects to the store that the settings name.
func Open(ctx context.Context, settings *config.Config, options Options) (*Ops, error) {
	s, err := store.Open(ctx, settings, store.Options{Now: options.Now})
	if err != nil {
		return nil, err
	}
	return &Ops{
		settings: settings,
		store:    s,
		gallery:  &gallery{},
		calendars: sync.OnceValues(func() (*calendar.Set, error) {
			return calendar.Open(calendar.Settings{Zone: settings.Time.Zone, Default: settings.Time.Calendar, Dir: settings.CalendarDir()})
		}),
		engine: sync.OnceValue(func() *engine.Engine { return engine.New(settings, nil, engine.Options{}) }),
	}, nil
}

// Init makes the store that the settings name, or brings it up to date.
func Init(ctx context.Context, settings *config.Config) error { return store.Init(ctx, settings) }

// Close ends the connections to the store.
func (o *Ops) Close() error { return o.store.Close() }

// Settings gives the installation's settings, which the caller may not change.
func (o *Ops) Settings() *config.Config { return o.settings }

// A view is one look at the installation, whose times are in the configured zone.
type view struct {
	*Ops
	zone   *time.Location
	engine *engine.Engine
	loaded map[scriptVersion]*lang.Program
}

type scriptVersion struct {
	script  string
	version int
}

// look starts a view. It includes the rows that applications have inserted so far.
func (o *Ops) look(ctx context.Context) (*view, error) {
	calendars, err := o.calendars()
	if err != nil {
		return nil, err
	}
	if err := o.store.Admit(ctx); err != nil {
		return nil, err
	}
	return &view{
		Ops:    o,
		zone:   calendars.Zone(),
		engine: engine.New(o.settings, calendars, engine.Options{}),
		loaded: map[scriptVersion]*lang.Program{},
	}, nil
}

// local moves a time to the zone, unless its year there is more than JSON can carry.
func (v *view) local(t time.Time) time.Time {
	if inZone := t.In(v.zone); !t.IsZero() && inZone.Year() <= 9999 {
		return inZone
	}
	return t.UTC()
}

// programs loads each version of a script once.
func (v *view) programs(ctx context.Context) engine.Programs {
	return func(script string, version int) (*lang.Program, error) {
		if program := v.loaded[scriptVersion{script, version}]; program != nil {
			return program, nil
		}
		bytecode, err := v.store.Bytecode(ctx, script, version)
		if err != nil {
			return nil, err
		}
		program, err := v.engine.Load(bytecode, func() ([]model.SourceFile, error) { return v.store.Sources(ctx, script, version) })
		if err != nil {
			return nil, fmt.Errorf("version %d of %s cannot be loaded: %w", version, script, err)
		}
		v.loaded[scriptVersion{script, version}] = program
		return program, nil
	}
}

// Progress is told how many of the total items a long job has done.
type Progress func(done, total int)

func (p Progress) report(done, total int) {
	if p != nil {
		p(done, total)
	}
}

// mapped converts a list, into one that JSON shows as [] when it is empty.
func mapped[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
