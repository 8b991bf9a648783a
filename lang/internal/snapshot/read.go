package snapshot

import (
	"math"
	"math/bits"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
	"github.com/bose-workflow/bose/lang/internal/wire"
)

// A Linker supplies what a snapshot only names.
type Linker interface {
	// Script gives the version of the script that has the key.
	Script(key int64) (*value.Unit, error)
	// Evaluated makes evaluated text ready to run.
	Evaluated(code *bytecode.Unit) *value.Unit
	// Native makes a module's value from what it saved.
	Native(typeName string, saved []value.Value) (value.Native, error)
}

// maxNesting bounds how deep functions and natives may stand inside each other.
// A sound snapshot needs three.
const maxNesting = 8

// A Reader reads a snapshot. Its first error sticks. The tables and cells that
// it gives are empty until [Reader.Finish].
type Reader struct {
	wire.Reader
	linker  Linker
	values  []value.Value // by their numbers
	units   []*value.Unit
	nesting int
	heap    *Heap // nil for a snapshot in one piece
}

// NewReader starts to read a snapshot.
func NewReader(data []byte, linker Linker) Reader {
	return Reader{Reader: wire.NewReader(data, kind, format), linker: linker, values: make([]value.Value, 0, min(16, len(data)/32))}
}

// Finish fills the tables and cells, and gives the reader's error.
func (r *Reader) Finish() error {
	for i := 0; i < len(r.values) && r.Err() == nil; i++ {
		if cell := r.values[i].Cell(); cell != nil {
			cell.V = r.Value()
		} else if t := r.values[i].RawTable(); t != nil {
			r.fill(t, 0)
		}
	}
	r.checkAncestry()
	return r.Reader.Finish()
}

// Value reads a value.
func (r *Reader) Value() value.Value {
	tag := r.Byte()
	if r.heap != nil && refers(tag) {
		return r.reference(tag)
	}
	switch tag {
	case tagUndef:
	case tagInt:
		return value.Int(r.Int())
	case tagFloat:
		return value.Float(math.Float64frombits(bits.ReverseBytes64(uint64(r.Int()))))
	case tagNull:
		return value.Null()
	case tagDecimal:
		decimal, ok := value.ParseDecimal(r.Text())
		if !ok {
			r.Fail("a decimal is no number")
		}
		return decimal
	case tagFalse, tagTrue:
		return value.Bool(tag == tagTrue)
	case tagText:
		return value.Text(r.Text())
	case tagMissing:
		return value.Missing()
	case tagTable:
		return r.number(value.NewTable().Value())
	case tagCell:
		return r.number(new(value.Cell).Value())
	case tagFunc:
		return r.nested(r.function)
	case tagNative:
		return r.nested(r.native)
	case tagSeen:
		if number := r.Below(len(r.values)); r.Err() == nil {
			return r.values[number]
		}
	default:
		r.Fail("it has a value of the unknown kind %d", tag)
	}
	return value.Undef
}

// Table reads a table, or nil.
func (r *Reader) Table() *value.Table {
	v := r.Value()
	if v.RawTable() == nil && !v.IsZero() {
		r.Fail("a table is something else")
	}
	return v.RawTable()
}

func (r *Reader) number(v value.Value) value.Value {
	r.values = append(r.values, v)
	return v
}

// nested numbers a value before those that it holds.
func (r *Reader) nested(read func() value.Value) value.Value {
	if r.nesting == maxNesting {
		r.Fail("values are nested too deeply")
		return value.Undef
	}
	number := len(r.values)
	r.number(value.Undef)
	r.nesting++
	v := read()
	r.nesting--
	r.values[number] = v
	return v
}

func (r *Reader) function() value.Value {
	unit := r.unit()
	if r.Err() != nil {
		return value.Undef
	}
	f := &value.Func{Unit: unit, Code: unit.Code.Funcs[r.Below(len(unit.Code.Funcs))], Unbound: r.Bool()}
	for range f.Code.Upvalues {
		cell := r.Value().Cell()
		if cell == nil {
			r.Fail("a closure lacks a variable")
			return value.Undef
		}
		f.Cells = append(f.Cells, cell)
	}
	f.This, f.Scope = r.Table(), r.Table()
	return f.Value()
}

// unit gives nil only after an error.
func (r *Reader) unit() (unit *value.Unit) {
	switch how := r.Below(seenUnit + len(r.units)); how {
	case scriptUnit:
		unit = r.Script()
	case textUnit:
		if r.heap != nil {
			unit = r.heap.unit(r.Int())
		} else {
			unit = r.evaluated()
		}
	default:
		return r.units[how-seenUnit]
	}
	r.units = append(r.units, unit)
	return unit
}

func (r *Reader) evaluated() *value.Unit {
	code := bytecode.Read(&r.Reader)
	if r.Err() != nil {
		return nil
	}
	return r.linker.Evaluated(code)
}

// Script reads a script's key, and gives that version, or nil after an error.
func (r *Reader) Script() *value.Unit {
	key := r.Int()
	if r.Err() != nil {
		return nil
	}
	unit, err := r.linker.Script(key)
	if err != nil {
		r.Fail("%w", err)
	}
	return unit
}

func (r *Reader) native() value.Value {
	typeName, saved := r.Text(), wire.List(&r.Reader, r.Value)
	if r.Err() != nil {
		return value.Undef
	}
	n, err := r.linker.Native(typeName, saved)
	if err != nil {
		r.Fail("a value of type %.40q: %w", typeName, err)
		return value.Undef
	}
	return value.NewNative(n)
}

// fill reads a table. In parts, number is that of its record.
func (r *Reader) fill(t *value.Table, number int64) {
	flags, shape, next := value.Flags(r.Byte()), r.Below(shapeLimit), r.Int()
	if shape&pagedShape != 0 {
		r.pages(t, number, shape&hashShape != 0)
	} else {
		r.entries(t, shape)
	}
	t.SetFlags(flags)
	t.ReserveKeys(next)
	if shape&extrasShape != 0 {
		t.SetScalar(r.scalar())
		t.SetParent(r.Table())
		t.SetName(r.Text())
		for i := r.Count(); i > 0 && r.Err() == nil; i-- {
			t.MakeStatic(r.scalar())
		}
	}
}

func (r *Reader) entries(t *value.Table, shape int) {
	count := r.Count()
	if shape&hashShape == 0 && count > 0 {
		t.ReserveKeys(r.Int())
	}
	for i := 0; i < count && r.Err() == nil; i++ {
		if shape&hashShape == 0 {
			t.Push(r.Value())
		} else {
			t.Set(r.scalar(), r.Value())
		}
	}
}

// scalar reads a value that is no table, and so can be used at once.
func (r *Reader) scalar() value.Value {
	v := r.Value()
	if v.RawTable() != nil {
		r.Fail("a scalar is a table")
		return value.Undef
	}
	return v
}

// checkAncestry refuses a table that descends from itself, in which a lookup
// would never end.
func (r *Reader) checkAncestry() {
	for i, v := range r.values {
		walk, t := uint32(i+1), v.RawTable()
		for ; t != nil && t.Mark == 0; t = t.Parent() {
			t.Mark = walk
		}
		if t != nil && t.Mark == walk {
			r.Fail("an object is its own ancestor")
		}
	}
	for _, v := range r.values {
		if t := v.RawTable(); t != nil {
			t.Mark = 0
		}
	}
}
