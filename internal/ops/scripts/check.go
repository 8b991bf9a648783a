package scripts

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/lang"
)

// A Checker compiles workflows, and refuses what is sure to fail in them. To the
// language's own checks it adds those of literal times, calendars and scripts.
type Checker struct {
	Settings *config.Config
	// Encoding is that of files with no #encoding line; "" is UTF-8.
	Encoding string
	// Now is when literal times are read; zero is the present.
	Now time.Time
	// Scripts lists the scripts that a flow may start, besides the files beside it. It may be nil.
	Scripts func() []string
}

// Registered gives the [Checker.Scripts] of a store. It lists none if the store is away, which only costs a warning.
func Registered(ctx context.Context, o *ops.Ops) func() []string {
	return sync.OnceValue(func() []string {
		names, _ := registry.Names(ctx, o.Store)
		return names
	})
}

// Compile compiles a workflow, and needs no store. The path gives the script its
// name, and is where load looks first.
func (c Checker) Compile(path string, text []byte) (*Script, error) {
	script, err := c.compiler().Compile(c.Source(path, text))
	if err != nil {
		return nil, ops.Refuse(ops.Invalid, "%v", err)
	}
	return script, nil
}

// Options gives the options with which [Checker.Compile] compiles the file at path.
func (c Checker) Options(path string) lang.Options {
	return c.compiler().CompileOptions(c.Source(path, nil))
}

func (c Checker) compiler() *engine.Engine { return engine.New(c.Settings, nil, engine.Options{}) }

// Source gives the file at path as the engine compiles it, with the checks turned on.
func (c Checker) Source(path string, text []byte) engine.Source {
	calendars := sync.OnceValues(func() (*calendar.Set, error) {
		return calendar.Open(calendar.Settings{Zone: c.Settings.Time.Zone, Default: c.Settings.Time.Calendar, Dir: c.Settings.CalendarDir()})
	})
	scripts := sync.OnceValue(func() []string { return c.scriptsFor(path) })
	return engine.Source{Path: path, Text: text, Encoding: c.Encoding, CheckCall: func(call *lang.CallSite) {
		if strings.HasPrefix(call.Function, "flow_") {
			checkTimes(call, calendars, cmp.Or(c.Now, time.Now()))
			checkScript(call, scripts)
		}
	}}
}

// timeArguments are the names that the flow functions give to arguments which are times.
var timeArguments = []string{"time", "until", "from"}

func checkTimes(call *lang.CallSite, open func() (*calendar.Set, error), now time.Time) {
	name, named := call.Text("calendar")
	for _, argument := range append(timeArguments, "calendar") {
		text, isLiteral := call.Text(argument)
		if !isLiteral {
			continue
		}
		calendars, err := open()
		if err != nil {
			call.Warn(argument, "this cannot be checked: "+err.Error())
			return
		}
		_, unusable := calendars.Calendar(name)
		if argument == "calendar" {
			if unusable != nil {
				call.Warn(argument, unusable.Error())
			}
			continue
		}
		isKnown := unusable == nil && (named || !call.MayHave("calendar"))
		anyTime := readAtAnyTime(calendars, text, now)
		_, here := calendars.When(text, now, name)
		switch {
		case isKnown && here == nil:
		case anyTime != nil:
			call.Refuse(argument, anyTime.Error())
		case isKnown:
			call.Warn(argument, "as of today, "+here.Error())
		}
	}
}

// readAtAnyTime reads a time under the standard calendar. Whether that succeeds can depend on
// the day, as for "Feb 29" or a snippet, so it fails only if it does on days of every kind.
func readAtAnyTime(calendars *calendar.Set, text string, now time.Time) error {
	_, first := calendars.When(text, now, "standard")
	if first == nil {
		return nil
	}
	// From a leap year's first midnight, the steps meet each month, weekday and part of the day.
	const step, steps = 11*24*time.Hour + 5*time.Hour, 66
	day := time.Date(2028, time.January, 1, 0, 0, 0, 0, calendars.Zone())
	for range steps {
		if _, err := calendars.When(text, day, "standard"); err == nil {
			return nil
		}
		day = day.Add(step)
	}
	return first
}

func checkScript(call *lang.CallSite, scripts func() []string) {
	name, isLiteral := call.Text("script")
	if !isLiteral {
		return
	}
	name = filepath.Base(name)
	if known := scripts(); !slices.Contains(known, name) && !slices.Contains(known, name+suffix) {
		call.Warn("script", fmt.Sprintf("there is no script %q%s: compile it before this one runs", name, spell.Hint(name, known)))
	}
}

// scriptsFor lists the scripts that the one at path may start.
func (c Checker) scriptsFor(path string) []string {
	names := []string{filepath.Base(path)}
	beside, _ := os.ReadDir(filepath.Dir(path)) // the text may have come from no file
	for _, entry := range beside {
		if hasSuffix(entry.Name(), suffix) && !hasSuffix(entry.Name(), testSuffix) {
			names = append(names, entry.Name())
		}
	}
	if c.Scripts != nil {
		names = append(names, c.Scripts()...)
	}
	return names
}
