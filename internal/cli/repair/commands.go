// Package repair has the commands with which an operator steps in.
package repair

import "github.com/bose-workflow/bose/internal/cli/command"

// Commands lists them.
var Commands = []command.Builder{
	retryCommand, discardCommand, cancelCommand, upgradeCommand, unlockCommand, pauseCommand, resumeCommand, moveCommand, setCommand, previewCommand,
}
