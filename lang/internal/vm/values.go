package vm

import (
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// visitValues gives visit each variable that collect adds, however many there are.
func visitValues(collect func(*listing), visit func(name string, v value.Value)) {
	collect(&listing{seen: map[*value.Cell]bool{}, visit: func(name string, v value.Value) {
		if name != bytecode.CapturesName {
			visit(name, v)
		}
	}})
}

// VisitLocals visits the variables that [Task.Variables] describes, the innermost first.
func (t *Task) VisitLocals(visit func(name string, v value.Value)) { visitValues(t.listLocals, visit) }

// VisitGlobals visits the variables that [Machine.Globals] describes.
func (m *Machine) VisitGlobals(visit func(name string, v value.Value)) {
	visitValues(m.listGlobals, visit)
}

// Passwords gives a mask for the passwords in all variables.
func (m *Machine) Passwords() secret.Mask { return m.passwordsIn(m.tasks...) }
