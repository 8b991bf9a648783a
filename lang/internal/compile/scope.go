package compile

import (
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// A scope is a block. Declaring a name twice in it gives the one variable a new value.
type scope struct {
	kind      scopeKind
	function  *function
	outer     *scope
	variables []*variable
	byName    map[string]*variable

	firstRegister int
	start, end    int  // its instructions
	holdsState    bool // it has registers besides its variables
	exposed       bool
}

// A scopeKind says what a declaration in a scope makes.
type scopeKind uint8

const (
	locals  scopeKind = iota
	members           // of an object
	globals           // or, in evaluated text, variables of the caller's scope
)

type variable struct {
	name     string
	number   int
	scope    *scope
	register int
	// declared is set once its own function's code has passed its declaration.
	// Functions inside see it all along, as they may be called later.
	declared bool
	local    int // its index in Func.Locals, or none
	outline  *Variable
}

// A ref says where a variable is: in a register, or else as an instruction's X,
// B and C would.
type ref struct {
	register    int
	where       uint8
	index, name int
}

func (f *function) open(kind scopeKind) {
	f.scope = &scope{kind: kind, function: f, outer: f.scope, firstRegister: f.top, start: f.pc()}
}

func (f *function) close() {
	s := f.scope
	s.end = f.pc()
	for _, v := range s.variables {
		if v.local != none {
			f.out.Locals[v.local].End = s.end
		}
	}
	f.free(s.firstRegister)
	f.scope = s.outer
}

func (f *function) block(body []syntax.Stmt) {
	f.open(locals)
	f.declareAhead(body)
	f.statements(body)
	f.close()
}

func (f *function) newVariable(name string) *variable {
	s := f.scope
	v := &variable{name: name, number: f.variables, scope: s, register: none, local: none}
	f.variables++
	f.everyName[name] = true
	if s.byName == nil {
		s.byName = map[string]*variable{}
	}
	s.byName[name], s.variables = v, append(s.variables, v)
	return v
}

// declareAhead makes the variables that body declares, and the cells of those
// that have one.
func (f *function) declareAhead(body []syntax.Stmt) {
	for _, s := range body {
		name := syntax.DeclaredName(s)
		if name == "" || f.scope.byName[name] != nil {
			continue
		}
		v := f.newVariable(name)
		if f.scope.kind != locals {
			f.known[name] = true
			continue
		}
		if f.hasLabels {
			f.cells[v.number] = true // a goto may skip its declaration, and a cell can tell
		}
		if f.cells[v.number] {
			register := f.reserve(1)
			f.emit(bytecode.NewCell, 0, register, 0, 0)
			f.place(v, register)
		}
	}
}

// place gives v its register.
func (f *function) place(v *variable, register int) {
	v.register, v.local = register, len(f.out.Locals)
	f.out.Locals = append(f.out.Locals, bytecode.Local{Name: v.name, Register: register, Start: f.pc()})
	f.outline.place(v, f.cells[v.number], f.round)
}

// bind declares a variable whose first value is in the register that it keeps.
func (f *function) bind(at syntax.Node, name string, register int) {
	v := f.newVariable(name)
	if f.cells[v.number] {
		f.emit(bytecode.NewCell, 1, register, 0, 0)
	}
	f.place(v, register)
	v.declared = true
	f.outline.declare(v, at)
}

// define runs a declaration of the current scope, whose value is in the top
// register. It frees that register, or gives it to the variable.
func (f *function) define(s syntax.Stmt, static bool, register int) {
	name := syntax.DeclaredName(s)
	v := f.scope.byName[name]
	v.declared = true
	defer f.outline.declare(v, s)
	switch {
	case f.scope.kind == members:
		f.emit(bytecode.Define, flagIf(static, 1), register, f.text(name), 0)
	case f.scope.kind == locals && v.register == none:
		f.place(v, register)
		return
	default:
		f.write(f.resolve(name), bytecode.Declare, register)
	}
	f.free(register)
}

// lookup finds the local variable that a name means here, or gives nil.
func (f *function) lookup(name string) *variable {
	for s := f.scope; s != nil; s = s.outer {
		switch v := s.byName[name]; {
		case v == nil:
		case s.kind != locals:
			return nil
		case v.declared || s.function != f || f.hasLabels && f.declaredLater(v):
			return v
		}
	}
	return nil
}

// declaredLater reports whether a name that is used above its declaration can
// only mean v, which a goto may have been through already.
func (f *function) declaredLater(v *variable) bool {
	for s := v.scope.outer; s != nil; s = s.outer {
		if s.kind == locals && s.byName[v.name] != nil {
			return false
		}
	}
	return true
}

func (f *function) resolve(name string) ref {
	switch v := f.lookup(name); {
	case v == nil:
		return ref{register: none, where: bytecode.ByName, name: f.name(name)}
	case v.scope.function != f:
		return ref{register: none, where: bytecode.InUpvalue, index: f.upvalue(v), name: f.name(name)}
	case f.cells[v.number]:
		return ref{register: none, where: bytecode.InCell, index: v.register, name: f.name(name)}
	default:
		return ref{register: v.register}
	}
}

// use resolves a name that must exist when the code runs.
func (f *function) use(id *syntax.Ident, called bool) ref {
	if f.isScript && f.lookup(id.Name) == nil {
		f.uses = append(f.uses, use{id, called, f.scope})
	}
	return f.resolve(id.Name)
}

// resolveCell resolves a name, and keeps a local out of a plain register.
func (f *function) resolveCell(name string) ref {
	if v := f.lookup(name); v != nil {
		f.cells[v.number] = true
	}
	return f.resolve(name)
}

func (f *function) upvalue(v *variable) int {
	if index, taken := f.upvalues[v]; taken {
		return index
	}
	f.cells[v.number] = true
	up := bytecode.Upvalue{Name: v.name, InRegister: true, Index: v.register}
	if v.scope.function != f.outer {
		up.InRegister, up.Index = false, f.outer.upvalue(v)
	}
	f.upvalues[v] = len(f.out.Upvalues)
	f.out.Upvalues = append(f.out.Upvalues, up)
	f.outline.capture(v)
	return f.upvalues[v]
}

// expose puts every variable in sight within the reach of evaluated text.
func (f *function) expose() {
	f.needScope()
	for s := f.scope; s != nil; s = s.outer {
		own := s.function == f
		if own && s.exposed || !own && f.exposed {
			continue
		}
		s.exposed = s.exposed || own
		for _, v := range s.variables {
			if own && s.kind == locals {
				f.cells[v.number] = true
			} else if !own && f.lookup(v.name) == v {
				f.upvalue(v)
			}
		}
	}
	f.exposed = true
}

// needScope notes that names are declared here at run time. A top level hands
// them on: to the globals, or to the caller of eval.
func (f *function) needScope() {
	if f.out.Index > 0 {
		f.scoped[f.out.Index] = true
	}
}

// names lists the variables of s and the scopes around it.
func (s *scope) names() []string {
	var names []string
	for ; s != nil; s = s.outer {
		for _, v := range s.variables {
			names = append(names, v.name)
		}
	}
	return names
}

func (f *function) onVariable(op bytecode.Op, r ref, x uint8, a int) {
	f.emit(op, r.where|x, a, r.index, r.name)
}

func (f *function) read(r ref, x uint8, to int) {
	if r.register != none {
		f.move(to, r.register)
	} else {
		f.onVariable(bytecode.GetVar, r, x, to)
	}
}

func (f *function) write(r ref, x uint8, from int) {
	if r.register != none {
		f.move(r.register, from)
	} else {
		f.onVariable(bytecode.SetVar, r, x, from)
	}
}
