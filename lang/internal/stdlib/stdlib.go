// Package stdlib is SPL's built-in functions and modules, except task.
//
// A module reports a failure as an exception of its own class, whose
// description holds no password. Only the end of the script's time or memory
// cannot be caught. The sub-packages do the work that needs no script values.
package stdlib

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// maxDepth is how deep JSON and XML may nest.
const maxDepth = 1000

// Modules gives every module.
func Modules() []builtin.Module {
	return []builtin.Module{
		consoleModule(), mathModule(), textModule(), arrayModule(), timeModule(), environModule(), secretModule(),
		encodeModule(), jsonModule(), iniModule(), xmlModule(), formatXMLModule(),
		fileModule(), systemModule(), curlModule(), mailModule(), sqlModule(),
	}
}

// errDamaged is a codec's answer to what no Save could have given.
var errDamaged = errors.New("the stored value is damaged")

type runFunc = func(c *builtin.Call) (value.Value, error)

// throwing turns the errors of run into exceptions of a class.
func throwing(class string, run runFunc) runFunc {
	return func(c *builtin.Call) (value.Value, error) {
		inner := *c
		inner.Machine = limitMarker{c.Machine}
		result, err := run(&inner)
		if err == nil {
			return result, nil
		}
		if limit, ok := errors.AsType[limitError](err); ok {
			return value.Undef, limit.error
		}
		if c.Context.Err() != nil {
			return value.Undef, err
		}
		detailed, _ := errors.AsType[detailedError](err)
		description := err.Error()
		if c.Name != "" {
			description = c.Name + ": " + description
		}
		return value.Undef, c.Throw(class, description, detailed.members...)
	}
}

// A detailedError adds members to the exception that it becomes.
type detailedError struct {
	error
	members []builtin.Member
}

// A limitError is the machine's refusal to allocate, which no script may catch.
type limitError struct{ error }

// A limitMarker is a machine that gives its refusals as limitErrors.
type limitMarker struct{ builtin.Machine }

func (m limitMarker) Alloc(bytes int) error      { return markLimit(m.Machine.Alloc(bytes)) }
func (m limitMarker) AllocText(length int) error { return markLimit(m.Machine.AllocText(length)) }

func markLimit(err error) error {
	if err != nil {
		return limitError{err}
	}
	return nil
}

func tooLong(what string, limit int) error {
	return fmt.Errorf("%s is longer than the limit of %d bytes for one string", what, limit)
}

// isContainer reports whether v is a table with no scalar of its own.
func isContainer(v value.Value) bool { return v.Table() != nil && !v.Scalar().Defined() }

// scalarText is v.Text() for a value that goes to the outside world, where a
// container or function must not pass for "".
func scalarText(what string, v value.Value) (string, error) {
	if isContainer(v) || v.Func() != nil {
		return "", fmt.Errorf("%s must be text or a number, not %s", what, v.Describe())
	}
	return v.Text(), nil
}

// checkText refuses a plain container or a function, which would count as "".
// An object has a text of its own.
func checkText(what string, v value.Value) error {
	if v.Table().Has(value.Object) {
		return nil
	}
	_, err := scalarText(what, v)
	if err != nil && isContainer(v) {
		return fmt.Errorf("%w; use one of its members, array_join or json_dump", err)
	}
	return err
}

// onTexts makes the body of a function whose arguments are all texts or numbers.
func onTexts(run runFunc) runFunc {
	return func(c *builtin.Call) (value.Value, error) {
		for i, arg := range c.Args {
			if arg.Kind() != value.KindTable && arg.Kind() != value.KindFunc {
				continue
			}
			if err := checkText(fmt.Sprintf("argument %d", i+1), arg); err != nil {
				return value.Undef, err
			}
		}
		return run(c)
	}
}

// entries gives the first argument's table, which is nil for undef.
func entries(c *builtin.Call) (*value.Table, error) {
	v := c.Arg(0)
	if lister, ok := v.Native().(builtin.Lister); ok {
		return lister.List(c)
	}
	if v.Defined() && v.Table() == nil {
		return nil, fmt.Errorf("the first argument must be a container, not %s", v.Describe())
	}
	return v.Table(), nil
}

// resolve gives the path at which the host finds a script's file name.
func resolve(host *builtin.Host, name string) string {
	if host.Dir == "" || name == "" || filepath.IsAbs(name) {
		return name
	}
	return host.Dir + string(filepath.Separator) + name // Join would resolve .. without regard to links
}
