package vm

import (
	"sync/atomic"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// surveys counts the surveys. Each marks with its own number, so the marks of earlier ones need no clearing.
var surveys atomic.Uint32

// A surveyor visits all that a machine can reach, without recursion.
type surveyor struct {
	mark    uint32
	pending []value.Value
	size    int
	// seen holds what has no mark: units, natives and the storage of long texts.
	seen   map[any]bool
	onHeld func(value.Value)
}

// survey gives the size of the live data. onHeld, if not nil, is shown each
// object, and each function that is held as a value. Registers that no frame owns are cleared,
// so that what is not counted is also free.
func (m *Machine) survey(onHeld func(value.Value)) int {
	s := m.surveyRoots(onHeld)
	s.parts(m)
	return s.size
}

// surveyRoots follows the globals and the tasks, as far as they are in memory.
func (m *Machine) surveyRoots(onHeld func(value.Value)) *surveyor {
	s := &surveyor{seen: map[any]bool{}, onHeld: onHeld}
	for s.mark == 0 {
		s.mark = surveys.Add(1)
	}
	m.cursor = value.Cursor{} // it may hold the last reference to its text
	s.visit(m.globals.Value())
	s.visit(m.states.Value())
	for _, t := range m.tasks {
		s.task(t)
	}
	if m.config.Held != nil {
		m.config.Held(s.visit)
	}
	s.drain()
	return s
}

// parts visits what was read from the parts of a snapshot, since the unread ones may refer to it.
func (s *surveyor) parts(m *Machine) {
	if m.parts != nil {
		m.parts.InMemory(s.visit)
		s.drain()
	}
}

func (s *surveyor) drain() {
	for len(s.pending) > 0 {
		v := s.pending[len(s.pending)-1]
		s.pending = s.pending[:len(s.pending)-1]
		if cell := v.Cell(); cell != nil {
			s.size += cellSize
			s.visit(cell.V)
		} else {
			s.table(v.RawTable())
		}
	}
}

func (s *surveyor) task(t *Task) {
	s.size += taskSize + cap(t.frames)*frameSize + len(t.stack)*value.Size
	s.visit(t.result)
	if e, ok := t.pending.(*builtin.Exception); ok { //nolint:errorlint // Throw has unwrapped it
		s.visit(e.Value)
	}
	for i, f := range t.frames {
		s.context(f.fn)
		s.visit(f.this.Value())
		s.visit(f.scope.Value())
		for _, v := range t.liveRegisters(i) {
			s.visit(v)
		}
	}
	if len(t.frames) > 0 {
		clear(t.stack[t.top().end():])
		clear(t.frames[len(t.frames):cap(t.frames)])
	}
}

// first reports whether a mark is from an earlier survey, and renews it.
func (s *surveyor) first(mark *uint32) bool {
	was := *mark
	*mark = s.mark
	return was != s.mark
}

func (s *surveyor) unseen(identity any) bool {
	if s.seen[identity] {
		return false
	}
	s.seen[identity] = true
	return true
}

func (s *surveyor) visit(v value.Value) {
	if table := v.RawTable(); table != nil {
		if s.first(&table.Mark) {
			s.pending = append(s.pending, v)
			if s.onHeld != nil && table.Has(value.Object) {
				s.onHeld(v)
			}
		}
		return
	}
	switch v.Kind() {
	case value.KindText:
		const worthSharing = 256
		if id, size := v.Storage(); size < worthSharing || s.unseen(id) {
			s.size += size
		}
	case value.KindDecimal:
		s.size += textSize(v)
	case value.KindCell:
		if s.first(&v.Cell().Mark) {
			s.pending = append(s.pending, v)
		}
	case value.KindFunc:
		if fn := v.Func(); s.first(&fn.Mark) {
			s.size += funcSize(fn)
			s.context(fn)
			if s.onHeld != nil {
				s.onHeld(v)
			}
		}
	case value.KindNative:
		s.native(v.Native())
	}
}

func (s *surveyor) table(table *value.Table) {
	size := table.Stored().InMemory(s.visit)
	s.size += size
}

// context visits what a function keeps alive.
func (s *surveyor) context(fn *value.Func) {
	for _, cell := range fn.Cells {
		s.visit(cell.Value())
	}
	s.visit(fn.This.Value())
	s.visit(fn.Scope.Value())
	if !fn.Unit.Code.IsScript() && s.unseen(fn.Unit) {
		s.size += unitSize(fn.Unit)
	}
}

func (s *surveyor) native(n value.Native) {
	for n != nil && s.unseen(n) {
		s.size += value.EntrySize
		sizer, ok := n.(value.Sizer)
		if !ok {
			return
		}
		var size int
		size, n = sizer.Size()
		s.size += size
	}
}

// Reaches says for each table whether the script can still get at it. Where that depends on parts
// that have not been read, it says yes, and doubts says so.
func (m *Machine) Reaches(tables []*value.Table) (reached, doubts []bool) {
	for _, table := range tables {
		table.Mark = 0 // no survey has that number
	}
	s := m.surveyRoots(nil)
	reached, doubts = make([]bool, len(tables)), make([]bool, len(tables))
	for i, table := range tables {
		doubts[i] = table.Mark == 0
	}
	s.parts(m)
	for i, table := range tables {
		reached[i] = table.Mark != 0
		doubts[i] = doubts[i] && reached[i]
	}
	return reached, doubts
}
