package compile

import (
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// A loop collects the jumps of its break and continue statements.
type loop struct{ breaks, continues []int }

// An inline is a "$( ... )" that is being compiled.
type inline struct {
	result  int
	returns []int
}

type label struct {
	pc    int
	scope *scope
}

type jumpTo struct {
	*syntax.Goto
	pc int
}

var printKinds = map[string]uint8{"debug": bytecode.PrintDebug, "warning": bytecode.PrintWarning, "panic": bytecode.PrintPanic}

func (f *function) statements(body []syntax.Stmt) {
	for _, s := range body {
		f.statement(s)
	}
}

func (f *function) statement(s syntax.Stmt) {
	f.at(s).outline.statement(s, f.top)
	if f.Pauses {
		f.emit(bytecode.Pause, flagIf(f.isInert(s), 1), 0, 0, 0)
	}
	if syntax.DeclaredName(s) != "" {
		f.declaration(s)
		return
	}
	defer f.free(f.top)
	switch s := s.(type) {
	case *syntax.ExprStmt:
		f.effect(s.X)
	case *syntax.Emit:
		f.emit(bytecode.Concat, 0, f.template, f.template, f.operand(s.X))
		f.outline.holds(f.template, TemplateText, nil, 0)
	case *syntax.Import:
		inObject := f.scope.kind == members
		if !inObject {
			f.needScope()
		}
		f.onValue(s, bytecode.Import, flagIf(inObject, 1), s.X)
	case *syntax.Delete:
		f.delete(s.Target)
	case *syntax.Return:
		f.returnValue(s)
	case *syntax.Throw:
		f.onValue(s, bytecode.Throw, 0, s.Value)
	case *syntax.Print:
		f.onValue(s, bytecode.Print, printKinds[s.Word], s.Value)
	case *syntax.Exit:
		f.emit(bytecode.Exit, 0, 0, 0, 0)
	case *syntax.Break:
		f.loop.breaks = append(f.loop.breaks, f.jump())
	case *syntax.Continue:
		f.loop.continues = append(f.loop.continues, f.jump())
	case *syntax.Label:
		f.label(s)
	case *syntax.Goto:
		f.gotos = append(f.gotos, jumpTo{s, f.jump()})
	case *syntax.Block:
		f.block(s.Body)
	case *syntax.If:
		f.branches(s)
	case *syntax.Loop:
		f.repeat(s)
	case *syntax.Foreach:
		f.foreach(s)
	case *syntax.Try:
		f.try(s)
	}
}

// isInert says whether a statement only marks a place, or defines what others use.
func (f *function) isInert(s syntax.Stmt) bool {
	switch s.(type) {
	case *syntax.Label, *syntax.Block, *syntax.FuncDecl, *syntax.ObjectDecl:
		return true
	}
	return f.scope.kind == members
}

// onValue emits an instruction whose A is the value of x.
func (f *function) onValue(at syntax.Node, op bytecode.Op, flags uint8, x syntax.Expr) {
	register := f.operand(x)
	f.at(at).emit(op, flags, register, 0, 0)
}

func (f *function) declaration(s syntax.Stmt) {
	name, static := syntax.DeclaredName(s), false
	var kept []int
	if _, isFunc := s.(*syntax.FuncDecl); !isFunc && f.scope.kind == members {
		kept = append(kept, f.emit(bytecode.JumpKept, 0, 0, f.text(name), 0))
	}
	register := f.temp()
	switch s := s.(type) {
	case *syntax.VarDecl:
		static = s.Static
		f.optional(s.Value, register)
	case *syntax.FuncDecl:
		f.expr(s.Func, register)
	case *syntax.ObjectDecl:
		f.emit(bytecode.Closure, 0, register, f.object(f, s), 0)
		f.emit(bytecode.Call, 0, register, 0, 0)
	}
	f.at(s).define(s, static, register)
	f.land(kept...)
}

// optional is like expr, and takes nil for undef.
func (f *function) optional(x syntax.Expr, to int) {
	if x == nil {
		f.emit(bytecode.LoadUndef, 0, to, 0, 0)
	} else {
		f.expr(x, to)
	}
}

func (f *function) returnValue(s *syntax.Return) {
	switch {
	case f.inline != nil:
		f.optional(s.Value, f.inline.result)
		f.inline.returns = append(f.inline.returns, f.jump())
	case s.Value == nil:
		f.onValue(s, bytecode.Return, 0, &syntax.Undef{Pos: s.Pos})
	default:
		f.onValue(s, bytecode.Return, 0, s.Value)
	}
}

func (f *function) branches(s *syntax.If) {
	var done []int
	for i, branch := range s.Branches {
		skip := f.jumpIf(branch.Test, false)
		f.block(branch.Body)
		if i < len(s.Branches)-1 || len(s.Else) > 0 {
			done = append(done, f.jump())
		}
		f.land(skip...)
	}
	f.block(s.Else)
	f.land(done...)
}

// loopBody compiles the body of a loop, and gives the jumps that leave it.
func (f *function) loopBody(body []syntax.Stmt) (breaks []int) {
	outer, this := f.loop, &loop{}
	f.loop = this
	f.block(body)
	f.loop = outer
	f.land(this.continues...)
	return this.breaks
}

// repeat puts the test after the body, so that a round takes one jump.
func (f *function) repeat(s *syntax.Loop) {
	f.open(locals)
	f.declareAhead(s.Init)
	f.statements(s.Init)
	var toTest []int
	if s.Test != nil && !s.TestLast {
		toTest = append(toTest, f.jump())
	}
	start, round := f.pc(), f.round
	f.round = s
	breaks := f.loopBody(s.Body)
	f.round = round
	if s.Step != nil {
		f.effect(s.Step)
	}
	f.land(toTest...)
	if s.Test != nil {
		f.aim(start, f.jumpIf(s.Test, true))
	} else {
		f.at(s).emit(bytecode.Jump, 0, 0, 0, start)
	}
	f.land(breaks...)
	f.close()
}

func (f *function) foreach(s *syntax.Foreach) {
	outer, walk := f.walk, f.temp()
	f.expr(s.List, walk)
	f.reserve(bytecode.ForRegisters - 1)
	f.at(s).emit(bytecode.ForStart, 0, walk, 0, 0)
	f.outline.holds(walk, Walk, s, 0)
	toNext := f.jump()
	start, round := f.pc(), f.round
	f.walk, f.round = walk, s
	f.open(locals)
	f.bind(s, s.Var.Name, walk+bytecode.ForItem)
	breaks := f.loopBody(s.Body)
	f.close()
	f.walk, f.round = outer, round
	f.land(toNext)
	f.at(s).emit(bytecode.ForNext, flagIf(s.Values, 1), walk, 0, start)
	f.land(breaks...)
}

func (f *function) try(s *syntax.Try) {
	f.open(locals)
	if s.Var != nil {
		register := f.temp()
		f.optional(nil, register)
		f.bind(s, s.Var.Name, register)
	}
	start := f.pc()
	f.block(s.Body)
	end := f.pc()
	var done []int
	for _, c := range s.Catches {
		done = append(done, f.jump())
		catch := bytecode.Catch{Start: start, End: end, Target: f.pc(), Register: f.reserve(1)}
		catch.Class, catch.Path = f.catchClass(c.Class)
		f.out.Catches = append(f.out.Catches, catch)
		if s.Var != nil {
			f.write(f.resolve(s.Var.Name), bytecode.Declare, catch.Register)
		}
		f.free(catch.Register)
		f.block(c.Body)
	}
	f.land(done...)
	f.close()
}

func (f *function) catchClass(class syntax.Expr) (root bytecode.Instr, path []string) {
	if member, ok := class.(*syntax.Member); ok {
		root, path = f.catchClass(member.X)
		return root, append(path, member.Name)
	}
	id, isName := class.(*syntax.Ident)
	if !isName {
		f.refuse(class, `a catch names its class without "this"`)
		return root, nil
	}
	if id.Name != "Exception" {
		f.use(id, false)
	}
	r := f.resolveCell(id.Name)
	return bytecode.Instr{Op: bytecode.GetVar, X: r.where, B: int32(r.index), C: int32(r.name)}, nil
}

func (f *function) label(s *syntax.Label) {
	if _, taken := f.labels[s.Name]; taken {
		f.refuse(s, "this function already has a label %q; rename one of them", s.Name)
	}
	f.labels[s.Name] = label{f.pc(), f.scope}
}

func (f *function) resolveGotos() {
	for _, jump := range f.gotos {
		target, found := f.labels[jump.Name]
		if !found {
			if !f.isPartial() && len(f.errors) < syntax.MaxErrors {
				f.refuse(jump, "this function has no label %q%s", jump.Name, spell.Hint(jump.Name, slices.Sorted(maps.Keys(f.labels))))
			}
			continue
		}
		for s := target.scope; jump.pc < s.start || s.end <= jump.pc; s = s.outer {
			if len(s.variables) > 0 || s.holdsState {
				f.refuse(jump, "goto cannot enter the block of %q, which has variables of its own; put the label before that block", jump.Name)
				break
			}
		}
		f.aim(target.pc, []int{jump.pc})
	}
}
