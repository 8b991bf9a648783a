package compile

import (
	"slices"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
	"github.com/bose-workflow/bose/lang/internal/value"
)

var families = [...]uint8{
	syntax.Dynamic: bytecode.Dynamic, syntax.Integer: bytecode.Integer, syntax.Float: bytecode.Float,
	syntax.String: bytecode.String, syntax.Object: bytecode.Object,
}

// operators holds the X of each operator that has one.
var operators = [...]uint8{
	syntax.Add: bytecode.Plus, syntax.Sub: bytecode.Minus, syntax.Mul: bytecode.Times,
	syntax.Div: bytecode.Divide, syntax.Mod: bytecode.Remainder, syntax.Pow: bytecode.Power,

	syntax.Eq: bytecode.Equal, syntax.Ne: bytecode.Less | bytecode.Greater,
	syntax.Lt: bytecode.Less, syntax.Le: bytecode.Less | bytecode.Equal,
	syntax.Gt: bytecode.Greater, syntax.Ge: bytecode.Greater | bytecode.Equal,

	syntax.Neg: bytecode.Negate, syntax.Plus: bytecode.ToNumber, syntax.Not: bytecode.Not,
	syntax.ToInt: bytecode.ToInt, syntax.ToFloat: bytecode.ToFloat, syntax.Defined: bytecode.Defined,
	syntax.ElementsOf: bytecode.ElementsOf, syntax.LengthOf: bytecode.LengthOf,
	syntax.Pop: bytecode.Pop, syntax.Shift: bytecode.Shift, syntax.Copy: bytecode.Copy,
}

var comparisonSigns = map[syntax.Op]string{
	syntax.Eq: "==", syntax.Ne: "!=", syntax.Lt: "<", syntax.Le: "<=", syntax.Gt: ">", syntax.Ge: ">=",
}

func isComparison(x *syntax.Binary) bool { return syntax.Eq <= x.Op && x.Op <= syntax.Ge }

// onIntegers reports whether a family takes two integers as they are, which is
// what the fast instructions assume.
func onIntegers(family syntax.Family) bool {
	return family == syntax.Dynamic || family == syntax.Integer
}

func (f *function) unary(x *syntax.Unary, to int) {
	if x.Op == syntax.Declared {
		f.declared(x.X, to)
		return
	}
	operand := to
	if _, isThis := x.X.(*syntax.This); isThis && x.Op == syntax.Defined {
		f.quietly(x.X, to)
	} else {
		operand = f.operand(x.X)
	}
	f.at(x).emit(bytecode.Unary, operators[x.Op], to, operand, 0)
}

func (f *function) binary(x *syntax.Binary, to int) {
	switch {
	case x.Op == syntax.And || x.Op == syntax.Or:
		isFalse := f.jumpIf(x, false)
		f.emit(bytecode.LoadInt, 0, to, 1, 0)
		done := f.jump()
		f.land(isFalse...)
		f.emit(bytecode.LoadInt, 0, to, 0, 0)
		f.land(done)
	case x.Op == syntax.Same || x.Op == syntax.NotSame:
		left, right := f.operands(x.X, x.Y)
		f.at(x).emit(bytecode.Same, 0, to, left, right)
		if x.Op == syntax.NotSame {
			f.emit(bytecode.Unary, bytecode.Not, to, to, 0)
		}
	case isComparison(x):
		f.checkComparison(x)
		left, right := f.operands(x.X, x.Y)
		f.at(x).emit(bytecode.Compare, families[x.Family]|operators[x.Op], to, left, right)
	default:
		f.arithmetic(x, x.Op, x.Family, to, f.leftOperand(x, to), x.Y)
	}
}

// leftOperand compiles a call on the left straight into the result's register,
// if that is a temporary at the top. Recursive arithmetic then needs no wipe.
func (f *function) leftOperand(x *syntax.Binary, to int) int {
	if _, isName := x.X.(*syntax.Ident); !isName && len(f.unset) > 0 && f.unset[len(f.unset)-1] == to {
		f.expr(x.X, to)
		return to
	}
	return f.operandBefore(x.X, x.Y)
}

// arithmetic emits to = left op y.
func (f *function) arithmetic(at syntax.Node, op syntax.Op, family syntax.Family, to, left int, y syntax.Expr) {
	general, immediate := bytecode.Arith, bytecode.Arith
	switch {
	case op == syntax.Cat:
		general = bytecode.Concat
	case !onIntegers(family):
	case op == syntax.Add:
		general, immediate = bytecode.Add, bytecode.AddInt
	case op == syntax.Sub:
		general, immediate = bytecode.Sub, bytecode.SubInt
	case op == syntax.Mul:
		general = bytecode.Mul
	case op == syntax.Mod:
		general, immediate = bytecode.Mod, bytecode.ModInt
	}
	flags := families[family] | operators[op]
	if n, ok := smallInt(y); ok && n > 0 && immediate != bytecode.Arith {
		f.at(at).emit(immediate, flags, to, left, n)
		return
	}
	right := f.operand(y)
	f.at(at).emit(general, flags, to, left, right)
}

// jumpIf gives jumps that are taken if the truth of x is want.
func (f *function) jumpIf(x syntax.Expr, want bool) []int {
	defer f.free(f.top)
	negated := flagIf(!want, bytecode.Negated)
	switch x := x.(type) {
	case *syntax.IntLit:
		if (x.Value != 0) == want {
			return []int{f.at(x).jump()}
		}
		return nil
	case *syntax.Unary:
		if x.Op == syntax.Not {
			return f.jumpIf(x.X, !want)
		}
	case *syntax.Binary:
		switch {
		case x.Op == syntax.Or && want, x.Op == syntax.And && !want:
			return append(f.jumpIf(x.X, want), f.jumpIf(x.Y, want)...)
		case x.Op == syntax.Or, x.Op == syntax.And:
			settled := f.jumpIf(x.X, !want)
			jumps := f.jumpIf(x.Y, want)
			f.land(settled...)
			return jumps
		case isComparison(x) && onIntegers(x.Family):
			f.checkComparison(x)
			flags, left := families[x.Family]|operators[x.Op]|negated, f.operandBefore(x.X, x.Y)
			op := bytecode.JumpCompareInt
			right, ok := smallInt(x.Y)
			if !ok {
				op, right = bytecode.JumpCompare, f.operand(x.Y)
			}
			return []int{f.at(x).emit(op, flags, left, right, 0)}
		}
	}
	return []int{f.emit(bytecode.JumpIf, negated, f.operand(x), 0, 0)}
}

// checkComparison warns of a dynamic comparison that is sure to meet text.
func (f *function) checkComparison(x *syntax.Binary) {
	if x.Family == syntax.Dynamic && (isWords(x.X) || isWords(x.Y)) {
		sign := comparisonSigns[x.Op]
		f.warn(x, "%s compares numbers, and will fail on this text; write ~%s to compare text or dates, or .%s for the number that it starts with",
			sign, sign, sign)
	}
}

// isWords reports whether x gives text that is neither empty nor a number.
func isWords(x syntax.Expr) bool {
	isWord := func(x syntax.Expr, before, after string) bool {
		lit, ok := x.(*syntax.StringLit)
		if !ok || lit.Value == "" {
			return false
		}
		_, whole := value.ParseNumber(before + lit.Value + after)
		return !whole
	}
	if concat, ok := x.(*syntax.Concat); ok {
		return slices.ContainsFunc(concat.Parts, func(part syntax.Expr) bool {
			return isWord(part, "", "0") && isWord(part, "0", "0") && isWord(part, "0", "")
		})
	}
	return isWord(x, "", "")
}
