package flowtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/lang"
)

// A stub is a function of the test's machine. A process that calls it runs in
// another machine, so arguments, results and exceptions are copied across.

// A stubFailure ends a test whose stub has failed inside a process.
type stubFailure struct{ cause error }

func (f *stubFailure) Error() string { return f.cause.Error() }

var builtinNames = sync.OnceValue(func() []string { return engine.NewLibrary(nil, nil).Names() })

// stub is bose_stub.
func (t *trial) stub(c *lang.Call) (lang.Value, error) {
	name, function := c.Arg(0).Text(), c.Arg(1)
	if err := t.outsideStubs(); err != nil {
		return undef, err
	}
	switch {
	case !slices.Contains(builtinNames(), name):
		return undef, fmt.Errorf("there is no built-in function %q%s; a script's own functions cannot be stubbed", name, spell.Hint(name, builtinNames()))
	case !function.Defined():
		delete(t.stubs, name)
		return undef, nil
	case function.Kind() != lang.KindFunction:
		return undef, fmt.Errorf("the stub for %s is not a function: write bose_stub(%[1]q, function(...) { return ...; })", name)
	}
	t.stubs[name] = function
	if t.spread.Defined() {
		return undef, nil
	}
	task, err := t.machine.Eval("return function(f, list, named) { return f(@list, %named); };")
	if err != nil {
		return undef, err
	}
	_, err = task.Run(c.Context(), 0)
	t.spread = task.Result()
	return undef, err
}

func (t *trial) outsideStubs() error {
	if len(t.inside) > 0 {
		return errors.New("a stub cannot call it: note what the stub saw in a variable, and act on that in the test")
	}
	return nil
}

// stubInTest finds the stub for a call by the test. Inside its own stub, a name means the real function.
func (t *trial) stubInTest(name string) lang.Func {
	if !t.stubs[name].Defined() || slices.Contains(t.inside, name) {
		return nil
	}
	return func(c *lang.Call) (lang.Value, error) {
		result, err := t.callStub(c.Context(), name, argumentsOf(c))
		if exception, thrown := exceptionOf(err); thrown {
			err = lang.ThrowValue(exception.Exception)
		}
		return result, err
	}
}

// stubInProcess finds the stub for a call by a process.
func (t *trial) stubInProcess(name string) lang.Func {
	if !t.stubs[name].Defined() {
		return nil
	}
	return func(c *lang.Call) (lang.Value, error) {
		t.lent.Lock()
		defer t.lent.Unlock()
		result, thrown, err := t.lendStub(c)
		if err != nil {
			t.abort(&stubFailure{err})
			return undef, err
		}
		return result, thrown
	}
}

// lendStub gives a process a stub's result, or what it throws. err is a fault of the stub.
func (t *trial) lendStub(c *lang.Call) (result lang.Value, thrown, err error) {
	arguments, err := argumentsOf(c).Copy()
	if err != nil {
		return undef, nil, fmt.Errorf("%v: cannot give the stub of %s its arguments: %w", c.Place(), c.Name(), err)
	}
	result, err = t.callStub(c.Context(), c.Name(), arguments)
	exception, throws := exceptionOf(err)
	if throws {
		result = exception.Exception
	} else if err != nil {
		return undef, nil, err
	}
	result, err = result.Copy()
	if err != nil {
		return undef, nil, fmt.Errorf("%v: cannot take what the stub of %s gave: %w", c.Place(), c.Name(), err)
	}
	if throws {
		return undef, rethrow(exception.Class, result), nil
	}
	return result, nil, nil
}

// argumentsOf packs a call's arguments as one value, so that a copy keeps what they share.
func argumentsOf(c *lang.Call) lang.Value {
	list, named := make([]lang.Value, c.NumArgs()), lang.Record()
	for i := range list {
		list[i] = c.Arg(i)
	}
	for name, v := range c.Options() {
		named.Set(name, v)
	}
	return lang.List(lang.List(list...), named)
}

func (t *trial) callStub(ctx context.Context, name string, arguments lang.Value) (lang.Value, error) {
	t.inside = append(t.inside, name)
	defer func() { t.inside = t.inside[:len(t.inside)-1] }()
	task := t.machine.Call(t.spread, t.stubs[name], arguments.Get("0"), arguments.Get("1"))
	stopped, err := task.Run(ctx, 0)
	if err == nil && stopped != lang.Done {
		task.Kill()
		err = fmt.Errorf("the stub of %s cannot wait", name)
	}
	return task.Result(), err
}

func exceptionOf(err error) (*lang.Error, bool) {
	failure, ok := errors.AsType[*lang.Error](err)
	return failure, ok && failure.Exception.Defined()
}

// rethrow makes an instance of the process's own class of that name, which is what its catch looks for.
func rethrow(class string, exception lang.Value) error {
	if class == "" {
		return lang.ThrowValue(exception)
	}
	var members []lang.Field
	for name, v := range exception.All() {
		members = append(members, lang.Field{Name: name, Value: v})
	}
	return lang.Throw(class, exception.Get("description").Text(), members...)
}
