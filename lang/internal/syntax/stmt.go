package syntax

// statements parses up to a token that cannot begin a statement.
func (p *parser) statements(list []Stmt) []Stmt {
	for !p.atEndOfList() && !p.tok.is("case") && !p.tok.is("default") && !p.tok.is("catch") {
		list = p.listedStatement(list)
	}
	return list
}

func (s *scanner) atEndOfList() bool {
	switch s.tok.kind {
	case '}', ']', ')', tEOF, tEndTag:
		return true
	}
	return false
}

// plainStatements parses statements among which no case or catch belongs.
func (p *parser) plainStatements(list []Stmt) []Stmt {
	for !p.atEndOfList() {
		list = p.listedStatement(list)
	}
	return list
}

func (p *parser) block() []Stmt {
	open := p.tok
	p.expect('{', `"{"`)
	body := p.plainStatements(nil)
	p.closing('}', open)
	return body
}

// body parses the statement that an if or a loop controls.
func (p *parser) body() []Stmt {
	if p.tok.kind == '{' && !p.in.has("[") {
		return p.block()
	}
	var list []Stmt
	p.layout.mark(p.tok.pos, StartsBody)
	for p.tok.kind == tName && p.colonFollows() {
		list = p.statement(list) // a label
	}
	return p.statement(list)
}

func (p *parser) loopBody() []Stmt {
	inLoop := p.inLoop
	p.inLoop = true
	body := p.body()
	p.inLoop = inLoop
	return body
}

// endStatement moves past a semicolon, where one is needed.
func (s *scanner) endStatement() {
	if !s.atEndOfStatement() {
		s.failExpected(`";"`)
	}
	s.accept(';')
}

func (s *scanner) atEndOfStatement() bool {
	return s.tok.kind == ';' || s.tok.kind == tEndOfCode || s.atEndOfList()
}

// statement parses one statement, and appends the nodes for it to list.
func (p *parser) statement(list []Stmt) []Stmt {
	defer p.leave(p.enter())
	t := p.tok
	p.layout.mark(t.pos, StartsStatement)
	switch {
	case p.accept(';'):
		return list
	case t.kind == '{' && p.in.has("["):
		p.next()
		p.layout.fuse(p.tok.pos)
		p.next()
		list = p.plainStatements(list)
		p.layout.mark(p.tok.pos, EndsGroup)
		p.expect(']', `"]}" to close "{["`)
		p.closing('}', t)
		return list
	case t.kind == '{':
		return append(list, &Block{Pos: t.pos, Body: p.block()})
	case t.kind == tEndOfCode:
		return p.templateText(list)
	case t.kind == tName && p.colonFollows():
		p.layout.mark(t.pos, StartsClause)
		p.next()
		p.next()
		return append(list, &Label{Pos: t.pos, Name: t.text})
	case t.is("var"), t.is("static"):
		list = p.variables(list)
		p.endStatement()
		return list
	case t.is("load"):
		p.load()
		p.endStatement()
		return list
	case t.kind == tKeyword:
		if s := p.compoundStatement(); s != nil {
			return append(list, s)
		}
	}
	s := p.simpleStatement()
	if t.is("break") || t.is("continue") {
		p.accept(';')
	} else {
		p.endStatement()
	}
	return append(list, s)
}

// compoundStatement parses a statement that holds others, or returns nil.
func (p *parser) compoundStatement() Stmt {
	switch p.tok.text {
	case "function", "method", "DEFINE_SUBPROCESS":
		p.skipSpace()
		if p.in.has("(") {
			return nil // an anonymous function begins an expression
		}
		fn := p.function()
		return &FuncDecl{Pos: fn.Pos, Func: fn}
	case "object":
		return p.object()
	case "if":
		return p.ifStatement()
	case "switch":
		return p.switchStatement()
	case "while":
		loop := &Loop{Pos: p.tok.pos, Test: p.condition()}
		loop.Body = p.loopBody()
		return loop
	case "do":
		return p.doStatement()
	case "for":
		return p.forStatement()
	case "foreach":
		return p.foreachStatement()
	case "try":
		return p.tryStatement()
	case "catch":
		p.fail(`a catch is a label inside the braces of its try: try (e) { ... catch Exception: ... }`)
	case "case", "default":
		p.fail("%q belongs directly inside the braces of a switch", p.tok.text)
	case "else":
		p.fail(`this "else" follows no "if"; look for a stray ";" or missing braces above it`)
	}
	return nil
}

