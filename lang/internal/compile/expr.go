package compile

import (
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// expr puts the value of x in the register to, which x must not read, unless
// writesLast(x). It leaves no other register taken.
func (f *function) expr(x syntax.Expr, to int) {
	defer f.free(f.top)
	defer f.outline.holds(to, Value, x, 0)
	f.at(x)
	switch x := x.(type) {
	case *syntax.IntLit:
		if n, ok := smallInt(x); ok {
			f.emit(bytecode.LoadInt, 0, to, n, 0)
		} else {
			f.emit(bytecode.LoadConst, 0, to, f.constant(bytecode.Const{Kind: bytecode.IntConst, Bits: x.Value}), 0)
		}
	case *syntax.DecimalLit:
		f.emit(bytecode.LoadConst, 0, to, f.constant(bytecode.Const{Kind: bytecode.DecimalConst, Text: x.Value}), 0)
	case *syntax.StringLit:
		f.loadText(x.Value, to)
	case *syntax.Undef:
		f.optional(nil, to)
	case *syntax.This:
		f.emit(bytecode.LoadThis, 0, to, 0, 0)
	case *syntax.Ident:
		f.read(f.use(x, false), 0, to)
	case *syntax.Capture:
		f.capture(x.Name, to)
	case *syntax.Round:
		if f.walk == none {
			f.refuse(x, "$%c has a meaning only inside a foreach of the same function", x.What)
		}
		f.emit(bytecode.ForRound, x.What, to, f.walk, 0)
	case *syntax.ArrayLit:
		f.array(x, to)
	case *syntax.FuncLit:
		f.emit(bytecode.Closure, 0, to, f.function(f, x), 0)
	case *syntax.Concat:
		f.concat(x, to)
	case *syntax.Template:
		f.templateText(x, to)
	case *syntax.Inline:
		f.inlineBody(x, to)
	case *syntax.Match:
		f.match(x, to)
	case *syntax.Member, *syntax.Index:
		f.member(bytecode.GetMember, x, to)
	case *syntax.Call, *syntax.New, *syntax.Eval:
		f.call(x, to)
	case *syntax.Unary:
		f.unary(x, to)
	case *syntax.Binary:
		f.binary(x, to)
	case *syntax.Cond:
		otherwise := f.jumpIf(x.Test, false)
		f.expr(x.Then, to)
		done := f.jump()
		f.land(otherwise...)
		f.expr(x.Else, to)
		f.land(done)
	case *syntax.Assign:
		f.move(to, f.assign(x))
	case *syntax.IncDec:
		f.incDec(x, to)
	case *syntax.Swap, *syntax.Push:
		f.effect(x)
		f.optional(nil, to)
	case *syntax.Neighbor:
		list, key := f.operands(x.List, x.Key)
		f.at(x).emit(bytecode.Neighbour, flagIf(x.Prev, 1), to, list, key)
	}
}

// writesLast reports whether the code of x writes its result only at its end.
func writesLast(x syntax.Expr) bool {
	switch x := x.(type) {
	case *syntax.IntLit, *syntax.DecimalLit, *syntax.StringLit, *syntax.Undef, *syntax.Ident, *syntax.Member, *syntax.Index:
		return true
	case *syntax.Binary:
		return x.Op <= syntax.Same
	}
	return false
}

// effect compiles x, and drops its value.
func (f *function) effect(x syntax.Expr) {
	defer f.free(f.top)
	switch x := x.(type) {
	case *syntax.Assign:
		f.assign(x)
	case *syntax.IncDec:
		f.incDec(x, none)
	case *syntax.Swap:
		f.swap(x)
	case *syntax.Push:
		f.push(x)
	case *syntax.Binary:
		if !isComparison(x) || x.Family != syntax.Dynamic {
			f.expr(x, f.temp())
			return
		}
		f.warn(x, "the result of this comparison is not used; to assign, write =")
		f.effect(x.X)
		f.effect(x.Y)
	default:
		f.expr(x, f.temp())
	}
}

// operand gives a register that holds x: a local's own, or a new one.
func (f *function) operand(x syntax.Expr) int {
	if id, ok := x.(*syntax.Ident); ok {
		if r := f.resolve(id.Name); r.register != none {
			return r.register
		}
	}
	return f.copyOf(x)
}

func (f *function) copyOf(x syntax.Expr) int {
	register := f.temp()
	f.expr(x, register)
	return register
}

// operandBefore is like operand, for a value that must outlast later code.
func (f *function) operandBefore(x syntax.Expr, later ...syntax.Expr) int {
	if _, ok := x.(*syntax.Ident); ok && mayAssign(later...) {
		return f.copyOf(x)
	}
	return f.operand(x)
}

func (f *function) operands(x, y syntax.Expr) (left, right int) {
	left = f.operandBefore(x, y)
	return left, f.operand(y)
}

// mayAssign reports whether any of list may change a register's variable. So
// that compiling stays linear, it says yes of a large tree.
func mayAssign(list ...syntax.Expr) bool {
	budget := 32
	for _, x := range list {
		syntax.Walk(x, func(n syntax.Node) bool {
			switch n.(type) {
			case *syntax.Assign, *syntax.IncDec, *syntax.Swap, *syntax.Push, *syntax.Match, *syntax.Template, *syntax.Inline:
				budget = 0
			}
			budget--
			return budget > 0
		})
	}
	return budget <= 0
}

func smallInt(x syntax.Expr) (n int, ok bool) {
	if lit, isInt := x.(*syntax.IntLit); isInt && lit.Value == int64(int32(lit.Value)) {
		return int(lit.Value), true
	}
	return 0, false
}

func (f *function) loadText(text string, to int) {
	f.emit(bytecode.LoadConst, 0, to, f.text(text), 0)
}

func (f *function) array(x *syntax.ArrayLit, to int) {
	f.emit(bytecode.NewTable, 0, to, 0, 0)
	for i, elem := range x.Elems {
		f.outline.holds(to, Begun, x, i)
		f.addEntry(to, elem.Key, elem.Value)
	}
}

// addEntry sets an entry of the table in a register, or with no key pushes one.
func (f *function) addEntry(table int, key, value syntax.Expr) {
	defer f.free(f.top)
	if key == nil {
		f.emit(bytecode.Push, 0, table, f.operand(value), 0)
		return
	}
	k := f.subscript(key, value)
	f.emit(bytecode.SetMember, k.flags, f.operand(value), table, k.index)
}

func (f *function) concat(x *syntax.Concat, to int) {
	parts := x.Parts
	if len(parts) == 1 {
		parts = []syntax.Expr{parts[0], &syntax.StringLit{Pos: x.Pos}}
	}
	f.expr(parts[0], to)
	for i, part := range parts[1:] {
		f.outline.holds(to, Begun, x, i+1)
		top := f.top
		f.emit(bytecode.Concat, 0, to, to, f.operand(part))
		f.free(top)
	}
}

// embedded compiles statements that stand inside an expression.
func (f *function) embedded(body []syntax.Stmt) {
	f.wipeBelow(f.top)
	f.open(locals)
	f.scope.holdsState = true
	f.declareAhead(body)
	f.statements(body)
	f.close()
}

func (f *function) templateText(x *syntax.Template, to int) {
	outer := f.template
	f.template = to
	f.loadText("", to)
	f.outline.holds(to, TemplateText, nil, 0)
	f.embedded(x.Body)
	f.template = outer
}

func (f *function) inlineBody(x *syntax.Inline, to int) {
	outer, this := f.inline, &inline{result: to}
	f.inline = this
	f.embedded(x.Body)
	f.inline = outer
	f.optional(nil, to)
	f.land(this.returns...)
}
