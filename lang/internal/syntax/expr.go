package syntax

import "strings"

// The levels of precedence, loosest first.
const (
	precNone = iota
	precAssign
	precCond
	precOr
	precAnd
	precCompare
	precCat
	precAdd
	precMul
	precPow
	precPrefix
)

// operatorPrecedence holds that of each infix operator.
var operatorPrecedence = [...]int{
	Or: precOr, And: precAnd, Cat: precCat, Add: precAdd, Sub: precAdd, Mul: precMul, Div: precMul, Mod: precMul, Pow: precPow,
	Eq: precCompare, Ne: precCompare, Lt: precCompare, Le: precCompare, Gt: precCompare, Ge: precCompare, Same: precCompare, NotSame: precCompare,
}

// precedence returns how tightly t binds as an infix operator.
func (t token) precedence() int {
	switch t.kind {
	case tAssign, tSwap:
		return precAssign
	case '?':
		return precCond
	case tMatch:
		return precCompare
	case tOperator:
		return operatorPrecedence[t.op]
	}
	return precNone
}

func (p *parser) expr() Expr { return p.exprFrom(precAssign) }

// exprFrom parses an expression whose operators bind at least as tightly as loosest.
func (p *parser) exprFrom(loosest int) Expr {
	defer p.leave(p.enter())
	x := p.prefix()
	for p.tok.precedence() >= loosest {
		x = p.infix(x)
	}
	return x
}

// infix parses an operator and what follows it, given its left operand.
func (p *parser) infix(x Expr) Expr {
	t := p.tok
	if chain, ok := x.(*Concat); ok && t.is("~") {
		p.next()
		chain.Parts = append(chain.Parts, p.exprFrom(precCat+1))
		return chain
	}
	p.deepen()
	if t.kind == tMatch {
		return p.match(x)
	}
	p.next()
	switch {
	case t.kind == tAssign:
		assign := &Assign{Pos: t.pos, Op: t.op, Family: t.family, Target: p.target(x, t)}
		assign.Value = assigned(t, p.expr())
		if t.op == Copy {
			assign.Op = Set
		}
		return assign
	case t.kind == tSwap:
		return &Swap{Pos: t.pos, X: p.target(x, t), Y: p.target(p.exprFrom(precCond), t)}
	case t.kind == '?':
		then := p.expr()
		p.layout.mark(p.tok.pos, SplitsChoice)
		p.expect(':', `":" to go with "?"`)
		return &Cond{Pos: t.pos, Test: x, Then: then, Else: p.expr()}
	case t.op == Cat:
		return &Concat{Pos: t.pos, Parts: []Expr{x, p.exprFrom(precCat + 1)}}
	case t.op == Pow:
		return &Binary{Pos: t.pos, Op: Pow, Family: t.family, X: x, Y: p.exprFrom(precPow)}
	}
	return &Binary{Pos: t.pos, Op: t.op, Family: t.family, X: x, Y: p.exprFrom(t.precedence() + 1)}
}

// assigned returns what the assignment operator op stores, given its right side.
func assigned(op token, x Expr) Expr {
	if op.op == Copy {
		return &Unary{Pos: op.pos, Op: Copy, X: x}
	}
	return x
}

func isTarget(x Expr) bool {
	switch x.(type) {
	case *Ident, *Member, *Index:
		return true
	}
	return false
}

// target checks that op can change x.
func (p *parser) target(x Expr, op token) Expr {
	if !isTarget(x) {
		failAt(op.pos, "%q needs a variable, a member or an element", op.text)
	}
	return x
}

// operand moves past a prefix operator, and parses what it applies to.
func (p *parser) operand() Expr {
	p.next()
	return p.exprFrom(precPrefix)
}

// prefix parses an operand, with the operators before and after it.
func (p *parser) prefix() Expr {
	p.layout.mark(p.tok.pos, StartsOperand)
	switch t := p.tok; {
	case t.kind == '!':
		return &Unary{Pos: t.pos, Op: Not, X: p.operand()}
	case t.kind == tIncDec:
		return &IncDec{Pos: t.pos, Op: t.op, Target: p.target(p.operand(), t)}
	case t.is("+"):
		return &Unary{Pos: t.pos, Op: Plus, X: p.operand()}
	case t.is("-"):
		p.next()
		if p.tok.kind == tNumber {
			return p.number(t.pos, "-")
		}
		return &Unary{Pos: t.pos, Op: Neg, X: p.exprFrom(precPrefix)}
	case t.is("*"):
		p.next()
		return p.callWithThis(t)
	case t.kind == tKeyword:
		if x := p.keywordOperator(); x != nil {
			return x
		}
	}
	x := p.primary()
	if id, ok := x.(*Ident); ok && p.tok.kind == tEncode {
		id.Name = "encode_" + id.Name
		return &Call{Pos: id.Pos, Fn: id, Args: []Arg{{Value: p.operand()}}}
	}
	return p.postfix(x)
}

