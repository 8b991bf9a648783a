package vm

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/display"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// A Place is a line in a function. Its fields are described at lang.Place.
type Place struct {
	File       string
	Line       int
	Function   string
	Omitted    int
	OldVersion int64
}

// String gives "file:line", with the version if that is an old one.
func (p Place) String() string { return fmt.Sprintf("%s:%d%s", p.File, p.Line, p.versionNote()) }

// versionNote tells the reader of a line number that it is one of an old version.
func (p Place) versionNote() string {
	if p.OldVersion == 0 {
		return ""
	}
	return fmt.Sprintf(" (version %d)", p.OldVersion)
}

// A Variable is a name and its value, for a person to read.
type Variable struct{ Name, Value string }

const (
	// textFile is the file of evaluated text.
	textFile = "eval"
	// stackEnd is how many calls are shown at each end of a deep stack.
	stackEnd = 10
	// maxVariables bounds a list of locals or globals.
	maxVariables = 200
)

func (s *callStack) place(i int) Place {
	fn := s.frames[i].fn
	line := fn.Code.LineAt(s.position(i))
	place := Place{File: textFile, Line: line.Line, Function: fn.Code.Name}
	if fn.Unit.Code.IsScript() {
		place.File = fn.Unit.Code.Files[line.File]
		if fn.Unit.Key != s.names.unit.Key {
			place.OldVersion = fn.Unit.Key
		}
	}
	return place
}

// Place is the innermost place of the stack that is in a file, or else where
// the task was forked.
func (s *callStack) Place() Place {
	for i := len(s.frames) - 1; i >= 0; i-- {
		if s.frames[i].fn.Unit.Code.IsScript() {
			return s.place(i)
		}
	}
	return s.origin
}

// Stack gives the calls in progress, innermost first; of many, the two ends.
func (s *callStack) Stack() []Place {
	stack := make([]Place, 0, min(len(s.frames), 2*stackEnd)+1)
	for i := len(s.frames) - 1; i >= 0; i-- {
		place := s.place(i)
		if len(stack) == stackEnd-1 && i > stackEnd {
			place.Omitted, i = i-stackEnd, stackEnd
		}
		stack = append(stack, place)
	}
	if s.origin.File != "" {
		stack = append(stack, s.origin)
	}
	return stack
}

// Backtrace writes a stack, one call on each line.
func Backtrace(stack []Place) string {
	var text strings.Builder
	for _, place := range stack {
		text.WriteString("  at " + place.File + ":" + strconv.Itoa(place.Line))
		if place.Function != "" {
			text.WriteString(" in " + place.Function)
		}
		text.WriteString(place.versionNote() + "\n")
		if place.Omitted > 0 {
			fmt.Fprintf(&text, "  ... %d more calls\n", place.Omitted)
		}
	}
	return text.String()
}

// locals visits the registers and upvalues that frame i has names for, the
// innermost first. Some hold cells.
func (s *callStack) locals(i int) iter.Seq2[string, value.Value] {
	return func(yield func(string, value.Value) bool) {
		f, pc := &s.frames[i], s.position(i)
		for _, local := range slices.Backward(f.fn.Code.Locals) {
			if local.Start <= pc && pc < local.End && !yield(local.Name, s.stack[f.base+local.Register]) {
				return
			}
		}
		for n, up := range f.fn.Code.Upvalues {
			if !yield(up.Name, f.fn.Cells[n].Value()) {
				return
			}
		}
	}
}

// A listing collects variables, each cell once.
type listing struct {
	variables []Variable
	seen      map[*value.Cell]bool
	secrets   secret.Mask
	visit     func(name string, v value.Value) // if it is set, it takes each variable, and none is collected
}

// listVariables gives the variables that collect adds, with these secrets masked.
func listVariables(secrets secret.Mask, collect func(*listing)) []Variable {
	l := listing{seen: map[*value.Cell]bool{}, secrets: secrets}
	collect(&l)
	return l.variables
}

// passwordsIn gives a mask for the passwords that some tasks can see, wherever else they turn up.
func (m *Machine) passwordsIn(tasks ...*Task) secret.Mask {
	l := listing{seen: map[*value.Cell]bool{}}
	l.visit = func(name string, v value.Value) { display.FindPasswords(&l.secrets, name, v) }
	for _, t := range tasks {
		t.listLocals(&l)
	}
	m.listGlobals(&l)
	return l.secrets
}

func (l *listing) add(name string, v value.Value) {
	if cell := v.Cell(); cell != nil {
		if l.seen[cell] || !declared(cell) {
			return
		}
		l.seen[cell], v = true, cell.V
	}
	if v.IsMissing() { // an upgrade has added it, and nothing reads it
		return
	}
	if l.visit != nil {
		l.visit(name, v)
	} else if name != bytecode.CapturesName && len(l.variables) < maxVariables {
		l.variables = append(l.variables, Variable{name, display.Variable(name, v, l.secrets)})
	}
}

// Variables describes the locals of the innermost calls in progress.
func (t *Task) Variables() []Variable { return listVariables(t.machine.passwordsIn(t), t.listLocals) }

func (s *callStack) listLocals(l *listing) {
	for i := len(s.frames) - 1; i >= max(len(s.frames)-stackEnd, 0); i-- {
		f, first := &s.frames[i], len(l.variables)
		for name, v := range s.locals(i) {
			l.add(name, v)
		}
		slices.Reverse(l.variables[first:])
		for scope := f.scope; scope != nil; scope = scope.Parent() {
			for name, v := range scope.All() {
				l.add(name.Text(), v)
			}
		}
		if f.this != nil && (i == len(s.frames)-1 || s.frames[i+1].this != f.this) {
			l.add("this", f.this.Value())
		}
	}
}

// Globals describes the global variables, but not functions and classes.
func (m *Machine) Globals() []Variable {
	return listVariables(m.passwordsIn(m.tasks...), m.listGlobals)
}

func (n *namespace) listGlobals(l *listing) {
	for key, v := range n.globals.All() {
		name, content := key.Text(), v.Cell().V
		isDeclaration := content.Table().Name() == name || content.Func() != nil && content.Func().Code.Name == name
		if !isDeclaration && n.program.library.Globals[name] == nil {
			l.add(name, v)
		}
	}
}

// MayRead says whether the script can read one of these members of what the
// task's built-in in progress gives. With no members, it says whether the
// script can use that at all. In doubt it says yes.
func (s *callStack) MayRead(members ...string) bool {
	for i := len(s.frames) - 1; i >= 0; i-- {
		f := &s.frames[i]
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
