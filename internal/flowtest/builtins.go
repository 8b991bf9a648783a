package flowtest

import "github.com/bose-workflow/bose/lang"

// Library gives the built-ins that a test may call, for an editor to describe.
func Library() *lang.Library { return library() }
