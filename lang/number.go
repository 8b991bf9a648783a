package lang

import (
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/value"
)

// Decimal makes the exact number that prints as text, which must be written as
// in JSON: "19.90", "-1e-7".
func Decimal(text string) (Value, error) {
	v, ok := value.ParseDecimal(text)
	if !ok {
		return Value{}, fmt.Errorf("%.40q is not a decimal; write it as in JSON, such as 19.90", text)
	}
	return Value{v}, nil
}

// IsDecimal reports whether v is a decimal. Its kind is [KindFloat], and
// [Value.Text] gives every digit of it.
func (v Value) IsDecimal() bool { return v.v.Kind() == value.KindDecimal }

// Null makes the undef that stands for a null of JSON or SQL. A script cannot
// compute with it or order it.
func Null() Value { return Value{value.Null()} }

// IsNull reports whether v is a null of JSON or SQL. Its kind is [KindUndef].
func (v Value) IsNull() bool { return v.v.IsNull() }

// Number converts v as a built-in that wants a number does. It refuses a null, a
// container, and text that is not wholly a number. Undef and "" are 0.
func (v Value) Number() (Value, error) {
	number, err := v.v.CheckedNumber()
	return Value{number}, err
}
