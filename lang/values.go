package lang

import (
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang/internal/display"
	"github.com/bose-workflow/bose/lang/internal/stdlib"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// A NamedValue is a variable with its value itself, where a [Variable] only describes that.
type NamedValue struct {
	Name  string
	Value Value
}

func collectValues(visit func(func(string, value.Value))) (values []NamedValue) {
	visit(func(name string, v value.Value) { values = append(values, NamedValue{name, Value{v}}) })
	return values
}

// LocalValues gives the locals of the innermost calls in progress, the innermost first.
func (t *Task) LocalValues() []NamedValue { return collectValues(t.vm().VisitLocals) }

// GlobalValues gives the global variables, but not functions and classes.
func (m *Machine) GlobalValues() []NamedValue { return collectValues(m.vm().VisitGlobals) }

// Passwords gives a mask for the texts that any variable holds under a password's name.
func (m *Machine) Passwords() secret.Mask { return m.vm().Passwords() }

// JSON writes the value for a reader, unless that takes more than limit bytes. A secret
// is shown by its name, and a part that JSON cannot hold, such as a function, as a text that describes it.
func (n NamedValue) JSON(limit int) (text string, fits bool) {
	return stdlib.ShowJSON(n.Value.v, limit, display.Value)
}
