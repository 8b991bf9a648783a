package compile

import (
	"cmp"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// A function is a function, object body or top level that is being compiled.
type function struct {
	*compiler
	out   *bytecode.Func
	outer *function
	scope *scope
	// outline is nil unless the script is compiled for its outline.
	outline *FuncOutline

	// Registers are taken and freed as a stack, of height top.
	top int
	// unset lists the temporaries that nothing has been put in yet.
	unset []int

	upvalues map[*variable]int
	exposed  bool // it has taken every outer variable as an upvalue

	pos       syntax.Pos // of the instructions that come next
	loop      *loop
	round     syntax.Node // the innermost loop whose body is being compiled
	walk      int         // the first register of the innermost foreach, or none
	template  int         // the register of the innermost template's text
	inline    *inline
	callDepth int // how many calls' arguments are being compiled

	hasLabels bool
	labels    map[string]label
	gotos     []jumpTo
}

// none is no register.
const none = -1

// begin starts a function, with its parameters in its first registers.
func (c *compiler) begin(outer *function, at syntax.Node, name string, params []*syntax.Ident, body []syntax.Stmt) *function {
	out := &bytecode.Func{Index: len(c.unit.Funcs), Name: name}
	c.unit.Funcs = append(c.unit.Funcs, out)
	f := &function{compiler: c, out: out, outer: outer, pos: at.Position(), walk: none, outline: c.newOutline(out, at, body)}
	f.upvalues, f.labels = map[*variable]int{}, map[string]label{}
	if outer != nil {
		f.scope = outer.scope
	}
	matches := f.survey(body)

	f.open(locals)
	first := f.reserve(len(params))
	for i, param := range params {
		f.bind(at, param.Name, first+i)
	}
	if c.scoped[out.Index] {
		f.emit(bytecode.NewScope, 0, 0, 0, 0)
	}
	if matches {
		// Until its own first match, it sees the captures of the code around it.
		register := f.temp()
		f.read(f.resolve(bytecode.CapturesName), bytecode.Quiet, register)
		f.bind(at, bytecode.CapturesName, register)
	} else if c.isScript && out.Index == 0 {
		f.reserve(1) // unused, but stored processes have their registers counted with it
	}
	return f
}

// survey looks through a function's own code for labels and matches.
func (f *function) survey(body []syntax.Stmt) (matches bool) {
	for _, s := range body {
		syntax.Walk(s, func(n syntax.Node) bool {
			switch n.(type) {
			case *syntax.Label:
				f.hasLabels = true
			case *syntax.Match:
				matches = true
			case *syntax.FuncLit, *syntax.ObjectDecl:
				return false
			}
			return true
		})
	}
	return matches
}

// finish ends a function with a return of what load gives, and gives its index.
func (f *function) finish(load bytecode.Op) int {
	result := f.temp()
	f.emit(load, 0, result, 0, 0)
	f.emit(bytecode.Return, 0, result, 0, 0)
	for f.scope != nil && f.scope.function == f {
		f.close()
	}
	f.resolveGotos()
	return f.out.Index
}

func (c *compiler) function(outer *function, lit *syntax.FuncLit) int {
	params, flags := slices.Clone(lit.Params), bytecode.FuncFlags(0)
	if lit.Rest != nil {
		params, flags = append(params, lit.Rest), flags|bytecode.TakesRest
	}
	if lit.Named != nil {
		params, flags = append(params, lit.Named), flags|bytecode.TakesNamed
	}
	if lit.Method {
		flags |= bytecode.IsMethod
	}
	f := c.begin(outer, lit, cmp.Or(lit.Name, "function"), params, lit.Body)
	f.out.Params, f.out.Flags = len(lit.Params), flags
	f.declareAhead(lit.Body)
	f.statements(lit.Body)
	return f.finish(bytecode.LoadUndef)
}

// object compiles an object's body, as a function that gives the class.
func (c *compiler) object(outer *function, decl *syntax.ObjectDecl) int {
	f := c.begin(outer, decl, decl.Name, nil, decl.Body)
	parent := f.temp()
	f.optional(decl.Parent, parent)
	f.at(decl).emit(bytecode.Class, flagIf(outer == nil, 1), parent, f.text(decl.Name), 0)
	f.free(parent)
	f.open(members)
	f.declareAhead(decl.Body)
	f.statements(decl.Body)
	return f.finish(bytecode.LoadThis)
}

func (c *compiler) topLevel() {
	body := c.program.Body
	for i, file := range c.program.Files {
		c.files[file] = i
		if c.isScript {
			c.unit.Files = append(c.unit.Files, file.Name)
		}
	}
	f := c.begin(nil, syntax.Pos{File: c.program.Files[0]}, "", nil, body)
	f.open(globals)
	f.declareAhead(body)
	if c.isScript {
		f.scriptBody(body)
	} else {
		body = functionsFirst(body)
		if c.ReturnLastCall {
			returnLastCall(body)
		}
		f.statements(body)
	}
	f.finish(bytecode.LoadUndef)
}

// scriptBody compiles a script's top level, and lists its declarations.
func (f *function) scriptBody(body []syntax.Stmt) {
	seen := map[string]bool{}
	for _, s := range body {
		name := syntax.DeclaredName(s)
		if name == "" {
			f.statement(s)
			continue
		}
		global := bytecode.Global{Name: name, Start: f.pc()}
		register := f.temp()
		switch s := s.(type) {
		case *syntax.FuncDecl:
			global.Kind, global.Func = bytecode.GlobalFunc, f.function(nil, s.Func)
		case *syntax.ObjectDecl:
			global.Kind, global.Func = bytecode.GlobalObject, f.object(nil, s)
		}
		switch {
		case global.Kind == bytecode.GlobalVar:
			f.free(register)
			f.statement(s)
		case seen[name]:
			f.at(s).emit(bytecode.Closure, 0, register, global.Func, 0)
			if global.Kind == bytecode.GlobalObject {
				f.emit(bytecode.Call, 0, register, 0, 0)
			}
			f.define(s, false, register)
		case global.Kind == bytecode.GlobalObject:
			f.at(s).read(f.resolve(name), bytecode.Quiet, register) // makes it, if nothing has yet
		}
		f.free(register)
		global.End = global.Start
		if global.Kind == bytecode.GlobalVar || seen[name] {
			global.End = f.emit(bytecode.EndGlobal, 0, 0, 0, 0) + 1
		}
		seen[name] = true
		f.unit.Globals = append(f.unit.Globals, global)
	}
}

// functionsFirst moves up each function that is the first declaration of its name.
func functionsFirst(body []syntax.Stmt) []syntax.Stmt {
	var functions, rest []syntax.Stmt
	seen := map[string]bool{}
	for _, s := range body {
		name := syntax.DeclaredName(s)
		if _, ok := s.(*syntax.FuncDecl); ok && !seen[name] {
			functions = append(functions, s)
		} else {
			rest = append(rest, s)
		}
		seen[name] = true
	}
	return append(functions, rest...)
}

func returnLastCall(body []syntax.Stmt) {
	if len(body) == 0 {
		return
	}
	if last, ok := body[len(body)-1].(*syntax.ExprStmt); ok {
		if call, ok := last.X.(*syntax.Call); ok {
			body[len(body)-1] = &syntax.Return{Pos: last.Position(), Value: call}
		}
	}
}

// at makes the next instructions belong to n's line.
func (f *function) at(n syntax.Node) *function {
	f.pos = n.Position()
	return f
}

func (f *function) pc() int { return len(f.out.Code) }

// emit adds an instruction, and gives its place.
func (f *function) emit(op bytecode.Op, x uint8, a, b, c int) int {
	out, in := f.out, bytecode.Instr{Op: op, X: x, A: uint16(a), B: int32(b), C: int32(c)}
	line := bytecode.Line{PC: f.pc(), File: f.files[f.pos.File], Line: f.pos.Line()}
	if n := len(out.Lines); n == 0 || out.Lines[n-1].File != line.File || out.Lines[n-1].Line != line.Line {
		out.Lines = append(out.Lines, line)
	}
	if in.UsesA() {
		f.unset = slices.DeleteFunc(f.unset, func(register int) bool { return register == a })
	}
	out.Code = append(out.Code, in)
	if f.outline != nil && in.Overwrites(a) {
		f.outline.holds(a, Unknown, nil, 0)
	}
	return line.PC
}

// land makes the jumps go to the instruction that is emitted next.
func (f *function) land(jumps ...int) { f.aim(f.pc(), jumps) }

func (f *function) aim(target int, jumps []int) {
	for _, jump := range jumps {
		f.out.Code[jump].C = int32(target)
	}
}

func (f *function) jump() int { return f.emit(bytecode.Jump, 0, 0, 0, 0) }

func (f *function) move(to, from int) {
	if to != from {
		f.emit(bytecode.Move, 0, to, from, 0)
	}
}

// reserve takes n registers, and gives the first.
func (f *function) reserve(n int) int {
	f.top += n
	if f.top > bytecode.MaxRegisters {
		panic(syntax.Errorf(f.pos, "this function needs more than %d variables and arguments at once; keep them in an array", bytecode.MaxRegisters))
	}
	f.out.Registers = max(f.out.Registers, f.top)
	return f.top - n
}

// temp takes a register that will first be written as the A of an instruction.
func (f *function) temp() int {
	f.unset = append(f.unset, f.top)
	return f.reserve(1)
}

// free gives back the registers from first up.
func (f *function) free(first int) {
	f.top = first
	f.unset = slices.DeleteFunc(f.unset, func(register int) bool { return register >= first })
}

// wipeBelow clears the temporaries below a call that hold nothing yet. The call may wait, and a snapshot would keep
// whatever an earlier statement left in them.
func (f *function) wipeBelow(base int) {
	for len(f.unset) > 0 && f.unset[0] < base {
		f.emit(bytecode.LoadUndef, 0, f.unset[0], 0, 0)
	}
}

func flagIf(condition bool, flag uint8) uint8 {
	if condition {
		return flag
	}
	return 0
}
