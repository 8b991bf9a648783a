package value

import (
	"math"
	"strconv"
	"unsafe"
)

// A decimal has one of two forms. A short one is a 64-bit coefficient, with
// its scale (the digits after the point) in its tag, and needs no allocation. A
// long one is held as the text that it prints, which is always a JSON number.

// Precision is how many significant digits the result of decimal arithmetic keeps.
const Precision = 34

const maxScale = 18

var powersOfTen = [maxScale + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// shortDecimal makes coefficient / 10^scale, if that has a short form.
func shortDecimal(coefficient int64, scale int) (v Value, fits bool) {
	for scale > 0 && coefficient%10 == 0 {
		coefficient, scale = coefficient/10, scale-1
	}
	if scale < 0 {
		coefficient, fits = scaleUp(coefficient, -scale)
		if !fits {
			return Undef, false
		}
		scale = 0
	}
	if scale > maxScale {
		return Undef, false
	}
	return Value{ptr: unsafe.Pointer(&tags[decimalTag+scale]), bits: uint64(coefficient)}, true
}

// short takes an integer or a short decimal apart.
func (v Value) short() (coefficient int64, scale int, ok bool) {
	tag := v.tag()
	if tag == intTag {
		return v.RawInt(), 0, true
	}
	return v.RawInt(), int(tag - decimalTag), tag-decimalTag <= maxScale
}

func longDecimal(text string) Value {
	return Value{ptr: unsafe.Pointer(unsafe.StringData(text)), bits: uint64(KindDecimal)<<kindShift | uint64(len(text))}
}

// IsLongDecimal reports whether v is a decimal that takes memory, as a text does.
func (v Value) IsLongDecimal() bool { return Kind(v.bits>>kindShift) == KindDecimal && !v.isNumeric() }

// decimal gives n in the form that suits it.
func (n numeral) decimal() Value {
	coefficient, fits := spelling{negative: n.negative, integer: n.digits}.coefficient()
	if fits && (!n.scientific || n.point <= floatDigits) {
		if v, fits := shortDecimal(coefficient, len(n.digits)-n.point); fits {
			return v
		}
	}
	return longDecimal(n.String())
}

// numeral gives the digits of an integer or a decimal.
func (v Value) numeral() numeral {
	coefficient, scale, short := v.short()
	if !short {
		s, _ := scanNumber(v.rawText())
		return s.numeral()
	}
	s, _ := scanNumber(strconv.FormatInt(coefficient, 10))
	s.exponent = -scale
	return s.numeral()
}

// ParseNumber gives the number that text starts with, or 0, and reports whether
// the text is wholly that number, blanks around it aside. Digits alone give an
// integer if they fit one, and all else gives a decimal.
func ParseNumber(text string) (number Value, whole bool) {
	s, whole := scanNumber(text)
	if coefficient, fits := s.coefficient(); fits && !s.hasExponent {
		if !s.hasPoint {
			return Int(coefficient), whole
		}
		if v, fits := shortDecimal(coefficient, len(s.fraction)); fits {
			return v, whole
		}
	}
	return s.numeral().decimal(), whole
}

// ParseDecimal gives the decimal that prints as text, even if that is "19.90".
// It reports false unless the text is a number as JSON writes them.
func ParseDecimal(text string) (Value, bool) {
	s, whole := scanNumber(text)
	if !whole || s.integer == "" || len(s.integer) > 1 && s.integer[0] == '0' || s.hasPoint && s.fraction == "" ||
		text[0] < '-' || text[len(text)-1] < '0' {
		return Undef, false
	}
	if v := s.numeral().decimal(); v.Text() == text {
		return v, true
	}
	return longDecimal(text), true
}

func (v Value) decimalText() string {
	if v.IsLongDecimal() {
		return v.rawText()
	}
	return v.numeral().String()
}

// exactInFloat reports whether a float holds n exactly.
func exactInFloat(n int64) bool { return -(1<<53) <= n && n <= 1<<53 }

// decimalFloat gives the nearest float.
func (v Value) decimalFloat() float64 {
	if coefficient, scale, short := v.short(); short && exactInFloat(coefficient) {
		return float64(coefficient) / float64(powersOfTen[scale])
	}
	f, _ := strconv.ParseFloat(v.decimalText(), 64) // out of range gives an infinity, as in C
	return f
}

// decimalInt drops the fraction.
func (v Value) decimalInt() (n int64, fits bool) {
	if coefficient, scale, short := v.short(); short {
		return coefficient / powersOfTen[scale], true
	}
	whole := v.numeral().round(0, TowardZero)
	if whole.point <= maxScale+1 {
		n, err := strconv.ParseInt(whole.plain(), 10, 64)
		return n, err == nil
	}
	if whole.negative {
		return math.MinInt64, false
	}
	return math.MaxInt64, false
}

// Magnitude counts the digits before the point of an integer or a decimal. Below
// 0.1 it is negative, and counts the zeros after the point.
func (v Value) Magnitude() int { return v.numeral().point }

// Plain writes an integer or a decimal without an exponent. The caller must
// have bounded its [Value.Magnitude].
func (v Value) Plain() string { return v.numeral().plain() }

// A Rounding says which way a number goes when it loses digits.
type Rounding uint8

// The ways to round.
const (
	HalfAway Rounding = iota // to the nearest, and a half away from zero
	Floor
	Ceiling
	TowardZero
)

// grows reports whether a number that loses digits moves away from zero.
func (r Rounding) grows(negative, halfOrMore bool) bool {
	return r == HalfAway && halfOrMore || r == Floor && negative || r == Ceiling && !negative
}

// Round gives the decimal that keeps so many of a number's digits after the
// point; negative places round to tens, hundreds and so on. A float counts as it
// prints, and one that is infinite or NaN stays as it is.
func Round(number Value, places int, mode Rounding) Value {
	if number.Kind() == KindFloat {
		f := number.Float()
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return number
		}
		number = asPrinted(f)
	}
	coefficient, scale, short := number.short()
	if !short || places < 0 {
		return number.numeral().round(places, mode).decimal()
	}
	if places < scale {
		unit := powersOfTen[scale-places]
		lost := coefficient % unit
		coefficient, scale = coefficient/unit, places
		if lost != 0 && mode.grows(lost < 0, 2*max(lost, -lost) >= unit) {
			coefficient += min(max(lost, -1), 1)
		}
	}
	number, _ = shortDecimal(coefficient, scale)
	return number
}

// asPrinted gives a finite float without the noise past its 15th digit. Where
// that would cut into the whole part of a 64-bit integer, it keeps every digit.
func asPrinted(f float64) Value {
	text := formatFloat(f)
	if size := math.Abs(f); 1e15 <= size && size <= 1<<63 {
		text = strconv.FormatFloat(f, 'f', 3, 64)
	}
	number, _ := ParseNumber(text)
	return number
}
