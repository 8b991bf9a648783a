package builtin

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/value"
)

// ErrDamaged is a codec's answer to what no Save could have given.
var ErrDamaged = errors.New("the stored value is damaged")

// A RunFunc is the body of a built-in.
type RunFunc = func(c *Call) (value.Value, error)

// Throwing turns the errors of run into exceptions of a class.
func Throwing(class string, run RunFunc) RunFunc {
	return func(c *Call) (value.Value, error) {
		inner := *c
		inner.Machine = limitMarker{c.Machine}
		result, err := run(&inner)
		if err == nil {
			return result, nil
		}
		if limit, ok := errors.AsType[LimitError](err); ok {
			return value.Undef, limit.error
		}
		if c.Context.Err() != nil {
			return value.Undef, err
		}
		detailed, _ := errors.AsType[DetailedError](err)
		description := err.Error()
		if c.Name != "" {
			description = c.Name + ": " + description
		}
		return value.Undef, &Exception{Class: class, Description: description, Members: detailed.Members}
	}
}

// A DetailedError adds members to the exception that it becomes.
type DetailedError struct {
	Err     error
	Members []Member
}

func (e DetailedError) Error() string { return e.Err.Error() }

// A LimitError is the machine's refusal to allocate, which no script may catch.
type LimitError struct{ error }

// A limitMarker is a machine that gives its refusals as limitErrors.
type limitMarker struct{ Machine }

func (m limitMarker) Alloc(bytes int) error { return markLimit(m.Machine.Alloc(bytes)) }

func (m limitMarker) AllocText(length int) error { return markLimit(m.Machine.AllocText(length)) }

func markLimit(err error) error {
	if err != nil {
		return LimitError{err}
	}
	return nil
}

// TooLong is the error for a text past the limit on one string.
func TooLong(what string, limit int) error {
	return fmt.Errorf("%s is longer than the limit of %d bytes for one string", what, limit)
}
