// Package connect has the connectors, which queue triggers and wait for results, and the webhooks, which queue them for providers.
package connect

import "github.com/bose-workflow/bose/internal/cli/command"

// Commands lists them.
var Commands = []command.Builder{startCommand, continueCommand, requestCommand, sendCommand, waitCommand, webhookCommand}
