package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/lang/internal/syntax"
	"github.com/bose-workflow/bose/lang/internal/vm"
)

// Move makes a task go on from a line, as lang.Task.MoveTo describes.
func Move(ctx context.Context, machine *vm.Machine, t *vm.Task, line int, versions Versions, choices Choices) (err error) {
	m := newMover(ctx, machine, versions, choices)
	frames := m.edit.Frames(t)
	var inProgress []string
	for i, frame := range slices.Backward(frames) {
		if !frame.Func.Unit.Code.IsScript() {
			continue
		}
		m.to, err = versions(m.edit.Program(frame.Func.Unit.Code))
		if err != nil {
			return err
		}
		versions, f, err := m.compare(frame.Func)
		if err != nil {
			return err
		}
		statement := f.statementOn(line)
		if statement == nil {
			inProgress = appendNew(inProgress, f.describe())
			continue
		}
		c := &call{Frame: &frames[i], old: frame, from: f, versions: versions}
		c.route = locked(versions, func() *route { return versions.routeTo(f, frame, statement) })
		if c.route.refusal != nil {
			return c.route.refusal
		}
		if err := m.relocate(c); err != nil {
			return err
		}
		if err := m.complete(c); err != nil {
			return err
		}
		t.Throw(nil) // whatever was to be raised at the old place is not raised at the new
		return m.edit.SetFrames(t, frames[:i+1])
	}
	if len(inProgress) == 0 {
		return errors.New("it runs only evaluated text, which has no lines to move to")
	}
	return fmt.Errorf("no statement of a function in progress starts on line %d; name one in %s", line, strings.Join(inProgress, " or "))
}

// statementOn gives the first of f's own statements that starts on a line, or nil.
func (f *function) statementOn(line int) (first syntax.Node) {
	size := func(n syntax.Node) (nodes int) {
		syntax.Walk(n, func(syntax.Node) bool { nodes++; return true })
		return nodes
	}
	for s, point := range f.Statements {
		if placeOf(s).Line != line {
			continue
		}
		// Of two that start with one instruction, one holds the other or has no code.
		if other := f.Statements[first]; first == nil || point.PC < other.PC || point.PC == other.PC && size(s) > size(first) {
			first = s
		}
	}
	return first
}

// routeTo gives the way from a frame to a statement of its own function.
func (c *comparison) routeTo(f *function, frame vm.Frame, statement syntax.Node) *route {
	from := f.placeAt(frame.PC, frame.Begun)
	start := f.body().starts[statement]
	old := f.body().byNode[from.node]
	switch {
	case !f.sound:
		return &route{refusal: fmt.Errorf("the stored bytecode of %s does not fit its text; upgrade the process first", f.describe())}
	case old == nil && from.Height == 0 && frame.PC > 0:
		from.node, from.Height, old = statement, len(frame.Registers), start // it is in the middle of an operation
	case old == nil:
		old = start
	}
	r, err := c.plan(c.pair(f, f), from, place{Point: f.Statements[statement], node: statement}, old, start)
	if err != nil {
		return &route{refusal: fmt.Errorf("%w; move to the start of the statement around it", err)}
	}
	return r
}
