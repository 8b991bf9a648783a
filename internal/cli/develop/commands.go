// Package develop has the commands that compile, format and run scripts.
package develop

import "github.com/bose-workflow/bose/internal/cli/command"

// Commands lists them.
var Commands = []command.Builder{compileCommand, fmtCommand, exploreCommand, runCommand, execCommand, scriptsCommand}