var wordOperators = map[string]Op{"defined": Defined, "elementsof": ElementsOf, "lengthof": LengthOf, "pop": Pop, "shift": Shift}

// keywordOperator parses an operator that is a word, or returns nil.
func (p *parser) keywordOperator() Expr {
	t := p.tok
	switch t.text {
	case "declared":
		x := p.operand()
		if _, ok := x.(*This); !ok {
			p.target(x, t)
		}
		return &Unary{Pos: t.pos, Op: Declared, X: x}
	case "defined", "elementsof", "lengthof":
		return &Unary{Pos: t.pos, Op: wordOperators[t.text], X: p.operand()}
	case "pop", "shift":
		return p.postfix(&Unary{Pos: t.pos, Op: wordOperators[t.text], X: p.callLikeOperand(precPrefix)})
	case "eval":
		return p.postfix(&Eval{Pos: t.pos, Text: p.callLikeOperand(precCat)})
	case "push", "unshift":
		list := p.listOperand()
		return &Push{Pos: t.pos, Front: t.text == "unshift", List: list, Value: p.expr()}
	case "next", "prev":
		list := p.listOperand()
		return &Neighbor{Pos: t.pos, Prev: t.text == "prev", List: list, Key: p.exprFrom(precPrefix)}
	case "asm":
		p.fail("asm is not supported: BOSE has a virtual machine of its own; write the code in SPL")
	}
	return nil
}

// callLikeOperand parses the operand of a keyword that may be written like a
// call, so that shift(q).id is a member of what shift gives.
func (p *parser) callLikeOperand(loosest int) Expr {
	p.next()
	if p.tok.kind == '(' {
		return p.parenthesized()
	}
	return p.exprFrom(loosest)
}

// listOperand parses "push list," and the like.
func (p *parser) listOperand() Expr {
	word := p.tok
	p.next()
	var list Expr
	if open := p.tok; p.accept('(') {
		list = p.expr()
		if p.tok.kind == ',' {
			failAt(word.pos, `%s takes no parentheses; write "%[1]s list, x"`, word.text)
		}
		p.closing(')', open)
		list = p.postfix(list)
	} else {
		list = p.exprFrom(precPrefix)
	}
	if !p.accept(',') {
		p.failExpected(`",", as in "` + word.text + ` list, x"`)
	}
	return list
}

// callWithThis parses what follows the star of *f(x).
func (p *parser) callWithThis(star token) Expr {
	x := p.primary()
	for {
		x = p.suffix(x)
		if x == nil {
			failAt(star.pos, `a leading "*" needs a call, as in *Parent.init(x)`)
		}
		if call, ok := x.(*Call); ok {
			call.PassThis = true
			return p.postfix(call)
		}
	}
}

func (p *parser) postfix(x Expr) Expr {
	for {
		longer := p.suffix(x)
		if longer == nil {
			return x
		}
		x = longer
	}
}

// suffix parses one call, subscript, member, ++ or -- after x, or returns nil.
func (p *parser) suffix(x Expr) Expr {
	switch t := p.tok; t.kind {
	case '(':
		p.deepen()
		return &Call{Pos: x.Position(), Fn: x, Args: p.arguments()}
	case '.':
		p.skipSpace()
		if p.in.has("[") {
			p.next()
			return p.suffix(x)
		}
		p.deepen()
		return p.member(x)
	case '[':
		p.deepen()
		p.next()
		index := &Index{Pos: t.pos, X: x, Key: p.expr()}
		p.closing(']', t)
		return index
	case tIncDec:
		p.deepen()
		p.next()
		return &IncDec{Pos: t.pos, Op: t.op, Postfix: true, Target: p.target(x, t)}
	}
	return nil
}

// member parses ".name", where the name may be a reserved word or a number.
func (p *parser) member(x Expr) Expr {
	p.skipSpace()
	m := &Member{Pos: p.in.pos(), X: x}
	if isDigit(p.in.peek(0)) {
		p.notePiece(Word)
		m.Name = p.in.word()
	} else {
		p.next()
		if !p.atAnyWord() {
			p.failExpected(`a member's name after "." (to join text, use "~")`)
		}
		m.Name = p.tok.text
		p.layout.at(p.tok.pos).setClass(Word)
	}
	p.next()
	return m
}

