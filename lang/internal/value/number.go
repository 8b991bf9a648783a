package value

import (
	"errors"
	"fmt"
	"math"
)

// Number converts v to an integer, a decimal or a float. Text counts as the
// number that it starts with, or 0, so this is for the # and . operators; all
// else uses [Value.CheckedNumber].
func (v Value) Number() Value {
	switch v.Kind() {
	case KindInt, KindDecimal, KindFloat:
		return v
	case KindBool:
		return Int(v.RawInt())
	case KindTable:
		return v.Scalar().Number()
	}
	number, _ := ParseNumber(v.Text())
	return number
}

// ErrNull is the error of computing with a null, or of ordering one.
var ErrNull = errors.New("a null from JSON or SQL is not a number; test for it with defined, as in (defined x ? x : 0)")

// CheckedNumber is [Value.Number] without a guess. It refuses a null, text that
// is not wholly a number, a container and a function. Undef and "" are 0.
func (v Value) CheckedNumber() (Value, error) {
	switch v.Kind() {
	case KindInt, KindDecimal, KindFloat, KindBool:
		return v.Number(), nil
	case KindUndef:
		if v.IsNull() {
			return Undef, ErrNull
		}
		return Int(0), nil
	case KindTable, KindFunc:
		if scalar := v.Table().Scalar(); scalar.Defined() {
			return scalar.CheckedNumber()
		}
		return Undef, fmt.Errorf("%s is not a number; use one of its members, or elementsof to count them", v.Describe())
	}
	text := v.Text()
	number, whole := ParseNumber(text)
	if !whole && text != "" {
		return Undef, &WordsError{text}
	}
	return number, nil
}

// A WordsError says that a text which should be a number is not wholly one.
type WordsError struct{ Text string }

func (e *WordsError) Error() string { return e.Naming(fmt.Sprintf("%.40q", e.Text)) }

// Naming gives the message with the text as the caller shows it.
func (*WordsError) Naming(shown string) string {
	return shown + " is not a number; to_number reads one as people type it, and #(x) or .(x) takes the number that a text starts with"
}

// Float converts v to a float.
func (v Value) Float() float64 {
	switch v = v.Number(); v.Kind() {
	case KindInt:
		return float64(v.RawInt())
	case KindDecimal:
		return v.decimalFloat()
	}
	return math.Float64frombits(v.bits)
}

// Int converts v to an integer, dropping any fraction. A float counts as it
// prints. A number out of range gives the nearest integer; [Value.CheckedInt]
// tells when that happens.
func (v Value) Int() int64 {
	n, _ := v.CheckedInt()
	return n
}

// CheckedInt is [Value.Int], and reports whether the number fits in 64 bits.
func (v Value) CheckedInt() (n int64, fits bool) {
	switch v = v.Number(); v.Kind() {
	case KindInt:
		return v.RawInt(), true
	case KindDecimal:
		return v.decimalInt()
	}
	f := math.Float64frombits(v.bits)
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return 0, false
	case f >= 1<<63:
		return math.MaxInt64, false
	case f < -(1 << 63):
		return math.MinInt64, false
	case size != math.Ceil(size) && math.Ceil(size)-size < size*1e-14: // so near the next integer that it may print as that
		return asPrinted(f).decimalInt()
	}
	return int64(f), true
}