// simpleStatement parses a statement up to its semicolon.
func (p *parser) simpleStatement() Stmt {
	t := p.tok
	operand := func() Expr {
		p.next()
		return p.expr()
	}
	switch t.text {
	case "import":
		return &Import{Pos: t.pos, X: operand()}
	case "throw":
		return &Throw{Pos: t.pos, Value: operand()}
	case "debug", "warning", "panic":
		return &Print{Pos: t.pos, Word: t.text, Value: operand()}
	case "delete":
		return &Delete{Pos: t.pos, Target: p.target(operand(), t)}
	case "return":
		p.next()
		if p.atEndOfStatement() {
			return &Return{Pos: t.pos}
		}
		return &Return{Pos: t.pos, Value: p.expr()}
	case "exit":
		p.next()
		if !p.atEndOfStatement() {
			p.fail(`exit takes no argument; write "exit;", or use panic to fail`)
		}
		return &Exit{Pos: t.pos}
	case "goto":
		p.next()
		label := p.name("a label")
		return &Goto{Pos: label.Pos, Name: label.Name}
	case "break", "continue":
		if !p.inLoop {
			p.fail("this %q is in no loop; note that a switch needs none, since its cases never fall through", t.text)
		}
		p.next()
		if t.text == "break" {
			return &Break{Pos: t.pos}
		}
		return &Continue{Pos: t.pos}
	}
	x := p.expr()
	if id, ok := x.(*Ident); ok && p.tok.kind == tName && p.tok.pos.Line() == id.Line() {
		failAt(id.Pos, `unexpected name %s; a declaration begins with "var", "function" or "object"`, quote(id.Name))
	}
	return &ExprStmt{Pos: t.pos, X: x}
}

// name parses a name that is not a reserved word.
func (s *scanner) name(what string) *Ident {
	id := &Ident{Pos: s.tok.pos, Name: s.tok.text}
	s.expect(tName, what)
	return id
}

// dottedName parses the name of an object.
func (p *parser) dottedName() Expr {
	defer p.leave(p.enter())
	var x Expr = &This{Pos: p.tok.pos}
	if p.tok.is("this") {
		p.next()
	} else {
		x = p.name("the name of an object")
	}
	for p.tok.kind == '.' {
		p.deepen()
		x = p.member(x)
	}
	return x
}

func (p *parser) variables(list []Stmt) []Stmt {
	static := p.tok.is("static")
	for {
		p.next()
		id := p.name("the name of a variable")
		decl := &VarDecl{Pos: id.Pos, Name: id.Name, Static: static}
		if op := p.tok; op.is("=") || op.is(":=") {
			p.next()
			decl.Value = assigned(op, p.expr())
		}
		list = append(list, decl)
		if p.tok.kind != ',' {
			return list
		}
	}
}

// function parses a function or method, with or without a name.
func (p *parser) function() *FuncLit {
	fn := &FuncLit{Pos: p.tok.pos, Method: p.tok.is("method")}
	p.next()
	if p.tok.kind != '(' {
		id := p.name("the name of a function")
		fn.Pos, fn.Name = id.Pos, id.Name
	}
	open := p.tok
	p.expect('(', `"(" and the function's parameters`)
	seen := map[string]bool{}
	p.commaList(')', open, func() {
		id := p.parameter(fn)
		if seen[id.Name] {
			failAt(id.Pos, "there are two parameters called %s", quote(id.Name))
		}
		seen[id.Name] = true
	})
	p.sealed(func() { fn.Body = p.block() })
	return fn
}

func (p *parser) parameter(fn *FuncLit) *Ident {
	const what = "the name of a parameter"
	switch {
	case p.tok.is("@") && fn.Rest == nil:
		p.next()
		fn.Rest = p.name(what)
		return fn.Rest
	case p.tok.is("%") && fn.Named == nil:
		p.next()
		fn.Named = p.name(what)
		return fn.Named
	case fn.Rest != nil || fn.Named != nil:
		p.fail("plain parameters come first, then at most one @rest and one %%named")
	}
	id := p.name(what)
	fn.Params = append(fn.Params, id)
	return id
}

func (p *parser) object() Stmt {
	p.next()
	id := p.name("the name of an object")
	decl := &ObjectDecl{Pos: id.Pos, Name: id.Name}
	if p.tok.kind == tName {
		decl.Parent = p.dottedName()
	}
	if p.tok.kind != '{' {
		p.failExpected(`"{", as in "object Name Parent { ... }"`)
	}
	p.sealed(func() { decl.Body = p.block() })
	return decl
}

