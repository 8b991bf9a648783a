package value

import (
	"slices"
	"unsafe"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
)

// Cell is a variable that lives on the heap: a global, or a local that a
// closure or evaluated text can see.
type Cell struct {
	V Value
	// Mark is as in [Table].
	Mark uint32
}

// Value wraps c.
func (c *Cell) Value() Value { return tagged(KindCell, unsafe.Pointer(c)) }

// Unit is compiled code as one machine holds it.
type Unit struct {
	Code *bytecode.Unit
	// Consts holds Code.Consts as values. Machines share it.
	Consts []Value
	// Globals remembers the global that each of Code.Names was found to be.
	Globals []*Cell
	// Key is the host's name for a version of a script. Evaluated text has none.
	Key int64
}

// Func is a script function with the context in which it was made.
type Func struct {
	Code  *bytecode.Func
	Unit  *Unit
	Cells []*Cell
	// This is the object that the function sees, or nil.
	This *Table
	// Scope holds the variables that only a lookup by name can find, or is nil.
	Scope *Table
	// Unbound marks a method that has not yet been fetched through an object.
	Unbound bool
	// Mark is as in [Table].
	Mark uint32
}

// Value wraps f.
func (f *Func) Value() Value { return tagged(KindFunc, unsafe.Pointer(f)) }

func (f *Func) same(g *Func) bool {
	return f.Code == g.Code && f.This == g.This && f.Scope == g.Scope && slices.Equal(f.Cells, g.Cells)
}
