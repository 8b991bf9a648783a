package engine

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/bose-workflow/bose/lang"
)

// The exception classes. SqlEx is the sql module's.
const (
	cancelClass  = "CancelEx"
	timeoutClass = "TimeoutEx"
	discardClass = "DiscardEx"
	runClass     = "RunEx"
	httpClass    = "HttpEx"
	processClass = "ProcessEx"
	sqlClass     = "SqlEx"
)

// A flowFunction is one of the engine's built-ins.
type flowFunction struct {
	// usage and help are those of [lang.Builtin].
	usage, help string
	run         func(c call) (lang.Value, error)
	traits      trait
}

type trait uint8

const (
	// waits marks a function that may suspend its caller.
	waits trait = 1 << iota
	// forks marks one that runs text in its caller's scope.
	forks
	// needsNoSubprocess marks one that the initialisers of an upgrade may call.
	needsNoSubprocess
	// storesNoArgument marks one that may be given the values of secrets.
	storesNoArgument
)

func functions() []flowFunction {
	return slices.Concat(subprocessFunctions, cancelFunctions, sleepFunctions, contextFunctions, traceFunctions,
		lockFunctions, commitFunctions, commandFunctions, messageFunctions, processFunctions, taskFunctions, splTaskFunctions())
}

var flowLibrary = sync.OnceValue(func() *lang.Library { return NewLibrary(nil, nil) })

// NewLibrary gives the language's built-ins and the flow functions, with more
// of the caller's own.
func NewLibrary(builtins []lang.Builtin, classes []lang.Class) *lang.Library {
	var own []lang.Builtin
	for _, f := range functions() {
		own = append(own, f.builtin())
	}
	ownClasses := []lang.Class{
		{Name: cancelClass, Unstoppable: true},
		{Name: timeoutClass}, {Name: discardClass}, {Name: runClass}, {Name: httpClass}, {Name: processClass},
	}
	return lang.NewLibrary(append(own, builtins...), append(ownClasses, classes...))
}

func (f flowFunction) builtin() lang.Builtin {
	run := func(lc *lang.Call) (lang.Value, error) {
		t, inProcess := lc.Data().(*turn)
		switch {
		case !inProcess:
			return lang.Value{}, errors.New("it works only inside a process")
		case t.running == nil && f.traits&needsNoSubprocess == 0:
			return lang.Value{}, errors.New("it works only inside a subprocess, and an upgrade initialises globals outside any")
		}
		if limit := t.engine.config.Limits.TurnMemory / 4; t.size > largeTurn+limit {
			return lang.Value{}, fmt.Errorf("the steps, messages and commands of this turn pass the limit of %d bytes, "+
				"a quarter of [limits] turn_memory: look for an endless loop, or call flow_checkpoint() on the way", limit)
		}
		if err := checkEmptyOptions(lc); err != nil {
			return lang.Value{}, err
		}
		if f.traits&waits != 0 && t.running.cancelled {
			return lang.Value{}, t.running.takeCancel()
		}
		return f.run(call{lc, t, t.running})
	}
	return lang.Builtin{Usage: f.usage, Help: f.help, Run: run, SeesScope: f.traits&forks != 0, KeepsSecret: f.keepsSecret}
}
