// Package bytecode defines compiled SPL: its instructions, and the bytes in
// which it is stored. It neither compiles nor runs anything.
//
// The machine has registers. Each call has a window of them, which starts with
// its arguments, so a call copies nothing. A local variable is a register,
// unless a closure or evaluated text can see it: then the register holds a
// cell. Every other name is looked up when it is used: in the scopes of
// evaluated text, then in this, the globals and the built-ins.
//
// Stored bytecode must run for ever. Add opcodes and flags at the end of their
// lists, and never change what one means.
package bytecode

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/bits"
	"sort"
)

// A Unit is the compiled form of a script or of one evaluated text.
type Unit struct {
	// Files names the sources. Evaluated text has none.
	Files  []string
	Consts []Const
	// Names holds the names of the variables that instructions refer to.
	Names []string
	// Funcs starts with the top level. A function comes before those in it.
	Funcs []*Func
	// Globals lists a script's top-level declarations, in order.
	Globals []Global
}

// IsScript reports whether u is a script, and not evaluated text.
func (u *Unit) IsScript() bool { return len(u.Files) > 0 }

// A Const is a literal.
type Const struct {
	Kind ConstKind
	Bits int64  // an integer, or the bits of a float
	Text string // a text, or a decimal as it was written
}

// A ConstKind says what a [Const] holds.
type ConstKind uint8

// The kinds of constant.
const (
	IntConst   ConstKind = iota
	FloatConst           // only format 1 has these
	TextConst
	DecimalConst
)

// A Global is a top-level declaration.
type Global struct {
	Name string
	Kind GlobalKind
	// Func is the function, or the body of the object.
	Func int
	// Start and End enclose the top level's code that sets the name; it ends
	// with EndGlobal. There is none for a function or object that is the first
	// declaration of its name: that is made when it is first needed.
	Start, End int
}

// Hoisted reports whether g is made when it is first needed.
func (g Global) Hoisted() bool { return g.Start == g.End }

// A GlobalKind says what a [Global] declares.
type GlobalKind uint8

// The kinds of declaration.
const (
	GlobalVar GlobalKind = iota
	GlobalFunc
	GlobalObject
)

// A Func is one compiled function, object body or top level.
type Func struct {
	Code []Instr
	// Params registers take the positional arguments. The next ones take @rest
	// and %named, where Flags has them.
	Params    int
	Registers int
	Flags     FuncFlags
	Index     int // in Unit.Funcs
	Name      string
	Upvalues  []Upvalue
	// Locals is ordered by Start.
	Locals []Local
	// Catches lists inner try blocks before outer ones.
	Catches []Catch
	Lines   []Line
}

// AllParams counts the parameters, with @rest and %named.
func (f *Func) AllParams() int {
	return f.Params + bits.OnesCount8(uint8(f.Flags&(TakesRest|TakesNamed)))
}

// FuncFlags are a function's properties.
type FuncFlags uint8

// The flags of a function.
const (
	TakesRest FuncFlags = 1 << iota
	TakesNamed
	IsMethod
)

// MaxRegisters is the most registers that a function can have.
const MaxRegisters = 1<<16 - 1

// An Upvalue is a cell that a closure takes from the function that makes it:
// from a register, or else from that function's own upvalues.
type Upvalue struct {
	Name       string
	InRegister bool
	Index      int
}

// A Local says which register holds a variable, or its cell, from the
// instruction Start to the one before End. Dumps and eval go by it.
type Local struct {
	Name       string
	Register   int
	Start, End int
}

// CapturesName is the hidden variable that holds a function's last match.
const CapturesName = "$"

// A Catch is one catch label, for the instructions from Start to the one
// before End. It puts the exception in Register and jumps to Target.
type Catch struct {
	Start, End, Target, Register int
	// Class is a GetVar of the variable at which the path to the class starts.
	Class Instr
	Path  []string
}

// A Line gives the source of the instructions from PC up to the next Line.
type Line struct{ PC, File, Line int }

// LineAt gives the source of an instruction.
func (f *Func) LineAt(pc int) Line {
	after := sort.Search(len(f.Lines), func(i int) bool { return f.Lines[i].PC > pc })
	return f.Lines[max(after-1, 0)]
}

// Digest identifies what f's instructions do. It is the same
// in another version of the script if only lines moved or other code changed.
func (u *Unit) Digest(f *Func) [sha256.Size]byte {
	hash := sha256.New()
	u.describe(hash, f)
	return [sha256.Size]byte(hash.Sum(nil))
}

func (u *Unit) describe(w io.Writer, f *Func) {
	note := func(facts ...any) { _, _ = fmt.Fprintf(w, "%#v", facts) } // a hash takes any write
	operand := func(kind operand, n int32) {
		switch kind {
		case constant:
			note(u.Consts[n])
		case name:
			note(u.Names[n])
		case function:
			u.describe(w, u.Funcs[n])
		default:
			note(n)
		}
	}
	note(f.Params, f.Flags, f.Upvalues)
	for _, in := range f.Code {
		note(in.Op, in.X, in.A)
		b, c := in.operands()
		operand(b, in.B)
		operand(c, in.C)
	}
	for _, c := range f.Catches {
		note(c.Start, c.End, c.Target, u.Names[c.Class.C], c.Path)
	}
}
