// Package snapshot writes and reads a graph of values, and keeps its sharing
// and its cycles. What the roots of the graph are is left to the caller.
//
// A snapshot is a wire message of kind 'S'. Its body is the caller's records,
// and then the contents of each table and cell, in the order in which they were
// first mentioned. So neither side recurses, however deep the data is.
//
//	value     a tag, and what the tag's comment lists
//	function  unit, index, unbound, a value for each upvalue, this, scope
//	unit      0 and a script's key, 1 and the bytecode of evaluated text, or
//	          2 plus the number of one that came before
//	cell      value
//	table     flags, shape, next key, count, and then the first key and the
//	          values of a list, or the keys and values of a hash; then if the
//	          shape has extras: scalar, parent, name, count, static members
//
// Tables, cells, functions and natives are numbered together, from 0.
//
// A large snapshot is kept in parts instead, which heap.go describes.
package snapshot

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/bose-workflow/bose/lang/internal/value"
	"github.com/bose-workflow/bose/lang/internal/wire"
)

const (
	kind   = 'S'
	format = 2 // 1 has no tag past tagSeen, and no value.List flag
)

const (
	tagUndef = iota
	tagInt   // the integer
	tagFloat // its bits, with the bytes reversed so that round numbers are short
	tagFalse
	tagTrue
	tagText // the text
	tagMissing
	tagTable
	tagCell
	tagFunc   // the function
	tagNative // its type's name, a count, and the values that it saved
	tagSeen   // the number of one that came before
	tagNull
	tagDecimal // the text that it prints
	// In parts, these two are followed by the number of a record, and so are the tags of tables, cells and natives.
	tagPlaceholder
	tagLongText // and its length
)

const (
	scriptUnit = iota
	textUnit
	seenUnit
)

// The bits of a table's shape.
const (
	hashShape = 1 << iota
	extrasShape
	pagedShape // only in parts
	shapeLimit
)

// A Writer builds a snapshot. Its first error sticks.
type Writer struct {
	wire.Writer
	limit   int
	numbers map[any]int // by the pointer that is a value's identity
	units   map[*value.Unit]int
	pending []value.Value
	err     error
	heap    *Heap // nil for a snapshot in one piece
}

// writers holds those that have written small snapshots, since making their maps takes as long as the writing.
var writers = sync.Pool{New: func() any {
	return &Writer{Writer: wire.NewWriter(kind, format), numbers: map[any]int{}, units: map[*value.Unit]int{}}
}}

// Write gives a snapshot of at most limit bytes, with the records that write adds and all that they refer to.
// expected is about how many values those are, or fewer.
func Write(limit, expected int, write func(*Writer)) ([]byte, error) {
	const manyValues, smallBytes = 4096, 4 << 10
	w := writers.Get().(*Writer)
	w.limit = limit
	if expected > manyValues { // a map that grows hashes its keys again and again
		w.numbers, w.pending = make(map[any]int, expected), make([]value.Value, 0, expected)
	}
	write(w)
	data, err := w.finish()
	if err != nil || len(data) > smallBytes {
		return data, err
	}
	data = slices.Clone(data)
	w.Restart()
	clear(w.numbers)
	clear(w.units)
	clear(w.pending)
	w.pending = w.pending[:0]
	writers.Put(w)
	return data, nil
}

// hopeless reports whether writing on would be in vain. A snapshot that is only
// somewhat too large is finished, so that its error can give the size.
func (w *Writer) hopeless() bool { return w.err != nil || w.Len()/4 > w.limit }

// finish writes all that the values so far refer to, and gives the snapshot.
func (w *Writer) finish() ([]byte, error) {
	for i := 0; i < len(w.pending) && !w.hopeless(); i++ {
		if cell := w.pending[i].Cell(); cell != nil {
			w.Value(cell.V)
		} else {
			w.table(w.pending[i].RawTable())
		}
	}
	if w.err == nil && w.Len() > w.limit {
		w.err = TooLarge(w.Len(), w.limit, w.hopeless())
	}
	if w.err != nil {
		return nil, w.err
	}
	return w.Finish(), nil
}

// TooLarge is the error for a snapshot over its limit. One that is unfinished would have been larger still.
func TooLarge(bytes, limit int, unfinished bool) error {
	size := fmt.Sprint(bytes)
	if unfinished {
		size = "more than " + size
	}
	return fmt.Errorf("its state takes %s bytes, over the limit of %d for a snapshot; keep large data in a database or a file, or raise [limits] snapshot",
		size, limit)
}

