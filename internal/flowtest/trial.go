package flowtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
	"github.com/bose-workflow/bose/internal/runner"
	"github.com/bose-workflow/bose/lang"
)

// storeConnection is the name by which a test's sql_connect reaches its store.
const storeConnection = "bose_store"

// shownIncidents is how many incidents a failure lists.
const shownIncidents = 5

// A trial is one test while it runs.
type trial struct {
	*suite
	world   world
	machine *lang.Machine
	// abort fails the test from another goroutine.
	abort context.CancelCauseFunc

	// stubs maps the names of built-ins to functions of machine. It is written
	// only while no dispatcher runs.
	stubs map[string]lang.Value
	// spread calls a function with a list of arguments and a table of named ones.
	spread lang.Value
	// lent lets one process at a time use machine, whose test then waits in a built-in.
	lent sync.Mutex
	// inside names the stubs in progress, innermost last.
	inside []string
}

func (s *suite) runTest(ctx context.Context, file string, program *lang.Program, name string) Result {
	began := time.Now()
	result := Result{File: file, Name: name, Notes: []string{}}
	t := &trial{suite: s, stubs: map[string]lang.Value{}}
	t.world.engine.Stub = t.stubInProcess

	f, err := s.folderOf(file)
	if err == nil {
		err = t.world.open(ctx, s.Settings, f, time.Date(2000, time.January, 1, 0, 0, 0, 0, s.calendars.Zone()))
	}
	if err != nil {
		result.Message = fmt.Sprint("cannot make the test's store: ", err)
	} else if err := t.run(ctx, program, name); err != nil {
		result.Message, result.Notes = describe(err)
		result.Notes = slices.Concat(result.Notes, []string{"the clock showed " + t.calendars.Format(t.world.now())}, t.failedTriggers(ctx), f.broken)
	} else {
		result.Passed, result.Notes = true, t.failedTriggers(ctx)
	}
	if s.withheld && len(result.Notes) > 0 {
		result.Notes = append(result.Notes, "a test gets no [sql.NAME], [mail] or [secrets] of env/db.ini: stub what needs them, or pass --live")
	}
	if err := t.world.close(); err != nil {
		s.Warn(fmt.Sprint("cannot remove a test's store: ", err))
	}
	result.Output, result.Seconds = t.world.output.String(), time.Since(began).Round(time.Millisecond).Seconds()
	return result
}

func (t *trial) run(ctx context.Context, program *lang.Program, name string) error {
	ctx, stop := context.WithTimeoutCause(ctx, t.Timeout,
		fmt.Errorf("the test still runs after %v of real time: look for an endless loop, or raise --timeout", t.Timeout))
	defer stop()
	ctx, t.abort = context.WithCancelCause(ctx)
	defer t.abort(nil)

	t.machine = lang.NewMachine(program, 0, t.machineConfig())
	defer t.machine.Close()
	// Two tasks, so that an exit at the top level cannot pass a test that never ran.
	if err := finish(ctx, t.machine.Start("")); err != nil {
		return err
	}
	return finish(ctx, t.machine.Call(t.machine.Global(name)))
}

func finish(ctx context.Context, task *lang.Task) error {
	stopped, err := task.Run(ctx, 0)
	if failure, ok := errors.AsType[*stubFailure](context.Cause(ctx)); ok {
		return failure.cause
	}
	if err == nil && stopped != lang.Done {
		return errors.New("a test cannot wait: move the clock with bose_clock")
	}
	return err
}

func (t *trial) machineConfig() lang.Config {
	w := &t.world
	config := engine.New(w.settings, t.calendars, w.engine).MachineConfig()
	config.Env = append(runner.Environment(w.settings, ""), config.Env...)
	config.Databases = maps.Clone(config.Databases)
	config.Databases[storeConnection] = lang.Database{Driver: w.settings.DB.Driver, Source: w.settings.DB.Path}
	config.Stdout, config.Stderr, config.Now = &w.output, &w.output, w.now
	config.Data, config.Override = t, t.stubInTest
	config.Held = func(visit func(lang.Value)) {
		for _, stub := range t.stubs {
			visit(stub)
		}
	}
	return config
}

// describe gives a failure's message, and the calls that led there.
func describe(err error) (message string, calls []string) {
	calls = []string{}
	if failure, ok := errors.AsType[*lang.Error](err); ok {
		outer := false
		for _, place := range failure.Stack {
			if outer && place.File != "eval" {
				calls = append(calls, fmt.Sprintf("called from %v", place))
			}
			outer = outer || place.File == failure.Place.File && place.Line == failure.Place.Line
		}
	}
	return err.Error(), calls
}

// failedTriggers tells of those that the test leaves behind. They are the likeliest cause
// of a failure, and after a pass they show a fault that no assertion looked for.
func (t *trial) failedTriggers(ctx context.Context) []string {
	notes := []string{}
	o, err := ops.Open(ctx, t.world.settings, ops.Options{Now: t.world.now})
	if err != nil {
		return notes
	}
	defer o.Close()
	status, _ := upkeep.StatusOf(ctx, o, shownIncidents) // the verdict is reported anyway
	for _, incident := range status.Incidents {
		notes = append(notes, fmt.Sprintf("%q has an incident: %s", incident.Process, strings.TrimSpace(incident.Cause)))
	}
	for _, failed := range status.Failed {
		notes = append(notes, fmt.Sprintf("a %s for %q failed: %s", failed.Kind, failed.Process, strings.TrimSpace(failed.Cause)))
	}
	return notes
}
