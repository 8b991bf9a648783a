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
	"sync"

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
	// Around holds the names that other code declares for this one, which is only to be checked.
	Around map[string]bool

	outlined bool
}

// A Result is a compiled script, or what is wrong with one.
type Result struct {
	// Program is nil if nothing could be parsed, and Unit is nil if there are errors.
	Program *syntax.Program
	Unit    *bytecode.Unit

	Errors, Warnings []*syntax.Error
	// Builtins holds each name in the tree that can only mean a built-in.
	Builtins map[*syntax.Ident]bool
	// Declared holds the names that the script declares, in any scope.
	Declared map[string]bool
}

// TextName is the file name that evaluated text has in messages.
const TextName = "eval"

// MaxWarnings bounds the warnings of one script.
const MaxWarnings = 100

// Script compiles a script. It goes on after an error, to find the others too.
func Script(name, src string, options Options) (result Result) {
	options.Syntax.Recover = true
	var c *compiler
	fault := syntax.FaultOf(func() {
		result.Program = parse(name, src, options)
		result.Errors = result.Program.Errors
		c = generate(result.Program, options, true)
	})
	if fault != nil {
		result.Errors = append(result.Errors, fault)
		return result
	}
	result.Builtins, result.Declared = c.checkNames(), c.everyName
	maps.Copy(result.Declared, c.known)
	result.Errors, result.Warnings = append(result.Errors, c.errors...), c.warnings
	if len(result.Errors) == 0 {
		result.Unit = c.unit
	}
	return result
}

// Text compiles text for eval, and stops at the first error. The code suits any scope.
func Text(text string, options Options) (unit *bytecode.Unit, fault *syntax.Error) {
	fault = syntax.FaultOf(func() { unit = generate(parse(TextName, text, options), options, false).unit })
	return unit, fault
}

// refuse reports an error, after which the code is of no use. Unless all errors are wanted, it stops the compiler.
func (c *compiler) refuse(at syntax.Node, format string, args ...any) {
	switch {
	case !c.Syntax.Recover:
		panic(syntax.Errorf(at.Position(), format, args...))
	case len(c.errors) < syntax.MaxErrors:
		c.errors = append(c.errors, syntax.Errorf(at.Position(), format, args...))
	}
}

// isPartial reports whether syntax errors have cost the tree some statements. Those may have declared any name.
func (c *compiler) isPartial() bool { return len(c.program.Errors) > 0 }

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
	known map[string]bool
	// everyName holds the names of all variables, local or not.
	everyName map[string]bool
	uses      []use
	errors    []*syntax.Error
	warnings  []*syntax.Error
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
			consts: map[bytecode.Const]int{}, names: map[string]int{}, files: map[*syntax.File]int{},
			known: map[string]bool{}, everyName: map[string]bool{},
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
	if c.isScript && len(c.warnings) < MaxWarnings {
		c.warnings = append(c.warnings, syntax.Errorf(at.Position(), format, args...))
	}
}

// checkNames reports the names that nothing in sight declares, and gives those that mean built-ins.
func (c *compiler) checkNames() map[*syntax.Ident]bool {
	everywhere := sync.OnceValue(func() []string {
		return slices.Concat(slices.Sorted(maps.Keys(c.known)), slices.Sorted(maps.Keys(c.Around)), c.Library.Names())
	})
	meansBuiltin, warned := map[*syntax.Ident]bool{}, map[string]bool{}
	for _, u := range c.uses {
		notBuilt, isLeftOut := syntax.NotBuilt(u.Name)
		isReserved := c.ReservedPrefix != "" && strings.HasPrefix(u.Name, c.ReservedPrefix)
		unknown := func() string {
			return fmt.Sprintf("%q is not declared%s", u.Name, spell.Hint(u.Name, append(u.scope.names(), everywhere()...)))
		}
		switch {
		case c.known[u.Name], c.Around[u.Name]:
		case c.Library.Has(u.Name):
			meansBuiltin[u.Ident] = true
		case len(c.errors) == syntax.MaxErrors:
		case u.called && isLeftOut:
			c.refuse(u, "%s", notBuilt)
		case u.called && isReserved:
			c.refuse(u, "the function %s", unknown())
		case !warned[u.Name] && len(c.warnings) < MaxWarnings && !c.isPartial():
			warned[u.Name] = true
			c.warn(u, "%s; using it is an error, unless eval declares it first", unknown())
		}
	}
	return meansBuiltin
}
