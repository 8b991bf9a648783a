// Package stdlib is SPL's built-in functions and modules, except task.
//
// A module reports a failure as an exception of its own class, whose
// description holds no password. Only the end of the script's time or memory
// cannot be caught. This package has the modules that only compute, and package
// outside has those that act on the world.
package stdlib

import (
	"fmt"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/stdlib/outside"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// maxDepth is how deep JSON and XML may nest.
const maxDepth = 1000

// unlimited stands in for Alloc where no machine counts the memory.
func unlimited(int) error { return nil }

// Modules gives every module.
func Modules() []builtin.Module {
	return append(outside.Modules(),
		mathModule, textModule, arrayModule, timeModule, secretModule, assertModule,
		encodeModule, digestModule, jsonModule, csvModule, iniModule, xmlModule, formatXMLModule)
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

// requiredText refuses undef and null too, where taking them for "" would give a result that looks right.
func requiredText(what string, v value.Value) (string, error) {
	if !v.Defined() {
		return "", fmt.Errorf("%s must be text or a number, not %s", what, v.Describe())
	}
	return builtin.ScalarText(what, v)
}

// oneOf gives an option that must be one of some words, or "" if it is left out.
func oneOf(c *builtin.Call, option string, words ...string) (string, error) {
	given := c.Option(option)
	if given.Defined() && !slices.Contains(words, given.Text()) {
		return "", fmt.Errorf("%s: takes one of %q, and not %.40q", option, words, given.Text())
	}
	return given.Text(), nil
}
