package stdlib

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/amount"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

var errOverflow = errors.New("the result does not fit in a 64-bit integer")

var mathModule = builtin.Module{Classes: []builtin.Class{{Name: numberEx}}, Funcs: []builtin.Func{
	{Usage: "sin(x)", Help: "Gives the sine of an angle in radians.", Run: unary(math.Sin)},
	{Usage: "cos(x)", Help: "Gives the cosine of an angle in radians.", Run: unary(math.Cos)},
	{Usage: "tan(x)", Help: "Gives the tangent of an angle in radians.", Run: unary(math.Tan)},
	{Usage: "asin(x)", Help: "Gives the arc sine, in radians.", Run: unary(math.Asin)},
	{Usage: "acos(x)", Help: "Gives the arc cosine, in radians.", Run: unary(math.Acos)},
	{Usage: "atan(x)", Help: "Gives the arc tangent, in radians.", Run: unary(math.Atan)},
	{Usage: "atan2(y, x)", Help: "Gives the angle of the point (x, y), in radians.", Run: binary(math.Atan2)},
	{Usage: "exp(x)", Help: "Gives e to the power x.", Run: unary(math.Exp)},
	{Usage: "log(x)", Help: "Gives the natural logarithm.", Run: unary(math.Log)},
	{Usage: "log10(x)", Help: "Gives the logarithm to base 10.", Run: unary(log10)},
	{Usage: "sqrt(x)", Help: "Gives the square root.", Run: unary(math.Sqrt)},
	{Usage: "pow(x, y)", Help: "Gives x to the power y.", Run: binary(math.Pow)},
	{Usage: "floor(x, places?)", Help: "Rounds down, to so many digits after the point.", Run: rounding(value.Floor)},
	{Usage: "ceil(x, places?)", Help: "Rounds up, to so many digits after the point.", Run: rounding(value.Ceiling)},
	{Usage: "round(x, places?)", Help: "Rounds half away from zero, to so many digits after the point.", Run: rounding(value.HalfAway)},
	{Usage: "to_number(text)", Help: "Reads a number as people type it, or throws NumberEx.", Run: builtin.Throwing(numberEx, toNumber)},
	{Usage: "abs(x)", Help: "Gives x without its sign.", Run: onNumbers(0, abs)},
	{Usage: "min(numbers...)", Help: "Gives the least of the numbers, or of one array of them.", Run: extreme(less)},
	{Usage: "max(numbers...)", Help: "Gives the greatest of the numbers, or of one array of them.", Run: extreme(greater)},
	{Usage: "hex(s)", Help: "Reads a hexadecimal number.", Run: builtin.OnTexts(radix(16, "0x"))},
	{Usage: "oct(s)", Help: "Reads an octal number.", Run: builtin.OnTexts(radix(8, "0o"))},
	{Usage: "bin(s)", Help: "Reads a binary number.", Run: builtin.OnTexts(radix(2, "0b"))},
	{Usage: "rand(n?)", Help: "Gives a random integer from 0 to n-1. It is not for secrets.", Run: onIntegers(random)},
	{Usage: "srand(seed)", Help: "Makes the sequence of rand repeatable.", Run: onIntegers(seedRandom)},
	{Usage: "bits_and(a, more...)", Help: "Gives the bits that are set in all.", Run: bitwise(func(a, b int64) int64 { return a & b })},
	{Usage: "bits_or(a, more...)", Help: "Gives the bits that are set in any.", Run: bitwise(func(a, b int64) int64 { return a | b })},
	{Usage: "bits_xor(a, more...)", Help: "Gives the exclusive or of the bits.", Run: bitwise(func(a, b int64) int64 { return a ^ b })},
	{Usage: "bits_shl(a, count)", Help: "Shifts the bits left.", Run: shifting(func(a, count int64) int64 { return a << count })},
	{Usage: "bits_shr(a, count)", Help: "Shifts the bits right, and keeps the sign.", Run: shifting(func(a, count int64) int64 { return a >> count })},
	{Usage: "bits_not(a)", Help: "Inverts all 64 bits.", Run: onIntegers(invert)},
}}

