package stdlib

import (
	"cmp"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// An AssertionError is the message of an assert that failed.
type AssertionError string

func (e AssertionError) Error() string { return string(e) }

var assertModule = builtin.Module{Funcs: []builtin.Func{
	{Usage: "assert(condition, message?)", Help: "Fails with a runtime error unless the condition is true.", Run: assert},
}}

// assert throws no exception, so that no catch can hide its failure.
func assert(c *builtin.Call) (value.Value, error) {
	if c.Arg(0).Truth() {
		return value.Undef, nil
	}
	return value.Undef, AssertionError(cmp.Or(c.Arg(1).Text(), "the condition is false"))
}
