package vm

import (
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// MayRead says whether the script can read one of these members of what the
// task's built-in in progress gives. With no members, it says whether the
// script can use that at all. In doubt it says yes.
func (t *Task) MayRead(members ...string) bool {
	for i := len(t.frames) - 1; i >= 0; i-- {
		f := &t.frames[i]
		if f.pc == 0 {
			break
		}
		fate := f.fn.Unit.Code.FateOfResult(f.fn.Code, f.pc, members)
		if fate != bytecode.Returned || f.then != store {
			return fate != bytecode.Ignored
		}
	}
	return true
}

// MayRead is [Task.MayRead] for the task that is running.
func (m *Machine) MayRead(members ...string) bool { return m.running.MayRead(members...) }

// Reaches says for each table whether the script can still get at it.
func (m *Machine) Reaches(tables []*value.Table) []bool {
	for _, table := range tables {
		table.Mark = 0 // no survey has that number
	}
	m.survey(nil)
	reached := make([]bool, len(tables))
	for i, table := range tables {
		reached[i] = table.Mark != 0
	}
	return reached
}
