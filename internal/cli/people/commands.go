// Package people has the commands about people: their tasks, groups and tokens.
package people

import "github.com/bose-workflow/bose/internal/cli/command"

// Commands lists them.
var Commands = []command.Builder{taskCommand, userCommand, groupCommand, tokenCommand}
