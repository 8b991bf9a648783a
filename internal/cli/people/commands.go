// Package people has the commands about people: their tasks and their tokens.
package people

import "github.com/bose-workflow/bose/internal/cli/command"

// Commands lists them.
var Commands = []command.Builder{taskCommand, tokenCommand}
