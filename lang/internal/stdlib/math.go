package stdlib

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

var errOverflow = errors.New("the result does not fit in a 64-bit integer")

func mathModule() builtin.Module {
	return builtin.Module{Funcs: []builtin.Func{
		unary("sin", math.Sin), unary("cos", math.Cos), unary("tan", math.Tan),
		unary("asin", math.Asin), unary("acos", math.Acos), unary("atan", math.Atan),
		unary("exp", math.Exp), unary("log", math.Log), unary("log10", log10), unary("sqrt", math.Sqrt),
		binary("atan2", math.Atan2), binary("pow", math.Pow),
		rounding("floor", math.Floor), rounding("ceil", math.Ceil), rounding("round", math.Round),
		{Name: "abs", Run: abs},
		extreme("min", less), extreme("max", func(a, b value.Value) bool { return less(b, a) }),
		radix("hex", 16, "0x"), radix("oct", 8, "0o"), radix("bin", 2, "0b"),
		{Name: "rand", Run: random}, {Name: "srand", Run: seedRandom},
		bitwise("bits_and", func(a, b int64) int64 { return a & b }),
		bitwise("bits_or", func(a, b int64) int64 { return a | b }),
		bitwise("bits_xor", func(a, b int64) int64 { return a ^ b }),
		shifting("bits_shl", func(a, count int64) int64 { return a << count }),
		shifting("bits_shr", func(a, count int64) int64 { return a >> count }),
		{Name: "bits_not", Run: func(c *builtin.Call) (value.Value, error) { return value.Int(^c.Arg(0).Int()), nil }},
	}}
}

func unary(name string, f func(float64) float64) builtin.Func {
	return builtin.Func{Name: name, Run: func(c *builtin.Call) (value.Value, error) {
		return value.Float(f(c.Arg(0).Float())), nil
	}}
}

func binary(name string, f func(x, y float64) float64) builtin.Func {
	return builtin.Func{Name: name, Run: func(c *builtin.Call) (value.Value, error) {
		return value.Float(f(c.Arg(0).Float(), c.Arg(1).Float())), nil
	}}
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

// rounding gives an integer where one can hold the result.
func rounding(name string, f func(float64) float64) builtin.Func {
	return builtin.Func{Name: name, Run: func(c *builtin.Call) (value.Value, error) {
		number := c.Arg(0).Number()
		if !number.IsInt() {
			number = value.Float(f(number.Float()))
		}
		if n, fits := number.CheckedInt(); fits {
			return value.Int(n), nil
		}
		return number, nil
	}}
}

func abs(c *builtin.Call) (value.Value, error) {
	number := c.Arg(0).Number()
	switch {
	case !number.IsInt():
		return value.Float(math.Abs(number.Float())), nil
	case number.Int() == math.MinInt64:
		return value.Undef, errOverflow
	}
	return value.Int(max(number.Int(), -number.Int())), nil
}

func less(a, b value.Value) bool {
	if a.IsInt() && b.IsInt() {
		return a.Int() < b.Int()
	}
	return a.Float() < b.Float()
}

// extreme takes numbers, or one container of them.
func extreme(name string, beats func(a, b value.Value) bool) builtin.Func {
	return builtin.Func{Name: name, Run: func(c *builtin.Call) (value.Value, error) {
		candidates := c.Args
		if len(candidates) == 1 && isContainer(candidates[0]) {
			candidates = candidates[0].Table().Values()
		}
		best := value.Undef
		for _, candidate := range candidates {
			text, err := scalarText("each item", candidate)
			if err != nil {
				return value.Undef, err
			}
			if _, whole := value.ParseNumber(text); !whole && text != "" && candidate.Kind() != value.KindFloat {
				return value.Undef, fmt.Errorf("%.40q is not a number; compare text and dates with ~<", text)
			}
			if number := candidate.Number(); !best.Defined() || beats(number, best) {
				best = number
			}
		}
		return best, nil
	}}
}

// radix reads the number that a text starts with.
func radix(name string, base int, prefix string) builtin.Func {
	digits := "0123456789abcdef"[:base]
	return builtin.Func{Name: name, Run: func(c *builtin.Call) (value.Value, error) {
		text := strings.ToLower(strings.TrimSpace(c.Arg(0).Text()))
		sign := ""
		if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
			sign, text = text[:1], text[1:]
		}
		text = strings.TrimPrefix(text, prefix)
		text = text[:len(text)-len(strings.TrimLeft(text, digits))]
		n, err := strconv.ParseInt(sign+"0"+text, base, 64)
		if err != nil {
			return value.Undef, errOverflow
		}
		return value.Int(n), nil
	}}
}

func bitwise(name string, f func(a, b int64) int64) builtin.Func {
	return builtin.Func{Name: name, Run: func(c *builtin.Call) (value.Value, error) {
		result := f(c.Arg(0).Int(), c.Arg(1).Int())
		for i := 2; i < len(c.Args); i++ {
			result = f(result, c.Args[i].Int())
		}
		return value.Int(result), nil
	}}
}

func shifting(name string, f func(a, count int64) int64) builtin.Func {
	return builtin.Func{Name: name, Run: func(c *builtin.Call) (value.Value, error) {
		count := c.Arg(1).Int()
		if count < 0 {
			return value.Undef, fmt.Errorf("cannot shift by %d bits", count)
		}
		return value.Int(f(c.Arg(0).Int(), count)), nil
	}}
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