// condition parses a keyword and the expression in parentheses after it.
func (p *parser) condition() Expr {
	p.next()
	return p.parenthesized()
}

func (p *parser) ifStatement() Stmt {
	s := &If{Pos: p.tok.pos}
	for {
		test := p.condition()
		s.Branches = append(s.Branches, Branch{Test: test, Body: p.body()})
		if !p.tok.is("else") {
			return s
		}
		p.layout.markContinues(p.tok.pos, s.Pos)
		p.next()
		if !p.tok.is("if") {
			s.Else = p.body()
			return s
		}
	}
}

// acceptClause moves past the word that begins a clause of a switch or a try, if it comes next.
func (s *scanner) acceptClause(word string) bool {
	if !s.tok.is(word) {
		return false
	}
	s.layout.mark(s.tok.pos, StartsClause)
	s.next()
	return true
}

func (p *parser) switchStatement() Stmt {
	block := &Block{Pos: p.tok.pos}
	p.next()
	open := p.tok
	if !p.accept('{') {
		p.fail(`a switch has no subject, and each case is a whole condition: switch { case n == 1: ... }`)
	}
	block.Body = p.statements(nil)
	choice := &If{Pos: block.Pos}
	for p.acceptClause("case") {
		test := p.expr()
		p.expect(':', `":" after the case's condition`)
		choice.Branches = append(choice.Branches, Branch{Test: test, Body: p.statements(nil)})
	}
	if p.acceptClause("default") {
		p.expect(':', `":" after "default"`)
		choice.Else = p.statements(nil)
		if p.tok.is("case") || p.tok.is("default") {
			p.fail(`"default:" must be the last part of its switch`)
		}
	}
	p.closing('}', open)
	if len(choice.Branches) == 0 {
		block.Body = append(block.Body, &Block{Pos: block.Pos, Body: choice.Else})
	} else {
		block.Body = append(block.Body, choice)
	}
	return block
}

func (p *parser) doStatement() Stmt {
	loop := &Loop{Pos: p.tok.pos, TestLast: true}
	p.next()
	loop.Body = p.loopBody()
	if !p.tok.is("while") {
		p.failExpected(`"while" after the body of "do"`)
	}
	p.layout.markContinues(p.tok.pos, loop.Pos)
	loop.Test = p.condition()
	p.endStatement()
	return loop
}

func (p *parser) forStatement() Stmt {
	const semicolon = `";" (to walk a container, use foreach)`
	loop := &Loop{Pos: p.tok.pos}
	p.next()
	open := p.tok
	p.expect('(', `"("`)
	if p.tok.is("var") {
		loop.Init = p.variables(nil)
	} else if p.tok.kind != ';' {
		loop.Init = []Stmt{&ExprStmt{Pos: p.tok.pos, X: p.expr()}}
	}
	p.expect(';', semicolon)
	if p.tok.kind != ';' {
		loop.Test = p.expr()
	}
	p.expect(';', semicolon)
	if p.tok.kind != ')' {
		loop.Step = p.expr()
	}
	p.closing(')', open)
	loop.Body = p.loopBody()
	return loop
}

func (p *parser) foreachStatement() Stmt {
	loop := &Foreach{Pos: p.tok.pos}
	p.next()
	loop.Values = p.accept('[')
	if loop.Values {
		p.expect(']', `"]"`)
	}
	loop.Var = p.name(`a name, as in "foreach key (list)" or "foreach[] value (list)"`)
	p.layout.mark(p.tok.pos, StartsHeader)
	loop.List = p.parenthesized()
	loop.Body = p.loopBody()
	return loop
}

func (p *parser) tryStatement() Stmt {
	s := &Try{Pos: p.tok.pos}
	p.next()
	if open := p.tok; p.accept('(') {
		s.Var = p.name("a name for the exception")
		p.closing(')', open)
	}
	open := p.tok
	p.expect('{', `"{"`)
	s.Body = p.statements(nil)
	for p.acceptClause("catch") {
		class := p.dottedName()
		p.expect(':', `":", as in "catch Exception:"`)
		s.Catches = append(s.Catches, Catch{Class: class, Body: p.statements(nil)})
	}
	p.closing('}', open)
	return s
}
