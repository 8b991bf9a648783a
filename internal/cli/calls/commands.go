// Package calls has the commands for call queues, and the worker that does their jobs.
package calls

import "github.com/bose-workflow/bose/internal/cli/command"

// Commands lists them.
var Commands = []command.Builder{queueCommand, workerCommand}
