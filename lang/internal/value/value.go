// Package value holds SPL's data: scalars, ordered tables, functions and host
// values, and the conversions between them. It runs no script code and counts
// no memory; the VM does both. Scalars may be shared between goroutines once
// they have been through [Copy]; nothing else here may.
package value

import (
	"math"
	"unsafe"
)

// Kind says what a Value holds.
type Kind uint8

// The kinds that a script can see.
const (
	KindUndef Kind = iota
	KindText
	KindTable
	KindFunc
	KindNative
	KindInt
	KindDecimal
	KindFloat
	KindBool // json_true and json_false, which act as 1 and 0

	KindCell    // a variable on the heap; only the VM meets one
	KindMissing // the content of a cell whose variable is not declared
	kindBuffer  // text that can grow in place; reported as KindText
	kindUnread  // an UnreadText; reported as KindText
)

// Value is any SPL value. The zero Value is undef.
//
// It is two words, so that it travels in registers and numbers need no
// allocation. For a number, ptr is the address of a tag and bits is the number.
// For the rest, and for a long decimal, the top byte of bits is the kind, ptr
// is the data, and the low bytes of bits are a text's length.
type Value struct {
	_    [0]func() // == would compare addresses, not contents
	ptr  unsafe.Pointer
	bits uint64
}

const (
	kindShift  = 56
	lengthMask = 1<<kindShift - 1
)

// The positions in tags. A decimal has one for each scale.
const (
	intTag = iota
	floatTag
	boolTag
	decimalTag
)

// tags gives each type of number an address, which holds its kind.
var tags = [decimalTag + maxScale + 1]Kind{KindInt, KindFloat, KindBool}

func init() {
	for tag := decimalTag; tag < len(tags); tag++ {
		tags[tag] = KindDecimal
	}
}

// tag gives a number's position in tags, and one past the end for other values.
func (v Value) tag() uintptr { return uintptr(v.ptr) - uintptr(unsafe.Pointer(&tags)) }

func tagged(kind Kind, ptr unsafe.Pointer) Value {
	return Value{ptr: ptr, bits: uint64(kind) << kindShift}
}

// Undef is the absence of a value.
var Undef Value

const nullBits = 1

// Null makes the undef that stands for a null of JSON or SQL. It differs from
// plain undef only in that it cannot be computed with or ordered.
func Null() Value { return Value{bits: nullBits} }

// IsNull reports whether v came from [Null], or is the placeholder for one.
func (v Value) IsNull() bool {
	if t := v.RawTable(); t != nil && t.flags&Placeholder != 0 {
		v = t.Scalar()
	}
	return v.ptr == nil && v.bits == nullBits
}

// Int makes an integer.
func Int(n int64) Value { return Value{ptr: unsafe.Pointer(&tags[intTag]), bits: uint64(n)} }

// Float makes a float.
func Float(f float64) Value {
	return Value{ptr: unsafe.Pointer(&tags[floatTag]), bits: math.Float64bits(f)}
}

// Flag makes the integer 1 or 0, which is how SPL says true and false.
func Flag(b bool) Value {
	if b {
		return Int(1)
	}
	return Int(0)
}

// Bool makes json_true or json_false.
func Bool(b bool) Value { return Value{ptr: unsafe.Pointer(&tags[boolTag]), bits: Flag(b).bits} }

// Text makes a text, which may hold any bytes.
func Text(s string) Value {
	return Value{ptr: unsafe.Pointer(unsafe.StringData(s)), bits: uint64(KindText)<<kindShift | uint64(len(s))}
}

// Missing makes the content of a cell whose variable is not declared.
func Missing() Value { return tagged(KindMissing, nil) }

func (v Value) isNumeric() bool {
	return v.tag() < uintptr(len(tags))
}

func (v Value) is(kind Kind) bool { return v.bits == uint64(kind)<<kindShift && !v.isNumeric() }

// Kind says what v holds. A placeholder that nobody has filled is KindUndef.
func (v Value) Kind() Kind {
	if v.isNumeric() {
		return *(*Kind)(v.ptr)
	}
	kind := Kind(v.bits >> kindShift)
	switch {
	case kind >= kindBuffer:
		return KindText
	case kind == KindTable && (*Table)(v.ptr).flags&Placeholder != 0:
		return KindUndef
	}
	return kind
}

// Defined is SPL's `defined`.
func (v Value) Defined() bool { return v.Kind() != KindUndef }

// IsZero reports whether v is plain undef or null, and not a placeholder.
func (v Value) IsZero() bool { return v.ptr == nil && v.bits <= nullBits }

// IsMissing reports whether v came from [Missing].
func (v Value) IsMissing() bool { return v.ptr == nil && v.bits == uint64(KindMissing)<<kindShift }

// IsInt reports whether v is of KindInt.
func (v Value) IsInt() bool { return v.ptr == unsafe.Pointer(&tags[intTag]) }

// RawInt is the integer in a value of KindInt, with no conversion.
func (v Value) RawInt() int64 { return int64(v.bits) }

// Table gives v's table, or nil when v is of another kind. The reading methods
// of a nil *Table act as those of an empty one.
func (v Value) Table() *Table {
	if t := v.RawTable(); t != nil && t.flags&Placeholder == 0 {
		return t
	}
	return nil
}

// RawTable is like [Value.Table], but gives a placeholder too.
func (v Value) RawTable() *Table {
	if v.is(KindTable) {
		return (*Table)(v.ptr)
	}
	return nil
}

// Func gives v's script function, or nil.
func (v Value) Func() *Func {
	if v.is(KindFunc) {
		return (*Func)(v.ptr)
	}
	return nil
}

// Cell gives v's cell, or nil.
func (v Value) Cell() *Cell {
	if v.is(KindCell) {
		return (*Cell)(v.ptr)
	}
	return nil
}

// Scalar gives the scalar part of a table, and any other value as it is.
func (v Value) Scalar() Value {
	if t := v.RawTable(); t != nil {
		return t.Scalar()
	}
	return v
}

// Same is SPL's `^==`: the same table, function or host value, or equal
// scalars of one kind.
func Same(a, b Value) bool {
	kind := a.Kind()
	if kind != b.Kind() {
		return false
	}
	switch kind {
	case KindUndef:
		return true
	case KindText:
		return a.Text() == b.Text()
	case KindDecimal:
		order, _ := Compare(a, b)
		return order == 0
	case KindFunc:
		return a.Func().same(b.Func())
	case KindNative:
		return a.Native() == b.Native()
	}
	return a.ptr == b.ptr && a.bits == b.bits
}

// Describe names v's kind for an error message, with its article.
func (v Value) Describe() string {
	switch v.Kind() {
	case KindText:
		return "text"
	case KindInt, KindDecimal, KindFloat, KindBool:
		return "a number"
	case KindFunc:
		return "a function"
	case KindNative:
		return "a value of type " + v.Native().TypeName()
	case KindTable:
		if v.Table().Has(Object) {
			return "an object"
		}
		return "a container"
	}
	if v.IsNull() {
		return "null"
	}
	return "undef"
}
