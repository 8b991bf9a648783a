package stdlib

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// maxWidth bounds a width or precision, as package fmt does.
const maxWidth = 1_000_000

// format is fmt(): C's printf, on arguments that are converted as need be.
func format(c *builtin.Call) (value.Value, error) {
	layout, err := c.Reveal(c.Arg(0))
	if err != nil {
		return value.Undef, err
	}
	f := formatter{call: c, rest: layout.Text(), args: c.Args[1:]}
	f.out.limit = c.MaxText()
	for f.out.err == nil {
		plain, rest, found := strings.Cut(f.rest, "%")
		f.out.add(plain)
		if !found {
			break
		}
		f.rest = rest
		f.convert()
	}
	if unused := len(f.args); unused > 0 {
		f.out.fail("the format has no place for the last %d of the %d values", unused, len(c.Args)-1)
	}
	return f.out.result()
}

type formatter struct {
	call *builtin.Call
	rest string
	args []value.Value
	out  boundedText
}

// A conversion is what stands between a % and its letter.
type conversion struct {
	flags     string
	width     int64
	precision int64 // negative when there is none
}

func (f *formatter) convert() {
	spec := conversion{flags: f.take("-+ #0"), precision: -1}
	spec.width = f.number()
	if spec.width < 0 {
		spec.flags, spec.width = spec.flags+"-", -spec.width
	}
	if rest, found := strings.CutPrefix(f.rest, "."); found {
		f.rest = rest
		spec.precision = f.number()
	}
	f.take("hlLjzt") // C's sizes mean nothing here
	if f.rest == "" {
		f.out.fail("the format ends inside a conversion; write %%%% for a percent sign")
		return
	}
	switch verb := f.rest[0]; verb {
	case '%':
		f.out.add("%")
	case 'd', 'i':
		f.out.add(f.whole(spec))
	case 'u':
		f.out.add(spec.apply('d', uint64(f.integer())))
	case 'x', 'X', 'o', 'b':
		f.out.add(spec.apply(verb, uint64(f.integer())))
	case 'e', 'E', 'f', 'F', 'g', 'G':
		f.out.add(spec.fractional(verb, f.numeric()))
	case 'c':
		text, err := character(f.integer())
		f.out.note(err)
		f.out.add(spec.text(text))
	case 's':
		if spec.width == 0 && spec.precision < 0 { // it only inserts the text, so a secret stays one
			f.out.addValue(f.next())
		} else {
			f.out.add(spec.text(f.arg().Text()))
		}
	default:
		f.out.fail("there is no conversion %%%.1s; write %%%% for a percent sign", f.rest)
	}
	f.rest = f.rest[1:]
}

func (f *formatter) take(characters string) string {
	rest := strings.TrimLeft(f.rest, characters)
	taken := f.rest[:len(f.rest)-len(rest)]
	f.rest = rest
	return taken
}

func (f *formatter) number() int64 {
	var n int64
	if rest, found := strings.CutPrefix(f.rest, "*"); found {
		f.rest, n = rest, f.integer()
	} else {
		n = value.Text(f.take("0123456789")).Int()
	}
	if n > maxWidth || n < -maxWidth {
		f.out.fail("a width or precision is past %d", maxWidth)
		return 0
	}
	return n
}

// arg gives the next argument, with the values of its secrets.
func (f *formatter) arg() value.Value {
	arg, err := f.call.Reveal(f.next())
	f.out.note(err)
	return arg
}

func (f *formatter) next() value.Value {
	if len(f.args) == 0 {
		f.out.fail("the format needs more than the %d value(s) given; write %%%% for a percent sign", len(f.call.Args)-1)
		return value.Undef
	}
	arg := f.args[0]
	f.args = f.args[1:]
	return arg
}

func (c conversion) apply(verb byte, arg any) string {
	spec := "%" + c.flags
	if c.width > 0 {
		spec += strconv.FormatInt(c.width, 10)
	}
	if c.precision >= 0 {
		spec += "." + strconv.FormatInt(c.precision, 10)
	}
	return fmt.Sprintf(spec+string(verb), arg)
}

func (c conversion) float(verb byte, f float64) string {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		c.precision = -1
		return c.text(value.Float(f).Text())
	}
	return c.apply(verb, f)
}

func (c conversion) text(s string) string {
	c.flags = strings.ReplaceAll(c.flags, "0", "") // Go would pad text with zeros
	return c.apply('s', s)
}

// maxExactDigits bounds the digits that %e and %g write of a decimal.
const maxExactDigits = 1000

// numeric takes the next argument as a number.
func (f *formatter) numeric() value.Value {
	number, err := f.arg().CheckedNumber()
	if err != nil {
		f.out.note(err)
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
	f.out.note(err)
	return n
}

// fractional is %e, %f or %g. It rounds an integer or a decimal as round does,
// and a float as C does.
func (c conversion) fractional(verb byte, number value.Value) string {
	if c.precision < 0 {
		c.precision = 6
	}
	if number.Kind() == value.KindFloat {
		return c.float(verb, number.Float())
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
