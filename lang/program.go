// Package lang compiles and runs SPL, a C-like scripting language whose whole
// running state can be saved and restored.
//
// [Compile] makes a [Program], and [Program.Run] runs a plain one. A host that
// wants more makes a [Machine], adds functions of its own through a [Library],
// and decides when each [Task] runs and when to take a snapshot. The package
// knows nothing of workflows or of where snapshots are kept.
//
// Programs and libraries may be shared between goroutines. A machine, with its
// tasks and values, serves one goroutine at a time.
package lang

import (
	"cmp"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/check"
	"github.com/bose-workflow/bose/lang/internal/compile"
	"github.com/bose-workflow/bose/lang/internal/syntax"
	"github.com/bose-workflow/bose/lang/internal/upgrade"
	"github.com/bose-workflow/bose/lang/internal/vm"
)

// Options say how to compile a script. The zero value is ready to use.
type Options struct {
	// Encoding names the encoding of files that have no #encoding line, such
	// as "shift_jis". Empty means UTF-8.
	Encoding string
	// Decoded says that the script and its files are UTF-8 already, whatever their
	// #encoding lines say, as in an editor or in [Program.Sources].
	Decoded bool
	// ReadFile reads a file that load or #file-as-* names, and searches where
	// it likes. For a file that is not there, its error must match
	// [io/fs.ErrNotExist]. Nil forbids reading files.
	ReadFile func(name string) ([]byte, error)
	// Library holds the built-ins. Nil means the standard ones alone.
	Library *Library
	// ReservedPrefix makes it an error, and not a warning, to call an unknown
	// function whose name starts with it.
	ReservedPrefix string
	// Check makes [Compile] refuse what is sure to fail when it runs: a call that does not
	// fit a built-in's Usage, and literal code for a fork or eval that does not compile.
	// It also warns of unused variables, and of code that cannot be reached.
	Check bool
	// CheckCall adds the host's own checks to those. It is shown each call of a built-in that has a Usage.
	CheckCall func(*CallSite)
	// MaxSize limits the bytes of source text (4 MiB if zero), and MaxNesting
	// how deep constructs nest (1,000). Both hold for evaluated text too.
	MaxSize, MaxNesting int
	// Sources gives [Load] what [Program.Sources] gave. It is called only when a
	// process is upgraded or moved, which cannot be done without it.
	Sources func() ([]Source, error)

	pauses bool // lets tests stop a task before each statement
}

// A Source is one of the files from which a program was compiled: its Name, and its Text as UTF-8.
type Source = upgrade.Source

// A Program is a compiled script. It never changes.
type Program struct {
	code    *vm.Program
	sources []Source
	text    programText
}

// Compile compiles the script src, whose messages call it name. It gives warnings
// beside the program. Its error is a [*Diagnostic], which leads to the other errors.
func Compile(name string, src []byte, options Options) (*Program, []*Diagnostic, error) {
	result := options.compile(name, src)
	if faults := diagnostics(result.Errors, false); len(faults) > 0 {
		for i, next := range faults[1:] {
			faults[i].Next = next
		}
		return nil, nil, faults[0]
	}
	p := newProgram(result.Unit, options)
	for _, file := range result.Program.Files {
		p.sources = append(p.sources, Source{Name: file.Name, Text: file.Text})
	}
	p.text.read = func() ([]Source, error) { return p.sources, nil }
	return p, diagnostics(result.Warnings, true), nil
}

func (o Options) compile(name string, src []byte) compile.Result {
	if o.Check {
		return check.Script(name, string(src), o.compiler(), o.CheckCall)
	}
	return compile.Script(name, string(src), o.compiler())
}

// Check reports whether text compiles as code for eval, [Machine.Eval] or
// [Call.Fork]. Its error is a [*Diagnostic].
func Check(text string, options Options) error {
	_, err := options.compileText(vm.Text{Source: text})
	return err
}

// Load makes a program from what [Program.Marshal] gave. Of the options, only
// Library, Sources and the limits matter.
func Load(data []byte, options Options) (*Program, error) {
	unit, err := bytecode.Unmarshal(data)
	if err != nil {
		return nil, err
	}
	return newProgram(unit, options), nil
}

func newProgram(unit *bytecode.Unit, options Options) *Program {
	p := &Program{code: vm.NewProgram(unit, options.library().index, options.compileText)}
	p.text.read, p.text.options, p.code.Owner = options.Sources, options.compiler(), p
	return p
}

func (o Options) library() *Library { return cmp.Or(o.Library, standardLibrary()) }

func (o Options) compiler() compile.Options {
	return compile.Options{
		Syntax:         syntax.Options{Encoding: o.Encoding, Decoded: o.Decoded, ReadFile: o.ReadFile, MaxSize: o.MaxSize, MaxNesting: o.MaxNesting},
		Library:        o.library().index,
		ReservedPrefix: o.ReservedPrefix,
		Pauses:         o.pauses,
	}
}

func (o Options) compileText(text vm.Text) (*bytecode.Unit, error) {
	o.Encoding, o.Decoded, o.ReadFile = "", false, nil
	options := o.compiler()
	options.ReturnLastCall = text.Forked
	unit, fault := compile.Text(text.Source, options)
	if fault != nil {
		return nil, diagnostic(fault)
	}
	return unit, nil
}

// Marshal gives the program's bytecode, without its sources. The same sources
// always give the same bytes.
func (p *Program) Marshal() []byte { return p.code.Unit().Marshal() }

// Sources gives the script, then each file that it read while it was compiled.
// A program that came from [Load] has none.
func (p *Program) Sources() []Source { return slices.Clone(p.sources) }

// Functions names the top-level functions, in the order of their definitions.
func (p *Program) Functions() []string {
	var names []string
	seen := map[string]bool{}
	for _, global := range p.code.Unit().Globals {
		if global.Kind == bytecode.GlobalFunc && !seen[global.Name] {
			seen[global.Name] = true
			names = append(names, global.Name)
		}
	}
	return names
}

// Defines reports whether the program has a top-level function of that name.
func (p *Program) Defines(function string) bool { return p.code.Defines(function) }
