// Package compile turns SPL source into bytecode. It resolves names and labels,
// and warns of what is likely to fail at run time; package syntax reads the text.
//
// Whether a variable needs a cell shows only after its first uses have been
// compiled. So code is generated once to learn that, and once more if any did.
package compile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// Options say how to compile.
type Options struct {
	Syntax  syntax.Options
	Library *builtin.Library
	// ReservedPrefix makes it an error for a script to call an unknown function
	// whose name starts with it.
	ReservedPrefix string
	// Pauses puts a Pause before each statement.
	Pauses bool
	// ReturnLastCall makes text whose last statement is a call give its result.
	ReturnLastCall bool

	outlined bool
}

// A Result is a compiled script.
type Result struct {
	Unit     *bytecode.Unit
	Files    []*syntax.File
	Warnings []*syntax.Error
}

// TextName is the file name that evaluated text has in messages.
const TextName = "eval"

// maxWarnings bounds the warnings of one script.
const maxWarnings = 100

// Script compiles a script.
func Script(name, src string, options Options) (result Result, fault *syntax.Error) {
	defer catch(&fault)
	c := generate(parse(name, src, options), options, true)
	c.checkNames()
	slices.SortStableFunc(c.warnings, func(a, b *syntax.Error) int { return a.Line - b.Line })
	return Result{c.unit, c.program.Files, c.warnings}, nil
}

// Text compiles text for eval. The code suits any scope.
func Text(text string, options Options) (unit *bytecode.Unit, fault *syntax.Error) {
	defer catch(&fault)
	return generate(parse(TextName, text, options), options, false).unit, nil
}

// catch ends the panic by which the first error leaves the compiler.
func catch(fault **syntax.Error) {
	switch failure := recover().(type) {
	case nil:
	case *syntax.Error:
		*fault = failure
	default:
		panic(failure)
	}
}

func fail(at syntax.Node, format string, args ...any) {
	panic(syntax.Errorf(at.Position(), format, args...))
}

// A compiler makes one pass over a program.
type compiler struct {
	Options
	*lessons
	program  *syntax.Program
	isScript bool

	unit      *bytecode.Unit
	consts    map[bytecode.Const]int
	names     map[string]int
	files     map[*syntax.File]int
	outlines  []*FuncOutline
	variables int // how many have been made; this numbers them

	// known holds the names that the script may declare other than as locals.
	known    map[string]bool
	uses     []use
	warnings []*syntax.Error
}

// lessons are what the first pass learns for the second.
type lessons struct {
	cells      map[int]bool // by the number of the variable
	scoped     map[int]bool // by the index of the function: it needs NewScope
	keepAround bool         // $- or $+ is used
}

// A use is a name that is looked up at run time.
type use struct {
	*syntax.Ident
	called bool
	scope  *scope
}

func parse(name, src string, options Options) *syntax.Program {
	program, err := syntax.Parse(name, src, options.Syntax)
	if err != nil {
		panic(err)
	}
	return program
}

func generate(program *syntax.Program, options Options, isScript bool) *compiler {
	learnt := &lessons{cells: map[int]bool{}, scoped: map[int]bool{}}
	pass := func() *compiler {
		c := &compiler{
			Options: options, lessons: learnt, program: program, isScript: isScript, unit: &bytecode.Unit{},
			consts: map[bytecode.Const]int{}, names: map[string]int{}, files: map[*syntax.File]int{}, known: map[string]bool{},
		}
		c.topLevel()
		return c
	}
	c := pass()
	if len(learnt.cells) > 0 || len(learnt.scoped) > 0 || learnt.keepAround {
		c = pass()
	}
	return c
}

// intern gives the index of item in list, and adds it if it is new.
func intern[T comparable](indexes map[T]int, list *[]T, item T) int {
	index, seen := indexes[item]
	if !seen {
		index = len(*list)
		indexes[item], *list = index, append(*list, item)
	}
	return index
}

func (c *compiler) constant(k bytecode.Const) int { return intern(c.consts, &c.unit.Consts, k) }

func (c *compiler) text(s string) int {
	return c.constant(bytecode.Const{Kind: bytecode.TextConst, Text: s})
}

func (c *compiler) name(s string) int { return intern(c.names, &c.unit.Names, s) }

func (c *compiler) warn(at syntax.Node, format string, args ...any) {
	if c.isScript && len(c.warnings) < maxWarnings {
		c.warnings = append(c.warnings, syntax.Errorf(at.Position(), format, args...))
	}
}

// checkNames reports the names that nothing in sight declares.
func (c *compiler) checkNames() {
	builtins := c.Library.Names()
	everywhere := append(slices.Sorted(maps.Keys(c.known)), builtins...)
	warned := map[string]bool{}
	for _, u := range c.uses {
		if _, found := slices.BinarySearch(builtins, u.Name); found || c.known[u.Name] {
			continue
		}
		if message, ok := syntax.NotBuilt(u.Name); ok && u.called {
			fail(u, "%s", message)
		}
		unknown := func() string {
			return fmt.Sprintf("%q is not declared%s", u.Name, spell.Hint(u.Name, append(u.scope.names(), everywhere...)))
		}
		if u.called && c.ReservedPrefix != "" && strings.HasPrefix(u.Name, c.ReservedPrefix) {
			fail(u, "the function %s", unknown())
		}
		if !warned[u.Name] && len(c.warnings) < maxWarnings {
			warned[u.Name] = true
			c.warn(u, "%s; using it is an error, unless eval declares it first", unknown())
		}
	}
}
