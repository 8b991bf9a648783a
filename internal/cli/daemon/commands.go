// Package daemon has the commands that run until they are stopped, and the alerts that those send.
package daemon

import "github.com/bose-workflow/bose/internal/cli/command"

// Commands lists them.
var Commands = []command.Builder{dispatcherCommand, serveCommand, alertCommand, wrapCommand}
