// Package stdlib is SPL's built-in functions and modules, except task.
//
// A module reports a failure as an exception of its own class, whose
// description holds no password. Only the end of the script's time or memory
// cannot be caught. This package has the modules that only compute, and package
// outside has those that act on the world.
package stdlib

import (
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/stdlib/outside"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// maxDepth is how deep JSON and XML may nest.
const maxDepth = 1000

// Modules gives every module.
func Modules() []builtin.Module {
	return append(outside.Modules(),
		mathModule(), textModule(), arrayModule(), timeModule(), secretModule(),
		encodeModule(), jsonModule(), iniModule(), xmlModule(), formatXMLModule())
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
