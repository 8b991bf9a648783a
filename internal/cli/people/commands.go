// Package people has the commands about people: their tasks, groups and tokens, and the log of what they did.
package people

import "github.com/bose-workflow/bose/internal/cli/command"

// Commands lists them.
var Commands = []command.Builder{taskCommand, userCommand, groupCommand, tokenCommand, auditCommand, purgeAuditCommand}
