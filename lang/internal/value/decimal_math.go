package value

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/cockroachdb/apd/v3"
)

// The functions of this file take integers and decimals. They work in 64 bits
// where that is exact, and leave the rest to apd.

const (
	// maxMagnitude bounds the power of ten of a decimal that is computed with, as IEEE 754's decimal128 does.
	maxMagnitude = 6144
	// maxOperandDigits bounds the time that one operation takes.
	maxOperandDigits = 1000
)

var errDecimalOverflow = fmt.Errorf("decimal overflow: the result is past 1e%d; look for a loop that never ends", maxMagnitude)

// ErrByZero is the error of a division by zero.
var ErrByZero = errors.New("division by zero")

// AddInts adds, and reports whether the sum fits.
func AddInts(x, y int64) (sum int64, fits bool) {
	sum = x + y
	return sum, (sum^x)&(sum^y) >= 0
}

// SubtractInts subtracts, and reports whether the difference fits.
func SubtractInts(x, y int64) (difference int64, fits bool) {
	difference = x - y
	return difference, (x^y)&(x^difference) >= 0
}

// MultiplyInts multiplies, and reports whether the product fits.
func MultiplyInts(x, y int64) (product int64, fits bool) {
	high, low := bits.Mul64(uint64(x), uint64(y))
	product = int64(low)
	return product, int64(high)-(x>>63&y)-(y>>63&x) == product>>63
}

// scaleUp appends zeros to n.
func scaleUp(n int64, zeros int) (scaled int64, fits bool) {
	if zeros > maxScale {
		return 0, n == 0
	}
	return MultiplyInts(n, powersOfTen[zeros])
}

// aligned gives the coefficients of two short numbers at one scale.
func aligned(a, b Value) (x, y int64, scale int, ok bool) {
	x, scaleX, shortX := a.short()
	y, scaleY, shortY := b.short()
	switch {
	case !shortX || !shortY:
	case scaleX < scaleY:
		x, ok = scaleUp(x, scaleY-scaleX)
	default:
		y, ok = scaleUp(y, scaleX-scaleY)
	}
	return x, y, max(scaleX, scaleY), ok
}

// Compare gives -1, 0 or 1 for any two numbers, and reports false if one is
// NaN. It is exact unless one is a float.
func Compare(a, b Value) (order int, ordered bool) {
	if a.Kind() == KindFloat || b.Kind() == KindFloat {
		x, y := a.Float(), b.Float()
		return cmp.Compare(x, y), !math.IsNaN(x) && !math.IsNaN(y)
	}
	if x, y, _, ok := aligned(a, b); ok {
		return cmp.Compare(x, y), true
	}
	return a.numeral().compare(b.numeral()), true
}

// Negate gives the decimal -a, with all of its digits.
func Negate(a Value) Value {
	if x, scale, short := a.short(); short && x != math.MinInt64 {
		negated, _ := shortDecimal(-x, scale)
		return negated
	}
	n := a.numeral()
	n.negative = !n.negative
	return n.decimal()
}

// Add gives the decimal a + b.
func Add(a, b Value) (Value, error) { return combine(a, b, AddInts, (*apd.Context).Add) }

// Subtract gives the decimal a - b.
func Subtract(a, b Value) (Value, error) { return combine(a, b, SubtractInts, (*apd.Context).Sub) }

// Remainder gives the decimal a % b, which has the sign of a.
func Remainder(a, b Value) (Value, error) {
	if !b.Truth() {
		return Undef, ErrByZero
	}
	return combine(a, b, func(x, y int64) (int64, bool) { return x % y, true }, (*apd.Context).Rem)
}

// combine applies an operation whose result has the scale of its operands.
func combine(a, b Value, onInts func(x, y int64) (int64, bool), long operation) (Value, error) {
	if x, y, scale, ok := aligned(a, b); ok {
		if n, fits := onInts(x, y); fits {
			result, _ := shortDecimal(n, scale)
			return result, nil
		}
	}
	return compute(a, b, long)
}

// Multiply gives the decimal a * b.
func Multiply(a, b Value) (Value, error) {
	x, scaleX, shortX := a.short()
	y, scaleY, shortY := b.short()
	if product, fits := MultiplyInts(x, y); shortX && shortY && fits {
		if result, fits := shortDecimal(product, scaleX+scaleY); fits {
			return result, nil
		}
	}
	return compute(a, b, (*apd.Context).Mul)
}

