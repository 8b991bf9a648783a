package vm

import (
	"fmt"

	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// A namespace is a machine's globals. It finds what a name means, and makes the
// script's functions and the library's variables when they are first needed.
type namespace struct {
	heap *heap
	// program is the version whose functions a call by name runs, and unit is its code.
	program *Program
	unit    *value.Unit
	globals value.Table // cells by name; one that is missing was deleted
	// upgrading is set while an upgrade runs the declarations again.
	upgrading bool
}

// A variable is where a name was found: in a cell, or as a member of an object.
// The zero variable is a name that was not.
type variable struct {
	cell   *value.Cell
	object *value.Table
	key    value.Value
}

func (v variable) found() bool { return v.cell != nil || v.object != nil }

// knownCell gives the cell of an instruction's variable, if that takes no search.
func (f *frame) knownCell(in *bytecode.Instr, regs []value.Value) *value.Cell {
	switch in.X & bytecode.WhereMask {
	case bytecode.InCell:
		return regs[in.B].Cell()
	case bytecode.InUpvalue:
		return f.fn.Cells[in.B]
	}
	return f.knownGlobal(in.C)
}

// knownGlobal gives the global that a name was found to be, if nothing can hide it.
func (f *frame) knownGlobal(name int32) *value.Cell {
	if f.scope != nil || f.this != nil {
		return nil
	}
	return f.fn.Unit.Globals[name]
}

func (f *frame) name(index int32) string { return f.fn.Unit.Code.Names[index] }

// ownCell gives the local or upvalue that an instruction names, or nil.
func (s *callStack) ownCell(f *frame, in bytecode.Instr) *value.Cell {
	switch in.X & bytecode.WhereMask {
	case bytecode.InCell:
		return s.heap.cellIn(&s.stack[f.base+int(in.B)])
	case bytecode.InUpvalue:
		return f.fn.Cells[in.B]
	}
	return nil
}

// cellIn gives the cell in a register. There is none yet only when an upgrade
// has entered the top level midway.
func (h *heap) cellIn(register *value.Value) *value.Cell {
	if register.Cell() == nil {
		*register = h.newCell(*register).Value()
	}
	return register.Cell()
}

func declared(cell *value.Cell) bool { return cell != nil && !cell.V.IsMissing() }

func cellUnder(scope *value.Table, key value.Value) *value.Cell {
	v, _ := scope.Get(key)
	return v.Cell()
}

// find gives the variable that an instruction names.
func (s *callStack) find(f *frame, in bytecode.Instr) variable {
	if cell := s.ownCell(f, in); declared(cell) {
		return variable{cell: cell}
	}
	return s.names.findName(f, in.C)
}

// findName looks in what eval declared or borrowed, in this, and in the globals.
func (n *namespace) findName(f *frame, name int32) variable {
	key := value.Text(f.name(name))
	for scope := f.scope; scope != nil; scope = scope.Parent() {
		if cell := cellUnder(scope, key); declared(cell) {
			return variable{cell: cell}
		}
	}
	if _, owner := f.this.Lookup(key); owner != nil {
		return variable{object: f.this, key: key}
	}
	known := &f.fn.Unit.Globals[name]
	if !declared(*known) {
		*known = n.global(f.name(name))
	}
	return variable{cell: *known}
}

// global gives a global's cell, or nil. A hoisted function, or one of the
// library's variables and classes, becomes a global when it is first looked for.
func (n *namespace) global(name string) *value.Cell {
	cell := cellUnder(&n.globals, value.Text(name))
	if declared(cell) {
		return cell
	}
	if g, hoisted := n.program.hoisted[name]; hoisted && cell == nil {
		if g.Kind != bytecode.GlobalFunc {
			return nil
		}
		return n.setGlobal(name, n.declaration(g).Value())
	}
	if class := n.program.library.Classes[name]; class != nil {
		return n.setGlobal(name, builtinClass(class).Value())
	}
	if variable := n.program.library.Globals[name]; variable != nil {
		return n.setGlobal(name, variable.Make(&n.heap.config.Host))
	}
	return nil
}

// declaration gives a top-level function, or the body of a top-level object.
func (n *namespace) declaration(g bytecode.Global) *value.Func {
	return &value.Func{Code: n.unit.Code.Funcs[g.Func], Unit: n.unit}
}

// Global gives a global variable or top-level function, or undef.
func (n *namespace) Global(name string) value.Value {
	if cell := n.global(name); cell != nil {
		return cell.V
	}
	return value.Undef
}

func (n *namespace) setGlobal(name string, v value.Value) *value.Cell {
	return n.heap.setIn(&n.globals, name, v)
}

// setIn declares a name in a scope. A name keeps its cell for good, as units
// remember the cells of globals.
func (h *heap) setIn(scope *value.Table, name string, v value.Value) *value.Cell {
	cell := cellUnder(scope, value.Text(name))
	if cell == nil {
		cell = h.newCell(v)
		scope.SetField(name, cell.Value())
		h.used += value.EntrySize
	}
	cell.V = v
	return cell
}

// declare makes a variable in the nearest scope that is not borrowed. A
// borrowed local of that name takes the value instead, since its function's
// code would look no further.
func (n *namespace) declare(f *frame, name string, v value.Value) {
	for scope := f.scope; scope != nil; scope = scope.Parent() {
		if !scope.Has(value.Borrowed) || declared(cellUnder(scope, value.Text(name))) {
			n.heap.setIn(scope, name, v)
			return
		}
	}
	n.setGlobal(name, v)
}

func (h *heap) read(v variable) value.Value {
	if v.cell != nil {
		return v.cell.V
	}
	member, _ := v.object.Lookup(v.key)
	return h.bound(member, v.object)
}

func (h *heap) write(v variable, content value.Value) {
	if v.cell != nil {
		v.cell.V = content
	} else {
		h.assign(v.object, v.key, content)
	}
}

// onVariable runs one of the instructions from GetVar to DeleteVar.
func (t *Task) onVariable(f *frame, in bytecode.Instr) error {
	m, regs := t.machine, t.stack[f.base:]
	if in.Op == bytecode.SetVar && in.X&bytecode.Declare != 0 {
		if cell := t.ownCell(f, in); cell != nil {
			cell.V = regs[in.A]
		} else {
			m.declare(f, f.name(in.C), regs[in.A])
		}
		return nil
	}
	v := t.find(f, in)
	if !v.found() {
		return t.onUndeclared(f, in)
	}
	switch in.Op {
	case bytecode.GetVar:
		regs[in.A] = m.read(v)
	case bytecode.SetVar:
		m.write(v, regs[in.A])
	case bytecode.DeclaredVar:
		regs[in.A] = value.Flag(true)
	case bytecode.BoxVar:
		if v.cell == nil {
			return t.access.boxMember(&regs[in.A], v.object.Value(), v.key)
		}
		v.cell.V = m.box(v.cell.V)
		regs[in.A] = v.cell.V
	case bytecode.ShareVar:
		if v.cell == nil {
			return t.access.readMember(bytecode.Instr{Op: bytecode.ShareMember}, &regs[in.A], v.object.Value(), v.key)
		}
		v.cell.V = m.shared(v.cell.V)
		regs[in.A] = v.cell.V
	case bytecode.DeleteVar:
		if v.cell == nil {
			v.object.Delete(v.key)
		} else {
			v.cell.V = value.Missing()
		}
	}
	return nil
}

func (t *Task) onUndeclared(f *frame, in bytecode.Instr) error {
	name, regs := f.name(in.C), t.stack[f.base:]
	if body := t.machine.unmadeObject(name); body != nil {
		return t.enter(frame{fn: body, then: repeat}, nil, nil)
	}
	switch {
	case in.Op == bytecode.DeleteVar:
	case in.Op == bytecode.DeclaredVar:
		regs[in.A] = value.Flag(false)
	case in.X&bytecode.Quiet != 0:
		regs[in.A] = value.Undef
	case in.Op != bytecode.SetVar && t.machine.program.library.Funcs[name] != nil:
		return fmt.Errorf("%s is a built-in function, which is not a value; call it, or wrap it as in function(x) { return %[1]s(x); }", name)
	default:
		return t.undeclared(name)
	}
	return nil
}

// unmadeObject gives the body of a hoisted object that nothing has needed yet.
func (n *namespace) unmadeObject(name string) *value.Func {
	g, hoisted := n.program.hoisted[name]
	if !hoisted || g.Kind != bytecode.GlobalObject || cellUnder(&n.globals, value.Text(name)) != nil {
		return nil
	}
	return n.declaration(g)
}

// undeclared makes the error for a name that the top frame cannot see.
func (s *callStack) undeclared(name string) error {
	f := s.top()
	var names []string
	for other := range s.locals(len(s.frames) - 1) {
		names = append(names, other)
	}
	for _, first := range []*value.Table{f.scope, f.this, &s.names.globals} {
		names = append(names, memberNames(first)...)
	}
	for _, g := range s.names.unit.Code.Globals {
		names = append(names, g.Name)
	}
	hint := spell.Hint(name, append(names, s.names.program.library.Names()...))
	if hint == "" {
		hint = "; declare it with var or function before it is used"
	}
	return fmt.Errorf("%q is not declared%s", name, hint)
}
