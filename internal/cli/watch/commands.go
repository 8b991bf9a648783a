// Package watch has the commands that show what happens, and change nothing.
package watch

import "github.com/bose-workflow/bose/internal/cli/command"

// Commands lists them.
var Commands = []command.Builder{psCommand, showCommand, getCommand, logCommand, traceCommand, statusCommand, incidentsCommand, linesCommand, locksCommand}
