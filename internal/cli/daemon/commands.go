// Package daemon has the commands that run until they are stopped.
package daemon

import "github.com/bose-workflow/bose/internal/cli/command"

// Commands lists them.
var Commands = []command.Builder{dispatcherCommand, serveCommand, wrapCommand}
