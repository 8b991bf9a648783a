package vm

import (
	"errors"
	"fmt"
	"math"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

var errByZero = errors.New("division by zero")

// calculate applies an arithmetic operator to two numbers.
func calculate(family, operator uint8, a, b value.Value) (value.Value, error) {
	if family == bytecode.Float || family == bytecode.Dynamic && !staysInteger(operator, a, b) {
		result, err := onFloats(operator, a.Float(), b.Float())
		return value.Float(result), err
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
		return value.Undef, errByZero
	}
	result, fits := onIntegers(operator, x, y)
	if !fits {
		return value.Undef, fmt.Errorf("integer overflow: %d %s %d does not fit in 64 bits; write .%[2]s to calculate with floats",
			x, operatorNames[operator].sign, y)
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

func toInt(v value.Value) (int64, error) {
	n, fits := v.CheckedInt()
	if !fits {
		return 0, fmt.Errorf("integer overflow: %s does not fit in 64 bits", v.Number().Text())
	}
	return n, nil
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
		return 0, errByZero
	case operator == bytecode.Divide:
		return x / y, nil
	}
	return math.Mod(x, y), nil
}

// onIntegers is never asked to divide by zero.
func onIntegers(operator uint8, x, y int64) (result int64, fits bool) {
	switch operator {
	case bytecode.Plus:
		return add(x, y)
	case bytecode.Minus:
		return subtract(x, y)
	case bytecode.Times:
		return multiply(x, y)
	case bytecode.Divide:
		return x / y, x != math.MinInt64 || y != -1
	case bytecode.Remainder:
		return x % y, true
	}
	return power(x, y)
}

func add(x, y int64) (sum int64, fits bool) {
	sum = x + y
	return sum, (sum^x)&(sum^y) >= 0
}

func subtract(x, y int64) (difference int64, fits bool) {
	difference = x - y
	return difference, (x^y)&(x^difference) >= 0
}

func multiply(x, y int64) (product int64, fits bool) {
	product = x * y
	return product, x == 0 || product/x == y && (x != -1 || y != math.MinInt64)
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
		result, fits = multiply(result, x)
	}
	return result, fits
}