// Value writes a value.
func (w *Writer) Value(v value.Value) {
	if w.hopeless() || w.heap != nil && w.refer(v) {
		return
	}
	if t := v.RawTable(); t != nil { // a placeholder too
		w.mention(t, tagTable, v)
		return
	}
	switch v.Kind() {
	case value.KindInt:
		w.Byte(tagInt)
		w.Int(v.RawInt())
	case value.KindFloat:
		w.Byte(tagFloat)
		w.Int(int64(bits.ReverseBytes64(math.Float64bits(v.Float()))))
	case value.KindDecimal:
		w.Byte(tagDecimal)
		w.Text(v.Text())
	case value.KindBool:
		w.Byte(tagFalse + byte(v.Int()))
	case value.KindText:
		w.Byte(tagText)
		w.Text(v.Text())
	case value.KindMissing:
		w.Byte(tagMissing)
	case value.KindCell:
		w.mention(v.Cell(), tagCell, v)
	case value.KindFunc:
		if w.first(v.Func(), tagFunc) {
			w.function(v.Func())
		}
	case value.KindNative:
		if w.first(v.Native(), tagNative) {
			w.native(v.Native())
		}
	default:
		if v.IsNull() {
			w.Byte(tagNull)
		} else {
			w.Byte(tagUndef)
		}
	}
}

// first writes the tag and reports true, or refers to an earlier mention.
func (w *Writer) first(identity any, tag byte) bool {
	if number, seen := w.numbers[identity]; seen {
		w.Byte(tagSeen)
		w.Count(number)
		return false
	}
	w.numbers[identity] = len(w.numbers)
	w.Byte(tag)
	return true
}

// mention is first for a value whose contents are written at the end.
func (w *Writer) mention(identity any, tag byte, v value.Value) {
	if w.first(identity, tag) {
		w.pending = append(w.pending, v)
	}
}

func (w *Writer) function(f *value.Func) {
	w.unit(f.Unit)
	w.Count(f.Code.Index)
	w.Bool(f.Unbound)
	for _, cell := range f.Cells {
		w.Value(cell.Value())
	}
	w.Value(f.This.Value())
	w.Value(f.Scope.Value())
}

func (w *Writer) unit(u *value.Unit) {
	if number, seen := w.units[u]; seen {
		w.Count(seenUnit + number)
		return
	}
	w.units[u] = len(w.units)
	switch {
	case u.Code.IsScript():
		w.Count(scriptUnit)
		w.Int(u.Key)
	case w.heap != nil:
		w.Count(textUnit)
		w.Int(w.heap.number(u, object{unit: u}))
	default:
		w.Count(textUnit)
		u.Code.Write(&w.Writer)
	}
}

func (w *Writer) native(n value.Native) {
	saved, err := n.Save()
	if err != nil {
		w.err = err
		return
	}
	w.Text(n.TypeName())
	wire.WriteList(&w.Writer, saved, w.Value)
}

func (w *Writer) table(t *value.Table) {
	shape := w.tableStart(t, 0)
	if first, isList := t.Run(); isList && t.Len() > 0 {
		w.Int(first)
	}
	for key, v := range t.All() {
		if shape&hashShape != 0 {
			w.Value(key)
		}
		w.Value(v)
	}
	w.tableEnd(t, shape)
}

// tableStart writes what comes before the entries, and gives the whole shape.
func (w *Writer) tableStart(t *value.Table, shape byte) byte {
	_, isList := t.Run()
	if !isList {
		shape |= hashShape
	}
	if t.Scalar().Defined() || t.Value().IsNull() || t.Parent() != nil || t.Name() != "" || t.Statics() != nil {
		shape |= extrasShape
	}
	w.Byte(byte(t.Flags()))
	w.Byte(shape)
	w.Int(t.NextKey())
	w.Count(t.Len())
	return shape
}

func (w *Writer) tableEnd(t *value.Table, shape byte) {
	if shape&extrasShape != 0 {
		w.Value(t.Scalar())
		w.Value(t.Parent().Value())
		w.Text(t.Name())
		w.Count(t.Statics().Len())
		for key := range t.Statics().All() {
			w.Value(key)
		}
	}
}
