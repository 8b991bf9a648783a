// Package times has the commands about calendars, times and schedules.
package times

import "github.com/bose-workflow/bose/internal/cli/command"

// Commands lists them.
var Commands = []command.Builder{calendarCommand, whenCommand, scheduleCommand}
