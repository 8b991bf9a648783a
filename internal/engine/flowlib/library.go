// Package flowlib holds the flow_* functions. Each file has one family of them: their
// descriptions, their bodies, and the rules by which their waits end. A function sees
// its process only as a [scheduler.Process].
package flowlib

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/lang"
)

// A family is some functions, with the kinds of wait that they begin.
type family struct {
	functions []function
	waits     scheduler.Rules
}

var families = sync.OnceValue(func() []family {
	return []family{
		subprocessFamily, sleepFamily, contextFamily, traceFamily, lockFamily, commitFamily,
		commandFamily, messageFamily, processFamily, taskFamily, tagFamily, splTaskFamily(),
	}
})

// A function is one of the engine's built-ins.
type function struct {
	// usage and help are those of [lang.Builtin].
	usage, help string
	run         func(c call) (lang.Value, error)
	traits      trait
}

type trait uint8

const (
	// waits marks a function that may suspend its caller. Its usage has the option label:.
	waits trait = 1 << iota
	// forks marks one that runs text in its caller's scope.
	forks
	// needsNoSubprocess marks one that the initialisers of an upgrade may call.
	needsNoSubprocess
	// storesNoArgument marks one that may be given the values of secrets.
	storesNoArgument
)

// Rules gives the rules of every kind of wait.
var Rules = sync.OnceValue(func() scheduler.Rules {
	rules := scheduler.Rules{}
	for _, family := range families() {
		maps.Copy(rules, family.waits)
	}
	return rules
})

// New gives the language's built-ins and the flow functions, with more
// of the caller's own.
func New(builtins []lang.Builtin, classes []lang.Class) *lang.Library {
	var own []lang.Builtin
	for _, family := range families() {
		for _, f := range family.functions {
			own = append(own, f.builtin())
		}
	}
	ownClasses := []lang.Class{
		{Name: scheduler.CancelEx, Unstoppable: true},
		{Name: scheduler.TimeoutEx}, {Name: scheduler.DiscardEx}, {Name: scheduler.RunEx}, {Name: scheduler.HTTPEx}, {Name: scheduler.ProcessEx},
		{Name: scheduler.JobEx},
	}
	return lang.NewLibrary(append(own, builtins...), append(ownClasses, classes...))
}

func (f function) builtin() lang.Builtin {
	run := func(lc *lang.Call) (lang.Value, error) {
		p, inProcess := lc.Data().(*scheduler.Process)
		if !inProcess {
			return undef, errors.New("it works only inside a process")
		}
		self := p.Subprocesses.Running()
		if self == nil && f.traits&needsNoSubprocess == 0 {
			return undef, errors.New("it works only inside a subprocess, and an upgrade initialises globals outside any")
		}
		if limit := p.Limits.TurnMemory / 4; p.Out.Size > draft.Large+limit {
			return undef, fmt.Errorf("the steps, messages and commands of this turn pass the limit of %d bytes, "+
				"a quarter of [limits] turn_memory: look for an endless loop, or call flow_checkpoint() on the way", limit)
		}
		if err := checkEmptyOptions(lc); err != nil {
			return undef, err
		}
		if f.traits&waits != 0 && self.CancelPending {
			return undef, scheduler.TakeCancel(self)
		}
		c := call{lc, &reader{}, p, self}
		result, err := f.run(c)
		return result, cmp.Or(err, c.err) // in case it has not looked
	}
	return lang.Builtin{Usage: f.usage, Help: f.help, Run: run, SeesScope: f.traits&forks != 0, KeepsSecret: f.keepsSecret}
}

// withoutOption says what leaving an option out means. For these options an empty value
// is refused, because data that is missing must not choose that meaning by accident.
var withoutOption = map[string]string{
	"group":        "to give the task to no group",
	"not_by":       "to rule nobody out",
	"remind":       "for no reminder",
	"assignee":     "to let anybody answer",
	"choices":      "to offer none",
	"fields":       "to ask for none",
	"id":           "to have one generated",
	"key":          "to have one generated",
	"until":        "to wait without a deadline",
	"from":         "to count from now",
	"calendar":     "to use the default one",
	"messages":     "to wait for none",
	"subprocesses": "to wait for none",
	"limit":        "for the default",
	"slots":        "for a single holder",
	"queue":        "for a call with no limits",
	"queue_key":    "to share one turn with the calls that have no key",
	"priority":     "for the priority 0",
	"method":       "for the default",
	"timeout":      "for the default",
	"retries":      "to try only once",
	"backoff":      "for the default",
	"max_backoff":  "for the default",
}

// checkEmptyOptions refuses an option that is given with no value.
func checkEmptyOptions(c *lang.Call) error {
	for name, v := range c.Options() {
		meaning, matters := withoutOption[name]
		if matters && (!v.Defined() || v.Kind() == lang.KindText && strings.TrimSpace(v.Text()) == "") {
			return fmt.Errorf("%s: is empty: give it a value, or leave it out %s", name, meaning)
		}
	}
	return nil
}
