// Package setup has the commands that make and look after a store.
package setup

import "github.com/bose-workflow/bose/internal/cli/command"

// Commands lists them.
var Commands = []command.Builder{initCommand, backupCommand, copyCommand, purgeCommand, benchCommand}
