package perl

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/spell"
)

func (p *parser) primary() expr {
	switch t := p.token; {
	case t.kind == tokenNumber:
		return p.number(p.advance())
	case t.kind == tokenQuoted:
		return constant(String(unquoter.Replace(p.advance().text)))
	case t.kind == tokenTemplate:
		return p.template(p.advance())
	case t.kind == tokenScalar:
		p.advance()
		if p.is("[") {
			return p.subscript(p.arrayVariable(t, p.arrayCell(t.text)))
		}
		if p.is("{") {
			p.unsupported(t.start, "the hash %"+t.text)
		}
		return scalarVariable(p.scalarCell(t.text))
	case t.kind == tokenArray:
		return p.arrayVariable(p.advance(), p.arrayCell(t.text))
	case t.kind == tokenLastIndex:
		array := p.arrayCell(p.advance().text)
		return expr{scalar: func() Value { return Int(len(*array) - 1) }}
	case p.is("("):
		list := p.parentheses(p.expression)
		if p.is("[") {
			return p.subscript(list)
		}
		return list
	case p.accept("my"):
		if p.is("(") {
			return p.parentheses(p.declaration)
		}
		return p.declaration()
	case p.is("undef"):
		return p.declaration()
	case p.accept("&"), t.kind == tokenWord:
		return p.call()
	}
	p.unexpected("a value")
	return expr{}
}

func (p *parser) number(t token) expr {
	digits := strings.ReplaceAll(t.text, "_", "")
	if digits[0] != '0' || strings.Contains(digits, ".") {
		return constant(float(String(digits).float()))
	}
	n, err := strconv.ParseInt(digits, 8, 64)
	if err != nil {
		p.fail(t.start, "Perl reads %s as an octal number, which it is not: drop the leading 0", t.text)
	}
	return constant(Int(int(n)))
}

func scalarVariable(cell *Value) expr {
	return expr{cell: cell, scalar: func() Value { return *cell }}
}

// An array is only ever replaced whole, so lists may share their storage.
func (p *parser) arrayVariable(t token, cell *[]Value) expr {
	return expr{
		array:  cell,
		scalar: func() Value { return Int(len(*cell)) },
		many: func() []Value {
			p.spend(t.start, 1)
			return *cell
		},
	}
}

// declaration parses one variable after my, or an undef that holds a place.
func (p *parser) declaration() expr {
	t, scope := p.token, p.scopes[len(p.scopes)-1]
	switch {
	case p.accept("undef"):
		return expr{cell: new(Value), scalar: func() Value { return Value{} }}
	case t.kind == tokenScalar:
		cell := unset(p.advance().text)
		p.pending = append(p.pending, func() { scope.scalars[t.text] = cell })
		return scalarVariable(cell)
	case t.kind == tokenArray:
		cell := new([]Value)
		p.pending = append(p.pending, func() { scope.arrays[t.text] = cell })
		return p.arrayVariable(p.advance(), cell)
	}
	p.unexpected("a variable")
	return expr{}
}

func (p *parser) parentheses(member func() expr) expr {
	at := p.token.start
	p.expect("(")
	members := []expr{}
	for !p.is(")") {
		members = append(members, member())
		if !p.accept(",") {
			break
		}
	}
	p.expect(")")
	return expr{
		members: members,
		scalar: func() (last Value) {
			for _, m := range members {
				last = m.scalar()
			}
			return last
		},
		many: func() (values []Value) {
			for _, m := range members {
				more := m.list()
				p.spend(at, len(more))
				values = append(values, more...)
			}
			return values
		},
	}
}

func (p *parser) subscript(list expr) expr {
	p.expect("[")
	index := p.expression()
	p.expect("]")
	return expr{scalar: func() Value {
		values, i := list.list(), index.scalar()
		return element(values, i.int()).from(i)
	}}
}

// element counts a negative index from the end.
func element(values []Value, index int) Value {
	i := index
	if i < 0 {
		i += len(values)
	}
	if i < 0 || i >= len(values) {
		return Value{Fault: fmt.Errorf("a list of %d has no item [%d]", len(values), index)}
	}
	return values[i]
}

