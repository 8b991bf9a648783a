package chaos

import (
	"strconv"
	"strings"
	"time"

	"github.com/bose-workflow/bose/e2e/chaos/check"
)

// lineOf finds a statement of the flow laps, whose lines are the same in every version.
func lineOf(source, statement string) int {
	before, _, _ := strings.Cut(source, statement)
	return 1 + strings.Count(before, "\n")
}

// laps is an operator who sends a process back to redo a step a few times, and then past a wait that never ends.
func (c *caller) laps() {
	if !c.start(job{}, "") {
		return
	}
	back := c.random.IntN(3)
	for c.pause(upTo(c.random, time.Second)) && !c.is("'done'") {
		if !c.is("'sleeping'") {
			continue
		}
		move := check.Move{Process: c.id, Line: lineOf(c.source, `tell("lap")`)}
		if back == 0 {
			move.Line = lineOf(c.source, `tell("finish")`)
		}
		switch err := c.bose(c.number, "move", c.id, strconv.Itoa(move.Line)); {
		case err == nil:
			move.Reply = check.Accepted
		case strings.Contains(err.Error(), "cannot move"):
			move.Reply = check.Failed
		default:
			move.Reply = check.InDoubt
		}
		c.mu.Lock()
		c.moves = append(c.moves, move)
		c.mu.Unlock()
		if move.Reply == check.Accepted && back == 0 {
			return
		}
		if move.Reply != check.Failed {
			back = max(back-1, 0)
		}
	}
}