// atAnyWord reports whether the current token is a name or any reserved word.
func (s *scanner) atAnyWord() bool { return s.tok.text != "" && isLetter(s.tok.text[0]) }

// key parses the "word:" before an element or argument, if there is one.
func (p *parser) key() (word string, ok bool) {
	if !p.atAnyWord() || !p.colonFollows() {
		return "", false
	}
	word = p.tok.text
	p.layout.at(p.tok.pos).setClass(Word)
	p.next()
	p.next()
	return word, true
}

// commaList parses items up to and including closer. A comma may follow the last.
func (p *parser) commaList(closer kind, open token, item func()) {
	for p.tok.kind != closer && p.tok.kind != tEOF {
		item()
		if !p.accept(',') {
			break
		}
	}
	p.closing(closer, open)
}

func (p *parser) arguments() []Arg {
	var args []Arg
	open := p.tok
	p.next()
	p.commaList(')', open, func() {
		arg := Arg{Pos: p.tok.pos}
		if name, ok := p.key(); ok {
			arg.Kind, arg.Name = NamedArg, name
		} else if p.accept('@') {
			arg.Kind = SpreadArg
		} else if p.tok.is("%") {
			p.next()
			arg.Kind = SpreadNamedArg
		}
		arg.Value = p.expr()
		args = append(args, arg)
	})
	return args
}

func (p *parser) arrayLit() Expr {
	open := p.tok
	lit := &ArrayLit{Pos: open.pos}
	p.next()
	p.commaList(']', open, func() {
		var elem Elem
		pos := p.tok.pos
		if word, ok := p.key(); ok {
			elem.Key = &StringLit{Pos: pos, Value: word}
		}
		elem.Value = p.expr()
		if elem.Key == nil && (p.accept(tArrow) || p.accept(':')) {
			elem.Key = elem.Value
			elem.Value = p.expr()
		}
		lit.Elems = append(lit.Elems, elem)
	})
	return lit
}

func (p *parser) parenthesized() Expr {
	open := p.tok
	p.expect('(', `"("`)
	x := p.expr()
	p.closing(')', open)
	return x
}

func (p *parser) primary() Expr {
	p.layout.mark(p.tok.pos, StartsOperand)
	switch t := p.tok; t.kind {
	case tName:
		return p.name("")
	case tNumber:
		return p.number(t.pos, "")
	case tQuote:
		return p.quoted()
	case tFileAs:
		return p.fileAsValue()
	case tDollar:
		p.next()
		if strings.Contains("[]#", t.text[1:]) {
			return &Round{Pos: t.pos, What: t.text[1]}
		}
		return &Capture{Pos: t.pos, Name: captureName(&input{text: t.text, off: 1})}
	case '(':
		return p.parenthesized()
	case '[':
		return p.arrayLit()
	case '{':
		p.fail(`expected a value, found "{"; a hash is written [key: value]`)
	case '#':
		p.skipSpace()
		if !p.in.has("(") {
			p.fail(`unexpected "#"; a comment begins with "//"`)
		}
		return &Unary{Pos: t.pos, Op: ToInt, X: p.condition()}
	case '.':
		if isDigit(p.in.peek(0)) {
			p.in.off--
			p.scanNumber()
			return p.number(t.pos, "")
		}
		return &Unary{Pos: t.pos, Op: ToFloat, X: p.condition()}
	case tKeyword:
		return p.keywordOperand()
	case tOperator:
		switch in := p.in; {
		case t.text == "<" && in.skip(">"):
			return p.templateLit(&textMode{})
		case t.text == "<" && in.skip(":>"):
			return p.templateLit(&textMode{indented: true})
		case (t.text == "<" || t.text == ">") && in.skip(t.text):
			return p.hereDocument()
		case t.text == "/":
			p.fail(`expected a value, found "/"; a pattern stands only after "=~" or "!~"`)
		}
	}
	p.failExpected("a value")
	return nil
}

func (p *parser) keywordOperand() Expr {
	switch t := p.tok; t.text {
	case "undef":
		p.next()
		return &Undef{Pos: t.pos}
	case "this":
		p.next()
		return &This{Pos: t.pos}
	case "function", "method", "DEFINE_SUBPROCESS":
		return p.function()
	case "new":
		p.next()
		x := &New{Pos: t.pos, Class: p.dottedName()}
		if p.tok.kind == '(' {
			x.Args = p.arguments()
		}
		return x
	}
	p.failExpected("a value")
	return nil
}
