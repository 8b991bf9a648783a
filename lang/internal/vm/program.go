// Package vm runs bytecode. All the state of a run is heap data, and the Go
// stack holds none of it across a script call, so a task can stop anywhere and
// a machine can be saved and restored whole.
//
// It keeps to the limits on depth, text and memory. It does not compile, and
// does not decide which task runs when.
package vm

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// A Program is a script that is ready to run. Machines may share it.
type Program struct {
	unit    *bytecode.Unit
	consts  []value.Value
	library *builtin.Library
	// hoisted holds the functions and objects that are made when first needed.
	hoisted map[string]bytecode.Global
	// Owner is the caller's own record of the program.
	Owner any

	compile func(text Text) (*bytecode.Unit, error)
	mu      sync.Mutex
	texts   textCache[*bytecode.Unit]
}

// A Text is code that is compiled while the script runs.
type Text struct {
	Source string
	Forked bool // it is a task's own code, and gives what its last call returns
}

// NewProgram prepares a script. compile serves eval, on any goroutine.
func NewProgram(unit *bytecode.Unit, library *builtin.Library, compile func(text Text) (*bytecode.Unit, error)) *Program {
	p := &Program{unit: unit, consts: constants(unit), library: library, compile: compile, hoisted: map[string]bytecode.Global{}}
	for _, g := range unit.Globals {
		if g.Kind != bytecode.GlobalVar && g.Hoisted() {
			p.hoisted[g.Name] = g
		}
	}
	return p
}

func constants(unit *bytecode.Unit) []value.Value {
	consts := make([]value.Value, len(unit.Consts))
	for i, c := range unit.Consts {
		switch c.Kind {
		case bytecode.IntConst:
			consts[i] = value.Int(c.Bits)
		case bytecode.FloatConst:
			consts[i] = value.Float(math.Float64frombits(uint64(c.Bits)))
		case bytecode.DecimalConst:
			consts[i], _ = value.ParseNumber(c.Text)
		case bytecode.TextConst:
			consts[i] = value.Text(c.Text)
		}
	}
	return consts
}

// Unit gives the program's bytecode.
func (p *Program) Unit() *bytecode.Unit { return p.unit }

// Defines reports whether the program has a top-level function of that name.
func (p *Program) Defines(function string) bool {
	return slices.ContainsFunc(p.unit.Globals, func(g bytecode.Global) bool { return g.Name == function && g.Kind == bytecode.GlobalFunc })
}

// instance gives the script as one machine holds it.
func (p *Program) instance(key int64) *value.Unit {
	return &value.Unit{Code: p.unit, Consts: p.consts, Globals: make([]*value.Cell, len(p.unit.Names)), Key: key}
}

func (p *Program) compileText(text Text) (*bytecode.Unit, error) {
	p.mu.Lock()
	unit := p.texts[text]
	p.mu.Unlock()
	if unit != nil {
		return unit, nil
	}
	unit, err := p.compile(text)
	if err == nil {
		p.mu.Lock()
		p.texts.put(text, unit)
		p.mu.Unlock()
	}
	return unit, err
}

// A textCache remembers what was made of a few short texts. A loop forks or
// evaluates the same ones again and again.
type textCache[T any] map[Text]T

func (c *textCache[T]) put(text Text, item T) {
	const maxLength, maxTexts = 1024, 64
	if len(text.Source) > maxLength {
		return
	}
	if *c == nil || len(*c) == maxTexts {
		*c = textCache[T]{}
	}
	text.Source = strings.Clone(text.Source) // it may be part of a far larger one
	(*c)[text] = item
}
