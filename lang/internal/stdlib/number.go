package stdlib

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/internal/amount"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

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
