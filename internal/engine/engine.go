// Package engine runs one turn: a snapshot and due triggers go in, and an
// outcome comes out. It decides how far a turn goes and undoes a step that fails.
// The packages below it hold the saved state, the scheduler and the flow_* functions.
//
// It has no SQL, and takes the time of day from its host. Apart from what a
// script does at once through sql, curl, system, mail and files, nothing in an
// outcome has happened until the caller commits it. A trigger that fails leaves
// nothing in the outcome but its incident, and never makes the outside effects
// of another trigger happen again.
package engine

import (
	"cmp"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine/flowlib"
	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/memory"
	"github.com/bose-workflow/bose/lang"
)

// Host is what a turn needs of the program that runs it.
type Host interface {
	Now() time.Time
	// Program gives a version of a script, made by [Engine.Load] or cached. A
	// [StoreError] abandons the turn; any other error is the trigger's incident.
	Program(script string, version int) (*lang.Program, error)
	// Pause is called whenever a script has run a million instructions without
	// waiting. The host may hold the turn up there.
	Pause()
	// WaitsForMemory is called as the turn begins and ends a wait for memory that others hold.
	WaitsForMemory(waiting bool)
	scheduler.Store
}

// Programs finds a version of a script, as [Host] does.
type Programs func(script string, version int) (*lang.Program, error)

// StoreError says that the host could not reach the store. That is never the
// fault of a process.
type StoreError struct{ Err error }

func (e *StoreError) Error() string { return e.Err.Error() }
func (e *StoreError) Unwrap() error { return e.Err }

// Options adapt an engine to the program around it. The zero value is ready to use.
type Options struct {
	// Env holds NAME=value items that scripts and system() see as well.
	Env []string
	// Dir is where scripts' relative paths start; "" is the working directory.
	Dir string
	// Library comes from [NewLibrary]. Nil holds the flow functions alone.
	Library *lang.Library
	// Stub is asked before each call of a built-in, and may give a function to
	// run in its place.
	Stub func(name string) lang.Func
	// NoEffects fails every built-in that would act on the outside world.
	NoEffects bool
	// Unhurried lets no turn end early because it has taken long, so that its outcome does not depend on the host's speed.
	Unhurried bool
	// PartsFrom is the size from which a snapshot is kept in parts. 0 means 32 KiB, which is about where that begins to pay.
	PartsFrom int
	// BeforeCall and Coverage are those of [lang.Config].
	BeforeCall func(*lang.Call)
	Coverage   *lang.Coverage
	// AfterTurn is shown the process as a turn leaves it, with the error of the step that was undone, if
	// one was. The outcome is complete and the process is about to be dropped, so it may change the state.
	AfterTurn func(p *scheduler.Process, failure error)
}

// NewLibrary gives the language's built-ins and the flow functions, with more
// of the caller's own.
func NewLibrary(builtins []lang.Builtin, classes []lang.Class) *lang.Library {
	return flowlib.New(builtins, classes)
}

var flowLibrary = sync.OnceValue(func() *lang.Library { return NewLibrary(nil, nil) })

// Engine runs turns, on any number of goroutines. They share one memory budget.
type Engine struct {
	config    *config.Config
	calendars *calendar.Set
	library   *lang.Library
	machine   lang.Config // what all machines have in common
	budget    *memory.Budget
	partsFrom int
	unhurried bool
	afterTurn func(*scheduler.Process, error)
}

// New makes an engine. calendars may be nil if it is only to compile and load.
func New(cfg *config.Config, calendars *calendar.Set, opts Options) *Engine {
	limits, mail := cfg.Limits, cfg.Mail
	machine := lang.Config{
		Env: opts.Env, Dir: opts.Dir, Override: opts.Stub, BeforeCall: opts.BeforeCall, Coverage: opts.Coverage, SecretDir: cfg.Secrets.Dir,
		Databases: make(map[string]lang.Database, len(cfg.SQL)),
		Mail: lang.Mail{
			From: mail.From, Sendmail: mail.Sendmail, Host: mail.Host, Port: mail.Port,
			User: mail.User, Password: mail.Password, TLS: mail.TLS, CA: mail.CA,
		},
		Limits: lang.Limits{Text: limits.String, Memory: limits.TurnMemory, Depth: limits.Depth, Snapshot: limits.Snapshot},
	}
	if opts.NoEffects {
		machine.BeforeEffect = func() error { return errDryRun }
	}
	if calendars != nil {
		machine.Location = calendars.Zone()
	}
	for name, db := range cfg.SQL {
		source := db.Path
		if db.Driver != config.SQLite {
			source = db.URL()
		}
		machine.Databases[name] = lang.Database{Driver: db.Driver, Source: source}
	}
	return &Engine{
		config: cfg, calendars: calendars, library: cmp.Or(opts.Library, flowLibrary()), machine: machine, budget: newBudget(cfg), afterTurn: opts.AfterTurn,
		unhurried: opts.Unhurried, partsFrom: cmp.Or(opts.PartsFrom, 32<<10),
	}
}

// MachineConfig gives the settings, limits and connections that processes get,
// for a program that runs outside any process.
func (e *Engine) MachineConfig() lang.Config { return e.machine }