func (p *parser) call() expr {
	if p.token.kind != tokenWord || construct(p.token) != "" {
		p.unexpected("a function")
	}
	t := p.advance()
	name := strings.TrimPrefix(t.text, "Date::Manip::")
	if f := unaryBuiltins[name]; f != nil {
		operand := p.operand()
		return expr{scalar: func() Value { return f(operand.scalar()) }}
	}
	f := p.library[name]
	if f == nil {
		f = listBuiltins[name]
	}
	if f == nil {
		known := slices.Concat(slices.Sorted(maps.Keys(p.library)), slices.Sorted(maps.Keys(unaryBuiltins)), slices.Sorted(maps.Keys(listBuiltins)))
		p.fail(t.start, "the function %s is not supported in a time snippet%s", name, spell.Hint(name, known))
	}
	// Only time, which takes no argument, is ever written without parentheses.
	args := func() []Value { return nil }
	if name != "time" || p.is("(") {
		args = p.parentheses(p.expression).many
	}
	invoke := func(list bool) []Value {
		results, err := f(args(), list)
		if err != nil {
			p.fail(t.start, "%s: %w", name, err)
		}
		for _, v := range results {
			p.built(t.start, v)
		}
		return results
	}
	return expr{
		scalar: func() Value { return element(invoke(false), -1) },
		many:   func() []Value { return invoke(true) },
	}
}

// operand parses the argument of int($x) or of "defined $x".
func (p *parser) operand() expr {
	if p.is("(") {
		return p.parentheses(p.expression)
	}
	return p.binary(levelSum)
}

// unquoter undoes the escapes of a string in single quotes.
var unquoter = strings.NewReplacer(`\\`, `\`, `\'`, `'`)

// template parses a string in double quotes.
func (p *parser) template(t token) expr {
	var parts []expr
	for rest := t.text; rest != ""; {
		part, size := p.templatePart(rest, t.end-1-len(rest))
		parts, rest = append(parts, part), rest[size:]
	}
	return expr{scalar: func() Value {
		var out strings.Builder
		var result Value
		for _, part := range parts {
			v := part.scalar()
			out.WriteString(v.String())
			if out.Len() > maxString {
				break
			}
			result = result.from(v)
			if !v.At.IsZero() {
				result.At = v.At
			}
		}
		result.kind, result.text = text, out.String()
		return p.built(t.start, result)
	}}
}

func (p *parser) templatePart(s string, at int) (part expr, size int) {
	switch s[0] {
	case '\\':
		if i := strings.IndexByte("ntr", s[1]); i >= 0 {
			return constant(String("\n\t\r"[i : i+1])), 2
		}
		if isWord(s[1]) {
			p.unsupported(at, "the escape "+s[:2])
		}
		return constant(String(s[1:2])), 2
	case '$':
		return p.templateVariable(s, at)
	case '@':
		if len(s) > 1 && (isLetter(s[1]) || s[1] == '{' || s[1] == '$') {
			p.unsupported(at, "an array inside a string")
		}
	}
	size = skip(s, 1, func(c byte) bool { return c != '\\' && c != '$' && c != '@' })
	return constant(String(s[:size])), size
}

// templateVariable parses $x, ${x}, $a[1] or $a[$i] inside a string.
func (p *parser) templateVariable(s string, at int) (part expr, size int) {
	name, size := variableName(s[1:])
	if size == 0 {
		p.unsupported(at, "a $ in a string that is not $name or ${name}")
	}
	size++
	if s[1] == '{' || !strings.HasPrefix(s[size:], "[") {
		return scalarVariable(p.scalarCell(name)), size
	}
	inside, _, closed := strings.Cut(s[size+1:], "]")
	var index expr
	if n, err := strconv.Atoi(inside); closed && err == nil {
		index = constant(Int(n))
	} else if other, _ := variableName(strings.TrimPrefix(inside, "$")); closed && other != "" && inside == "$"+other {
		index = scalarVariable(p.scalarCell(other))
	} else {
		p.unsupported(at, "an index in a string that is not a number or a variable")
	}
	array := p.arrayCell(name)
	return expr{scalar: func() Value { return element(*array, index.scalar().int()) }}, size + len(inside) + 2
}
