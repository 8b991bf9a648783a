package arith

import (
	"fmt"
	"math"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// calculate applies an arithmetic operator to two numbers.
func calculate(family, operator uint8, a, b value.Value) (value.Value, error) {
	if family == bytecode.Float || family == bytecode.Dynamic && (a.Kind() == value.KindFloat || b.Kind() == value.KindFloat) {
		result, err := onFloats(operator, a.Float(), b.Float())
		return value.Float(result), err
	}
	if family == bytecode.Dynamic && !staysInteger(operator, a, b) {
		return onDecimals(operator, a, b)
	}
	x, err := toInt(a)
	if err != nil {
		return value.Undef, err
	}
	y, err := toInt(b)
	if err != nil {
		return value.Undef, err
	}
	if y == 0 && (operator == bytecode.Divide || operator == bytecode.Remainder) || x == 0 && y < 0 && operator == bytecode.Power {
		return value.Undef, value.ErrByZero
	}
	result, fits := onIntegers(operator, x, y)
	if !fits {
		return value.Undef, fmt.Errorf("integer overflow: %d %s %d does not fit in 64 bits; give one side a point, as in 1.0 * x, to calculate with %d digits, or write .%[2]s for floats",
			x, operatorNames[operator].sign, y, value.Precision)
	}
	return value.Int(result), nil
}

// staysInteger reports whether a dynamic operator has an exact integer result.
func staysInteger(operator uint8, a, b value.Value) bool {
	switch {
	case !a.IsInt() || !b.IsInt():
		return false
	case operator == bytecode.Divide:
		return b.RawInt() == 0 || a.RawInt()%b.RawInt() == 0
	}
	return operator != bytecode.Power || b.RawInt() >= 0
}

func negate(number value.Value) (value.Value, error) {
	switch number.Kind() {
	case value.KindInt:
		return calculate(bytecode.Integer, bytecode.Minus, value.Int(0), number)
	case value.KindDecimal:
		return value.Negate(number), nil
	}
	return value.Float(-number.Float()), nil
}

func toInt(v value.Value) (int64, error) {
	n, fits := v.CheckedInt()
	if !fits {
		return 0, fmt.Errorf("integer overflow: %.40s does not fit in 64 bits", v.Number().Text())
	}
	return n, nil
}

// onDecimals takes integers and decimals.
func onDecimals(operator uint8, a, b value.Value) (value.Value, error) {
	switch operator {
	case bytecode.Plus:
		return value.Add(a, b)
	case bytecode.Minus:
		return value.Subtract(a, b)
	case bytecode.Times:
		return value.Multiply(a, b)
	case bytecode.Divide:
		return value.Divide(a, b)
	case bytecode.Remainder:
		return value.Remainder(a, b)
	}
	if order, _ := value.Compare(b, value.Int(b.Int())); order == 0 {
		if result, ok := value.Power(a, b.Int()); ok {
			return result, nil
		}
	}
	return calculate(bytecode.Float, operator, a, b)
}

func onFloats(operator uint8, x, y float64) (float64, error) {
	switch {
	case operator == bytecode.Plus:
		return x + y, nil
	case operator == bytecode.Minus:
		return x - y, nil
	case operator == bytecode.Times:
		return x * y, nil
	case operator == bytecode.Power && (x != 0 || y >= 0):
		return math.Pow(x, y), nil
	case operator == bytecode.Power || y == 0:
		return 0, value.ErrByZero
	case operator == bytecode.Divide:
		return x / y, nil
	}
	return math.Mod(x, y), nil
}

// onIntegers is never asked to divide by zero.
func onIntegers(operator uint8, x, y int64) (result int64, fits bool) {
	switch operator {
	case bytecode.Plus:
		return value.AddInts(x, y)
	case bytecode.Minus:
		return value.SubtractInts(x, y)
	case bytecode.Times:
		return value.MultiplyInts(x, y)
	case bytecode.Divide:
		return x / y, x != math.MinInt64 || y != -1
	case bytecode.Remainder:
		return x % y, true
	}
	return power(x, y)
}

func power(x, y int64) (result int64, fits bool) {
	switch {
	case y == 0, x == 1, x == -1 && y%2 == 0:
		return 1, true
	case x == 0, x == -1:
		return x, true
	case y < 0:
		return 0, true
	}
	for result, fits = x, true; y > 1 && fits; y-- { // it overflows within 64 rounds
		result, fits = value.MultiplyInts(result, x)
	}
	return result, fits
}
