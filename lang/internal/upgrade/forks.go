package upgrade

import "github.com/bose-workflow/bose/lang/internal/vm"

// A movedFork is what has become of the call that forked a task.
type movedFork struct {
	line    int
	changed bool
}

// moveOrigin gives a forked task the new line of its fork, where that is certain.
func (m *mover) moveOrigin(t *vm.Task) error {
	origin := m.edit.Origin(t)
	if origin.Line == 0 {
		return nil
	}
	c, err := m.comparison(m.upgrade.From)
	if err != nil {
		return err
	}
	fork := locked(c, func() movedFork {
		if _, known := c.forks[*origin]; !known {
			c.forks[*origin] = c.findFork(*origin)
		}
		return c.forks[*origin]
	})
	origin.Line = fork.line
	if frames := m.frames[t]; fork.changed && len(frames) > 0 && !frames[0].Func.Unit.Code.IsScript() {
		m.report.warn("%s:%d: this fork has changed, but its subprocess has begun: it goes on through its old text", origin.File, origin.Line)
	}
	return nil
}

// findFork follows the last call of an old line. Where that is in doubt, the line stays.
func (c *comparison) findFork(old vm.Place) movedFork {
	for _, f := range c.old.callLines()[old.Line] {
		to := c.counterpart(f)
		if f.Code.Name != old.Function || to == nil {
			continue
		}
		p, calls := c.pair(f, to), f.callsOn(old.Line)
		call := calls[len(calls)-1]
		if matches := p.match(call); len(matches) == 1 {
			return movedFork{placeOf(matches[0].node).Line, p.old.id(call) != p.new.id(matches[0])}
		}
	}
	return movedFork{line: old.Line}
}