func unary(f func(float64) float64) builtin.RunFunc {
	return onNumbers(0, func(c *builtin.Call) (value.Value, error) {
		return value.Float(f(c.Arg(0).Float())), nil
	})
}

func binary(f func(x, y float64) float64) builtin.RunFunc {
	return onNumbers(0, func(c *builtin.Call) (value.Value, error) {
		return value.Float(f(c.Arg(0).Float(), c.Arg(1).Float())), nil
	})
}

// log10 is exact for the powers of ten, as C's is; Go's gives 2.9999999999999996
// for 1000, and floor(log10(n)) would miscount digits.
func log10(x float64) float64 {
	log := math.Log10(x)
	if whole := math.Round(log); math.Abs(whole) <= 308 && math.Pow10(int(whole)) == x {
		return whole
	}
	return log
}

func abs(c *builtin.Call) (value.Value, error) {
	number := c.Arg(0).Number()
	switch {
	case number.Kind() == value.KindFloat:
		return value.Float(math.Abs(number.Float())), nil
	case !less(number, value.Int(0)):
		return number, nil
	case !number.IsInt():
		return value.Negate(number), nil
	case number.Int() == math.MinInt64:
		return value.Undef, errOverflow
	}
	return value.Int(-number.Int()), nil
}

func less(a, b value.Value) bool {
	order, ordered := value.Compare(a, b)
	return ordered && order < 0
}

func greater(a, b value.Value) bool { return less(b, a) }

// extreme makes min or max, which take numbers or one container of them.
func extreme(beats func(a, b value.Value) bool) builtin.RunFunc {
	return func(c *builtin.Call) (value.Value, error) {
		candidates := c.Args
		if len(candidates) == 1 && builtin.IsContainer(candidates[0]) {
			candidates = candidates[0].Table().Values()
		}
		best := value.Undef
		for _, candidate := range candidates {
			number, err := candidate.CheckedNumber()
			if words, ok := errors.AsType[*value.WordsError](err); ok {
				return value.Undef, fmt.Errorf("%.40q is not a number; compare text and dates with ~<, or read it with to_number", words.Text)
			}
			if err != nil {
				return value.Undef, err
			}
			if !best.Defined() || beats(number, best) {
				best = number
			}
		}
		return best, nil
	}
}

// radix gives 0 for a text with no number, as SPL does, but refuses one that only starts with a number.
func radix(base int, prefix string) builtin.RunFunc {
	digits := "0123456789abcdef"[:base]
	return func(c *builtin.Call) (value.Value, error) {
		text := strings.ToLower(strings.TrimSpace(c.Arg(0).Text()))
		sign := ""
		if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
			sign, text = text[:1], text[1:]
		}
		text = strings.TrimPrefix(text, prefix)
		switch strings.TrimLeft(text, digits) {
		case text:
			return value.Int(0), nil
		case "":
		default:
			return value.Undef, fmt.Errorf("%.40q is not wholly a number of base %d", c.Arg(0).Text(), base)
		}
		n, err := strconv.ParseInt(sign+text, base, 64)
		if err != nil {
			return value.Undef, errOverflow
		}
		return value.Int(n), nil
	}
}

func invert(c *builtin.Call) (value.Value, error) { return value.Int(^c.Arg(0).Int()), nil }

func bitwise(f func(a, b int64) int64) builtin.RunFunc {
	return onIntegers(func(c *builtin.Call) (value.Value, error) {
		result := c.Arg(0).Int()
		for _, arg := range c.Args[1:] {
			result = f(result, arg.Int())
		}
		return value.Int(result), nil
	})
}

func shifting(f func(a, count int64) int64) builtin.RunFunc {
	return onIntegers(func(c *builtin.Call) (value.Value, error) {
		count := c.Arg(1).Int()
		if count < 0 {
			return value.Undef, fmt.Errorf("cannot shift by %d bits", count)
		}
		return value.Int(f(c.Arg(0).Int(), count)), nil
	})
}

