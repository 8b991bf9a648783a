package lang

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/stdlib"
)

// An AssertionError is in the [Error] of an assert that failed.
type AssertionError = stdlib.AssertionError

// A Coverage notes which statements of a program have run, in all the machines that have
// it as their [Config.Coverage]. It serves one goroutine at a time. The zero Coverage is ready to use.
type Coverage struct {
	unit    *bytecode.Unit
	reached [][]bool // by function and instruction
}

// Compile is like the package's [Compile], and gives the program whose statements c notes.
// That program runs only in machines that have c, and is not for storing.
func (c *Coverage) Compile(name string, src []byte, options Options) (*Program, []*Diagnostic, error) {
	options.pauses = true
	p, warnings, err := Compile(name, src, options)
	if err != nil {
		return nil, nil, err
	}
	c.unit, c.reached = p.code.Unit(), nil
	for _, f := range c.unit.Funcs {
		c.reached = append(c.reached, make([]bool, len(f.Code)))
	}
	return p, warnings, nil
}

func (c *Coverage) note(unit *bytecode.Unit, function, pc int) {
	if unit == c.unit {
		c.reached[function][pc] = true
	}
}

// Unreached gives the File and Line of each line on which statements begin, none of which has run.
func (c *Coverage) Unreached() []Place {
	lines := map[Place]bool{}
	for i, f := range c.unit.Funcs {
		for pc, in := range f.Code {
			if in.Op == bytecode.Pause && in.X == 0 {
				at := f.LineAt(pc)
				place := Place{File: c.unit.Files[at.File], Line: at.Line}
				lines[place] = lines[place] || c.reached[i][pc]
			}
		}
	}
	maps.DeleteFunc(lines, func(_ Place, reached bool) bool { return reached })
	return slices.SortedFunc(maps.Keys(lines), func(a, b Place) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
}
