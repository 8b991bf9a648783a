package chaos

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/bose-workflow/bose/e2e/chaos/check"
)

// interrupt is an operator who pauses the caller's process for a while, and sees how far it had come.
func (c *caller) interrupt(random *rand.Rand) {
	// A cancel would drop a start that the pause holds, and the checker expects every start to apply.
	statuses := "'pending', 'sleeping', 'done', 'cancelled'"
	if c.flow == "race" {
		statuses = "'sleeping', 'done', 'cancelled'"
	}
	for !c.is(statuses) {
		if !c.pause(100 * time.Millisecond) {
			return
		}
	}
	c.pause(upTo(random, 200*time.Millisecond))

	told := check.Pause{Process: c.id}
	var reply struct{ Changed, Running bool }
	if output, err := c.command(c.number, "pause", c.id, "--json").Output(); err == nil && json.Unmarshal(output, &reply) == nil {
		told.Accepted = reply.Changed
	}
	if told.Accepted && !reply.Running {
		output, err := c.command(c.number, "log", c.id).Output()
		told.Still, told.Lines = err == nil, strings.Count(string(output), "\n")
	}
	c.mu.Lock()
	c.pauses = append(c.pauses, told)
	c.mu.Unlock()

	c.pause(upTo(random, lease))
	for !c.is("'done', 'cancelled'") && c.bose(c.number, "resume", c.id) != nil && c.pause(250*time.Millisecond) {
	}
}

// is says whether the caller's process has one of the statuses, which are written as SQL.
func (c *caller) is(statuses string) bool {
	return c.ask("SELECT COUNT(*) FROM bose_process WHERE process_id = ? AND status IN ("+statuses+")", c.id) == 1
}