// random draws from the machine's own sequence once srand has started one.
func random(c *builtin.Call) (value.Value, error) {
	bound := int64(math.MaxInt32) + 1
	if c.Arg(0).Defined() {
		bound = c.Arg(0).Int()
	}
	if bound < 1 {
		return value.Undef, fmt.Errorf("the argument must be at least 1, not %d", bound)
	}
	var source rand.PCG
	if source.UnmarshalBinary([]byte(c.State("rand").Field("pcg").Text())) != nil {
		return value.Int(rand.Int64N(bound)), nil
	}
	n := rand.New(&source).Int64N(bound)
	return value.Int(n), keepRandom(c, &source)
}

func seedRandom(c *builtin.Call) (value.Value, error) {
	return value.Undef, keepRandom(c, rand.NewPCG(uint64(c.Arg(0).Int()), 0))
}

func keepRandom(c *builtin.Call, source *rand.PCG) error {
	state, err := source.MarshalBinary()
	c.State("rand").SetField("pcg", value.Text(string(state)))
	return err
}

const numberEx = "NumberEx"

// onNumbers makes the body of a function whose arguments, from the one at first
// on, must be numbers. run can then convert them without a guess.
func onNumbers(first int, run builtin.RunFunc) builtin.RunFunc {
	return func(c *builtin.Call) (value.Value, error) {
		for i := first; i < len(c.Args); i++ {
			if _, err := c.Args[i].CheckedNumber(); err != nil {
				return value.Undef, err
			}
		}
		return run(c)
	}
}

// onIntegers makes the body of a function whose arguments must be numbers that fit in 64 bits.
func onIntegers(run builtin.RunFunc) builtin.RunFunc {
	return func(c *builtin.Call) (value.Value, error) {
		for _, arg := range c.Args {
			if _, err := integer(arg); err != nil {
				return value.Undef, err
			}
		}
		return run(c)
	}
}

// integer gives a number without its fraction.
func integer(v value.Value) (int64, error) {
	number, err := v.CheckedNumber()
	if err != nil {
		return 0, err
	}
	n, fits := number.CheckedInt()
	if !fits {
		return 0, fmt.Errorf("%.40s does not fit in a 64-bit integer", number.Text())
	}
	return n, nil
}

// maxTyped bounds the text that to_number reads.
const maxTyped = 1000

func toNumber(c *builtin.Call) (value.Value, error) {
	v := c.Arg(0)
	switch v.Scalar().Kind() {
	case value.KindInt, value.KindDecimal, value.KindFloat:
		return v.Number(), nil
	case value.KindBool:
		return value.Undef, errors.New("true and false are not numbers")
	case value.KindUndef, value.KindFunc:
		return value.Undef, fmt.Errorf("%s is not a number", v.Describe())
	}
	if len(v.Text()) > maxTyped {
		return value.Undef, fmt.Errorf("the text is longer than %d bytes", maxTyped)
	}
	digits, err := amount.Read(v.Text())
	if err != nil {
		return value.Undef, fmt.Errorf("%.40q %w", v.Text(), err)
	}
	number, _ := value.ParseNumber(digits)
	return number, nil
}

// maxPlaces bounds the places of round, floor and ceil.
const maxPlaces = 1000

// rounding gives a decimal if it is given places, and else an integer where one can hold the result.
func rounding(mode value.Rounding) builtin.RunFunc {
	return onNumbers(0, func(c *builtin.Call) (value.Value, error) {
		places := c.Arg(1).Int()
		if order, _ := value.Compare(c.Arg(1).Number(), value.Int(places)); order != 0 || places > maxPlaces || places < -maxPlaces {
			return value.Undef, fmt.Errorf("the places must be a whole number from -%d to %[1]d, as 2 is for hundredths, and not %.40s", maxPlaces, c.Arg(1).Text())
		}
		number := value.Round(c.Arg(0).Number(), int(places), mode)
		if n, fits := number.CheckedInt(); fits && !c.Arg(1).Defined() {
			return value.Int(n), nil
		}
		return number, nil
	})
}
