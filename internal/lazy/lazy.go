// Package lazy compiles a regular expression when it is first used. Every command is the one program, so
// each start from a shell would otherwise pay for the expressions of all the others.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp is [regexp.MustCompile] for a package's variable.
func Regexp(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}
