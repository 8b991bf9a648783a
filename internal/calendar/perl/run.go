package perl

import (
	"fmt"
	"slices"
	"strings"
)

const (
	maxDepth  = 200      // of brackets, blocks and prefix operators
	maxString = 64 << 10 // bytes in one string
	maxWork   = 1 << 20  // list items handled and bytes built, in all
)

// Variables is what a snippet left in its outermost scalars, by name.
type Variables map[string]*Value

// Run evaluates source, which may call the functions of library.
func Run(source string, library map[string]Func) (variables Variables, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = r.error
		default:
			panic(r)
		}
	}()
	p := &parser{source: source, library: library, scopes: []scope{newScope()}}
	p.advance()
	program := p.statements()
	if p.token.kind != tokenEnd {
		p.unexpected("a statement")
	}
	program()
	return p.scopes[0].scalars, nil
}

// parser turns the source into closures. No code runs twice, so a variable is
// one cell, which is made when its name is parsed.
type parser struct {
	source  string
	token   token
	library map[string]Func
	scopes  []scope
	pending []func() // declarations, which take effect after their statement
	depth   int
	work    int
}

type scope struct {
	scalars Variables
	arrays  map[string]*[]Value
}

func newScope() scope { return scope{Variables{}, map[string]*[]Value{}} }

// failure carries an error up to Run.
type failure struct{ error }

func (p *parser) fail(at int, format string, args ...any) {
	before := p.source[:at]
	line := strings.Count(before, "\n") + 1
	column := len([]rune(before[strings.LastIndexByte(before, '\n')+1:])) + 1
	panic(failure{fmt.Errorf("line %d, column %d: %w", line, column, fmt.Errorf(format, args...))})
}

func (p *parser) unsupported(at int, what string) {
	p.fail(at, "%s is not supported in a time snippet", what)
}

func (p *parser) unexpected(wanted string) {
	t := p.token
	if what := construct(t); what != "" {
		p.unsupported(t.start, what)
	}
	if t.kind == tokenEnd {
		p.fail(t.start, "expected %s, but the snippet ends", wanted)
	}
	p.fail(t.start, "expected %s, but found %.40s", wanted, p.source[t.start:t.end])
}

// is reports whether the token is one of these words or symbols.
func (p *parser) is(texts ...string) bool {
	return (p.token.kind == tokenSymbol || p.token.kind == tokenWord) && slices.Contains(texts, p.token.text)
}

func (p *parser) accept(text string) bool {
	found := p.is(text)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(`"` + text + `"`)
	}
}

// nest counts a level of nesting, until its result is called.
func (p *parser) nest() func() {
	p.depth++
	if p.depth > maxDepth {
		p.fail(p.token.start, "the snippet nests more than %d deep", maxDepth)
	}
	return func() { p.depth-- }
}

func (p *parser) spend(at, work int) {
	p.work += work
	if p.work > maxWork {
		p.fail(at, "the snippet handles more than %d list items and bytes", maxWork)
	}
}

// built accounts for a string that the snippet has made.
func (p *parser) built(at int, v Value) Value {
	if len(v.text) > maxString {
		p.fail(at, "a string is longer than %d bytes", maxString)
	}
	p.spend(at, len(v.text))
	return v
}

func unset(name string) *Value {
	return &Value{Fault: fmt.Errorf("$%s has no value", name)}
}

func (p *parser) scalarCell(name string) *Value {
	for i := len(p.scopes) - 1; i >= 0; i-- {
		if cell := p.scopes[i].scalars[name]; cell != nil {
			return cell
		}
	}
	cell := unset(name)
	p.scopes[0].scalars[name] = cell
	return cell
}

func (p *parser) arrayCell(name string) *[]Value {
	for i := len(p.scopes) - 1; i >= 0; i-- {
		if cell := p.scopes[i].arrays[name]; cell != nil {
			return cell
		}
	}
	cell := new([]Value)
	p.scopes[0].arrays[name] = cell
	return cell
}

// declarePending makes the variables of my visible. Until then, the $x on the
// right of "my $x = $x + 1" is still the older one.
func (p *parser) declarePending() {
	for _, declare := range p.pending {
		declare()
	}
	p.pending = nil
}

// enter opens a scope, until its result is called.
func (p *parser) enter() func() {
	leave := p.nest()
	p.scopes = append(p.scopes, newScope())
	return func() {
		p.scopes = p.scopes[:len(p.scopes)-1]
		leave()
	}
}

func (p *parser) statements() func() {
	var body []func()
	for p.token.kind != tokenEnd && !p.is("}") {
		if !p.accept(";") {
			body = append(body, p.statement())
		}
	}
	return func() {
		for _, statement := range body {
			statement()
		}
	}
}

func (p *parser) statement() func() {
	switch {
	case p.is("{"):
		return p.block()
	case p.is("if", "unless"):
		return p.branch()
	case p.accept("use"):
		if !p.is("strict", "warnings", "Date::Manip") {
			p.unsupported(p.token.start, "loading a module with use "+p.token.text)
		}
		p.advance()
		return func() {}
	}
	e := p.expression()
	run := func() { e.scalar() }
	if p.is("if", "unless") {
		wanted := p.advance().text == "if"
		condition := p.expression()
		run = func() {
			if condition.scalar().True() == wanted {
				e.scalar()
			}
		}
	}
	p.declarePending()
	if p.token.kind != tokenEnd && !p.is("}") {
		p.expect(";")
	}
	return run
}

func (p *parser) block() func() {
	defer p.enter()()
	p.expect("{")
	body := p.statements()
	p.expect("}")
	return body
}

// branch parses from an if, an unless or an elsif to the end of the chain.
func (p *parser) branch() func() {
	defer p.enter()()
	wanted := p.advance().text != "unless"
	p.expect("(")
	condition := p.expression()
	p.expect(")")
	p.declarePending()
	then, otherwise := p.block(), func() {}
	if p.is("elsif") {
		otherwise = p.branch()
	} else if p.accept("else") {
		otherwise = p.block()
	}
	return func() {
		if condition.scalar().True() == wanted {
			then()
		} else {
			otherwise()
		}
	}
}
