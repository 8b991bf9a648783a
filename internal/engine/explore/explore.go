// Package explore tries every way that one process can go, on the real engine and in memory.
//
// It searches breadth first, so the path to a finding is a shortest one. A step is one event from
// outside, and the turn that it causes. States that would behave alike are visited once.
// Nothing acts on the outside world: each call gets the plan's replies in turn, and a failure.
package explore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// ProcessID is the id of the process that is explored.
const ProcessID = "explored"

// A Subject is a flow, and its surroundings.
type Subject struct {
	Source    engine.Source
	Settings  *config.Config
	Calendars *calendar.Set
	// Engine gives the folder, the environment and a test's stubs.
	Engine engine.Options
	Start  time.Time // what the clock shows at first
}

// A History is what an invariant sees of a state.
type History struct {
	Calls  []Call
	Status model.Status
	Result string // JSON, once it is done
}

// A Call is one that the process has made to the outside.
type Call struct {
	Function, Subprocess string
	Args, Options        string // JSON: an array and an object
	Failed               bool

	place lang.Place
}

// A Report is what a search has found. Its JSON is public.
type Report struct {
	Complete bool `json:"complete"`
	// Cut says why the search is not complete.
	Cut       string    `json:"cut,omitempty"`
	States    int       `json:"states"`
	Findings  []Finding `json:"findings"`
	Unreached []Line    `json:"unreached"`
	Notes     []string  `json:"notes"`
}

// A Line is one of a script or of a file that it loads.
type Line struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// A Kind says what sort of fault a finding is.
type Kind string

// The kinds.
const (
	RuntimeError Kind = "error"
	Assertion    Kind = "assertion"
	Exception    Kind = "exception"
	Deadlock     Kind = "deadlock"
	Invariant    Kind = "invariant"
)

// A Finding is a fault, with a shortest path to it.
type Finding struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
	Line
	Path  []string `json:"path"`
	Steps []Step   `json:"-"` // the path as data, for [Replay]
}

// String gives the place and the message, and under them the path.
func (f Finding) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s:%d: %s", f.File, f.Line.Line, f.Message)
	for i, step := range f.Path {
		fmt.Fprintf(&text, "\n  %d. %s", i+1, step)
	}
	return text.String()
}

// Run explores a flow. A search that reaches a bound of the plan is no error, and is not Complete.
func Run(ctx context.Context, subject Subject, plan Plan) (Report, error) {
	w, err := newWorld(subject, plan)
	if err != nil {
		return Report{}, err
	}
	return w.explore(ctx)
}

// replayStates keeps a saved test quick, even on a flow that has no last state.
const replayStates = 10_000

// Replay follows a path that was found under plan, and gives the finding that it leads to, or nil. If the flow has
// changed so that the path no longer fits, it looks on all other paths for a finding with such a message.
func Replay(ctx context.Context, subject Subject, plan Plan, steps []Step, message string) (*Finding, error) {
	plan.allow(steps)
	plan.MaxStates = replayStates
	w, err := newWorld(subject, plan)
	if err != nil {
		return nil, err
	}
	found, settled, err := w.follow(ctx, steps)
	if settled || err != nil {
		return found, err
	}
	report, err := w.explore(ctx)
	same := find(report.Findings, func(f *Finding) bool { return f.Message == message })
	return cmp.Or(same, find(report.Findings, func(f *Finding) bool { return gist(f.Message) == gist(message) })), err
}

// gist leaves out of a message what depends on the path: times and other numbers, and who is caught in a deadlock.
func gist(message string) string {
	if strings.HasPrefix(message, deadlockPrefix) {
		return deadlockPrefix
	}
	return strings.Join(strings.FieldsFunc(message, unicode.IsDigit), "")
}

func addOnce[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
