package stdlib

import (
	"math/big"
	"strings"

	"github.com/bose-workflow/bose/lang/internal/value"
)

// maxExactDigits bounds the digits that %e and %g write of a decimal.
const maxExactDigits = 1000

// numeric takes the next argument as a number.
func (f *formatter) numeric() value.Value {
	number, err := f.arg().CheckedNumber()
	if err != nil {
		f.out.fail("%w", err)
		return value.Int(0)
	}
	if number.IsLongDecimal() && max(number.Magnitude(), -number.Magnitude()) > maxExactDigits {
		f.out.fail("%.40s is more than %d digits from the point; write it with %%s", number.Text(), maxExactDigits)
		return value.Int(0)
	}
	return number
}

// whole is %d, which also takes a decimal past 64 bits.
func (f *formatter) whole(spec conversion) string {
	number := f.numeric()
	if number.IsLongDecimal() {
		n, _ := new(big.Int).SetString(value.Round(number, 0, value.TowardZero).Plain(), 10)
		return spec.apply('d', n)
	}
	return spec.apply('d', f.fitting(number))
}

func (f *formatter) integer() int64 { return f.fitting(f.numeric()) }

func (f *formatter) fitting(number value.Value) int64 {
	n, err := integer(number)
	if err != nil {
		f.out.fail("%w", err)
	}
	return n
}

// fractional is %e, %f or %g. It rounds an integer or a decimal as round does,
// and a float as C does.
func (c conversion) fractional(verb byte, number value.Value) string {
	if number.Kind() == value.KindFloat {
		return c.float(verb, number.Float())
	}
	if c.precision < 0 {
		c.precision = 6
	}
	digits := max(int(c.precision), 1)
	switch verb {
	case 'f', 'F':
		return c.fixed(value.Round(number, int(c.precision), value.HalfAway))
	case 'e', 'E':
		digits = int(c.precision) + 1
	}
	digits = min(digits, maxExactDigits)
	number = value.Round(number, digits-number.Magnitude(), value.HalfAway)
	const floatDigits, floatMagnitude = 15, 300
	if digits <= floatDigits && max(number.Magnitude(), -number.Magnitude()) < floatMagnitude {
		return c.apply(verb, number.Float())
	}
	c.precision = min(c.precision, maxExactDigits)
	wide, _, _ := big.ParseFloat(number.Text(), 10, uint(4*digits+64), big.ToNearestEven) // enough bits to give each digit back
	return c.apply(verb, wide)
}

// fixed is %f for a decimal that has been rounded to the precision.
func (c conversion) fixed(number value.Value) string {
	digits, negative := strings.CutPrefix(number.Plain(), "-")
	text, fraction, _ := strings.Cut(digits, ".")
	if c.precision > 0 || c.has('#') {
		text += "." + fraction + strings.Repeat("0", int(c.precision)-len(fraction))
	}
	sign := ""
	switch {
	case negative:
		sign = "-"
	case c.has('+'):
		sign = "+"
	case c.has(' '):
		sign = " "
	}
	if c.has('0') && !c.has('-') {
		text = strings.Repeat("0", max(int(c.width)-len(sign)-len(text), 0)) + text
	}
	c.precision = -1
	return c.text(sign + text)
}

func (c conversion) has(flag byte) bool { return strings.IndexByte(c.flags, flag) >= 0 }