// Divide gives a / b: a decimal if the quotient ends, and else the nearest float.
func Divide(a, b Value) (Value, error) {
	if !b.Truth() {
		return Undef, ErrByZero
	}
	if result, ok := divideShort(a, b); ok {
		return result, nil
	}
	x, y, err := operands(a, b)
	if err != nil {
		return Undef, err
	}
	// A quotient that ends gains fewer than three digits for each of the divisor's.
	digits := max(x.NumDigits()+3*y.NumDigits(), Precision)
	var quotient apd.Decimal
	condition, err := exactly.WithPrecision(uint32(digits)).Quo(&quotient, x, y)
	if err != nil {
		return Undef, err
	}
	if condition.Inexact() {
		f, err := quotient.Float64()
		if err != nil {
			return Undef, errors.New("the quotient does not end, and is too large for a float")
		}
		return Float(f), nil
	}
	if x.Exponent > 0 {
		quotient.Reduce(&quotient) // 1e20 / 2 is 5e+19
	}
	return rounded(&quotient)
}

func divideShort(a, b Value) (quotient Value, ok bool) {
	x, y, _, ok := aligned(a, b)
	if !ok || !exactInFloat(x) || !exactInFloat(y) {
		return Undef, false
	}
	// The quotient ends if x is a multiple of what y holds beside twos and fives.
	rest := y >> bits.TrailingZeros64(uint64(y))
	for rest%5 == 0 {
		rest /= 5
	}
	if x%rest != 0 {
		return Float(float64(x) / float64(y)), true
	}
	x, y = x/rest, y/rest
	scale := 0
	for ; ok && x%y != 0; scale++ {
		x, ok = scaleUp(x, 1)
	}
	if !ok {
		return Undef, false
	}
	return shortDecimal(x/y, scale)
}

// Power gives a ** n, which for a negative n is a quotient. It reports false if
// the result is out of a decimal's range.
func Power(a Value, n int64) (result Value, ok bool) {
	const guardDigits = 3 * Precision // so that the steps' rounding cannot reach the result
	context := exactly.WithPrecision(guardDigits)
	square, err := operand(a)
	product := apd.New(1, 0)
	for left := max(n, -n); left > 0 && err == nil; left /= 2 {
		if left%2 == 1 {
			_, err = context.Mul(product, product, square)
		}
		if left > 1 && err == nil {
			_, err = context.Mul(square, square, square)
		}
	}
	if err != nil || n == math.MinInt64 {
		return Undef, false
	}
	if n < 0 {
		result, err = Divide(Int(1), fromAPD(product))
	} else {
		result, err = rounded(product)
	}
	return result, err == nil
}

type operation func(c *apd.Context, result, x, y *apd.Decimal) (apd.Condition, error)

var (
	// exactly has room for any sum, product or whole quotient of two operands.
	exactly = apd.BaseContext.WithPrecision(4 * maxMagnitude)
	// toPrecision lets a result that is too small fade to zero, as a float does.
	toPrecision = apd.Context{
		Precision: Precision, MaxExponent: maxMagnitude, MinExponent: 1 - maxMagnitude, Rounding: apd.RoundHalfEven,
		Traps: apd.Overflow | apd.SystemOverflow,
	}
)

func compute(a, b Value, apply operation) (Value, error) {
	x, y, err := operands(a, b)
	if err != nil {
		return Undef, err
	}
	var result apd.Decimal
	if _, err := apply(exactly, &result, x, y); err != nil {
		return Undef, err
	}
	return rounded(&result)
}

func operands(a, b Value) (x, y *apd.Decimal, err error) {
	x, errA := operand(a)
	y, errB := operand(b)
	return x, y, cmp.Or(errA, errB)
}

func operand(v Value) (*apd.Decimal, error) {
	if coefficient, scale, short := v.short(); short {
		return apd.New(coefficient, int32(-scale)), nil
	}
	s, _ := scanNumber(v.rawText())
	digits, exponent := s.integer+s.fraction, s.exponent-len(s.fraction)
	if len(digits) > maxOperandDigits || exponent > maxMagnitude || exponent < -maxMagnitude-Precision {
		return nil, fmt.Errorf("%.40s is too long to compute with: the limits are %d digits and an exponent of %d; round it first",
			v.rawText(), maxOperandDigits, maxMagnitude)
	}
	d := &apd.Decimal{Negative: s.negative, Exponent: int32(exponent)}
	d.Coeff.SetString(digits, 10)
	return d, nil
}

func rounded(d *apd.Decimal) (Value, error) {
	if _, err := toPrecision.Round(d, d); err != nil {
		return Undef, errDecimalOverflow
	}
	return fromAPD(d), nil
}

func fromAPD(d *apd.Decimal) Value {
	return spelling{negative: d.Negative, integer: d.Coeff.String(), exponent: int(d.Exponent)}.numeral().decimal()
}
