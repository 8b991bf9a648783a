package perl

import (
	"cmp"
	"math"
	"strings"
)

// expr is a parsed expression.
type expr struct {
	scalar func() Value   // its value in scalar context
	many   func() []Value // in list context, if that differs

	// What an assignment can write to: at most one of these.
	cell    *Value
	array   *[]Value
	members []expr // of a list in parentheses
}

func (e expr) list() []Value {
	if e.many != nil {
		return e.many()
	}
	return []Value{e.scalar()}
}

func constant(v Value) expr { return expr{scalar: func() Value { return v }} }

// Binding strengths of the binary operators, loosest first.
const (
	levelOr = iota + 1
	levelAnd
	levelAssign
	levelEither
	levelBoth
	levelEqual
	levelOrder
	levelSum
	levelProduct
)

func level(t token) int {
	if t.kind != tokenSymbol && t.kind != tokenWord {
		return 0
	}
	switch t.text {
	case "or":
		return levelOr
	case "and":
		return levelAnd
	case "?", "=", "+=", "-=", "*=", "/=", "%=", ".=", "||=", "&&=", "//=":
		return levelAssign
	case "||", "//":
		return levelEither
	case "&&":
		return levelBoth
	case "==", "!=", "<=>", "eq", "ne", "cmp":
		return levelEqual
	case "<", "<=", ">", ">=", "lt", "le", "gt", "ge":
		return levelOrder
	case "+", "-", ".":
		return levelSum
	case "*", "/", "%":
		return levelProduct
	}
	return 0
}

func (p *parser) expression() expr { return p.binary(levelOr) }

// binary parses operands joined by operators of that level or a tighter one.
func (p *parser) binary(loosest int) expr {
	defer p.nest()()
	left := p.unary()
	for level(p.token) >= loosest {
		op := p.advance()
		switch strength := level(op); {
		case op.text == "?":
			left = p.conditional(left)
		case strength == levelAssign:
			left = p.assignment(op, left, p.binary(levelAssign))
		default:
			left = p.operation(op, left, p.binary(strength+1))
			if (strength == levelEqual || strength == levelOrder) && level(p.token) == strength {
				p.unsupported(p.token.start, "a chain of comparisons")
			}
		}
	}
	return left
}

func (p *parser) conditional(condition expr) expr {
	defer p.nest()()
	yes := p.binary(levelAssign)
	p.expect(":")
	no := p.binary(levelEither)
	if p.accept("?") {
		no = p.conditional(no)
	}
	choose := func() expr {
		if condition.scalar().True() {
			return yes
		}
		return no
	}
	return expr{
		scalar: func() Value { return choose().scalar() },
		many:   func() []Value { return choose().list() },
	}
}

func (p *parser) operation(op token, left, right expr) expr {
	var settles func(Value) bool
	switch op.text {
	case "||", "or":
		settles = Value.True
	case "&&", "and":
		settles = func(v Value) bool { return !v.True() }
	case "//":
		settles = Value.Defined
	default:
		return expr{scalar: func() Value { return p.apply(op, left.scalar(), right.scalar()) }}
	}
	return expr{
		scalar: func() Value {
			if v := left.scalar(); settles(v) {
				return v
			}
			return right.scalar()
		},
		many: func() []Value {
			if v := left.scalar(); settles(v) {
				return []Value{v}
			}
			return right.list()
		},
	}
}

func (p *parser) apply(op token, a, b Value) Value {
	switch level(op) {
	case levelEqual, levelOrder:
		return compare(op, a, b)
	}
	if op.text == "." {
		return p.built(op.start, String(a.String()+b.String())).from(a, b)
	}
	x, y := a.float(), b.float()
	if op.text == "/" && y == 0 || op.text == "%" && b.int() == 0 {
		p.fail(op.start, "division by zero")
	}
	switch op.text {
	case "+":
		x += y
	case "-":
		x -= y
	case "*":
		x *= y
	case "/":
		x /= y
	case "%": // of integers, with the sign of the right one
		x = float64((a.int()%b.int() + b.int()) % b.int())
	}
	if math.IsInf(x, 0) || math.IsNaN(x) {
		p.fail(op.start, "the number is too large")
	}
	return float(x).from(a, b)
}

func compare(op token, a, b Value) Value {
	order := cmp.Compare(a.float(), b.float())
	if op.kind == tokenWord {
		order = strings.Compare(a.String(), b.String())
	}
	switch op.text {
	case "==", "eq":
		return boolean(order == 0)
	case "!=", "ne":
		return boolean(order != 0)
	case "<", "lt":
		return boolean(order < 0)
	case "<=", "le":
		return boolean(order <= 0)
	case ">", "gt":
		return boolean(order > 0)
	case ">=", "ge":
		return boolean(order >= 0)
	}
	return Int(order)
}

func (p *parser) assignment(op token, target, source expr) expr {
	if op.text == "=" && (target.array != nil || target.members != nil) {
		return p.listAssignment(op, target, source)
	}
	if target.cell == nil {
		p.fail(op.start, "the left of %s must be a variable such as $x", op.text)
	}
	if op.text != "=" {
		op.text = strings.TrimSuffix(op.text, "=")
		source = p.operation(op, counter(target.cell), source)
	}
	return expr{scalar: func() Value {
		*target.cell = source.scalar()
		return *target.cell
	}}
}

// counter reads a variable that is about to be updated in place, where Perl
// programs rely on starting from undef.
func counter(cell *Value) expr {
	return expr{scalar: func() Value {
		if !cell.Defined() {
			return Value{}
		}
		return *cell
	}}
}

func (p *parser) listAssignment(op token, target, source expr) expr {
	members := target.members
	if target.array != nil {
		members = []expr{target}
	}
	for _, member := range members {
		if member.cell == nil && member.array == nil {
			p.fail(op.start, "the list on the left of = may hold only variables and undef")
		}
	}
	return expr{scalar: func() Value {
		values := source.list()
		rest := values
		for i, member := range members {
			if member.array != nil {
				*member.array, rest = rest, nil
				continue
			}
			*member.cell = element(values, i)
			rest = rest[min(1, len(rest)):]
		}
		return Int(len(values))
	}}
}

func (p *parser) unary() expr {
	if p.accept("not") {
		operand := p.binary(levelAssign)
		return expr{scalar: func() Value { return boolean(!operand.scalar().True()) }}
	}
	if !p.is("!", "-", "+", `\`, "++", "--") {
		operand := p.primary()
		if p.is("++", "--") {
			return p.increment(p.advance(), operand, true)
		}
		return operand
	}
	defer p.nest()()
	op := p.advance()
	operand := p.unary()
	switch op.text {
	case "!":
		return expr{scalar: func() Value { return boolean(!operand.scalar().True()) }}
	case "-":
		return p.operation(op, constant(Int(0)), operand)
	case "+":
		return operand
	case `\`:
		if operand.cell == nil {
			p.unsupported(op.start, `a reference to anything but a variable, as in \$err,`)
		}
		return constant(Value{kind: reference, target: operand.cell})
	}
	return p.increment(op, operand, false)
}

func (p *parser) increment(op token, target expr, postfix bool) expr {
	if target.cell == nil {
		p.fail(op.start, "%s needs a variable such as $x", op.text)
	}
	op.text = op.text[:1] + "="
	update := p.assignment(op, target, constant(Int(1)))
	if !postfix {
		return update
	}
	return expr{scalar: func() Value {
		old := *target.cell
		update.scalar()
		return old
	}}
}
