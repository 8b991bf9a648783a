// Package arith is SPL's arithmetic and comparison on plain values. Operators on
// objects call script code, and are left to the VM.
package arith

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/display"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// An operatorName is an operator's sign, and the method that an object has for it.
type operatorName struct{ sign, method string }

var operatorNames = [bytecode.OperatorMask + 1]operatorName{
	bytecode.Plus: {"+", "operator_add"}, bytecode.Minus: {"-", "operator_sub"}, bytecode.Times: {"*", "operator_mul"},
	bytecode.Divide: {"/", "operator_div"}, bytecode.Remainder: {"%", "operator_mod"}, bytecode.Power: {"**", "operator_pow"},
}

var relationNames = [bytecode.OperatorMask + 1]operatorName{
	bytecode.Equal: {"==", "operator_eq"}, unequal: {"!=", "operator_ne"},
	bytecode.Less: {"<", "operator_lt"}, bytecode.Less | bytecode.Equal: {"<=", "operator_le"},
	bytecode.Greater: {">", "operator_gt"}, bytecode.Greater | bytecode.Equal: {">=", "operator_ge"},
}

const unequal = bytecode.Less | bytecode.Greater

// OperatorMethod names the method that an object has for the arithmetic operator in an instruction's X.
func OperatorMethod(x uint8) string { return operatorNames[x&bytecode.OperatorMask].method }

// RelationMethod is like [OperatorMethod], for a comparison.
func RelationMethod(x uint8) string { return relationNames[x&bytecode.OperatorMask].method }

// Calculate applies the arithmetic operator in an instruction's X.
func Calculate(x uint8, a, b value.Value) (value.Value, error) {
	family, operator := x&bytecode.FamilyMask, x&bytecode.OperatorMask
	a, errA := operand(family, a)
	b, errB := operand(family, b)
	if err := cmp.Or(errA, errB); err != nil {
		return value.Undef, fmt.Errorf("%s: %w", operatorNames[operator].sign, err)
	}
	return calculate(family, operator, a, b)
}

// Convert applies one of the unary operators Negate, ToNumber, ToInt and ToFloat.
func Convert(operator uint8, v value.Value) (value.Value, error) {
	family := uint8(bytecode.Dynamic)
	if operator == bytecode.ToInt || operator == bytecode.ToFloat {
		family = bytecode.Float // like Integer, it takes the number that a text starts with
	}
	number, err := operand(family, v)
	switch {
	case err != nil || operator == bytecode.ToNumber:
		return number, err
	case operator == bytecode.Negate:
		return negate(number)
	case operator == bytecode.ToFloat:
		return value.Float(number.Float()), nil
	}
	n, err := toInt(number)
	return value.Int(n), err
}

// operand gives v as a number. Only the # and . operators take the number that
// a text starts with, and none takes a null.
func operand(family uint8, v value.Value) (value.Value, error) {
	if family != bytecode.Dynamic && !v.IsNull() {
		return v.Number(), nil
	}
	number, err := v.CheckedNumber()
	if err == nil {
		return number, nil
	}
	if words, ok := errors.AsType[*value.WordsError](err); ok {
		err = errors.New(words.Naming(display.Value(value.Text(words.Text))))
	}
	return value.Undef, err
}

// Compare reports whether the relation in an instruction's X holds.
func Compare(x uint8, a, b value.Value) (bool, error) {
	family, relation := x&bytecode.FamilyMask, x&bytecode.OperatorMask
	if value.IsPlainContainer(a) && value.IsPlainContainer(b) {
		return false, errors.New("two containers cannot be compared, since each would count as nothing; write ^== to ask if they are the same one, or compare their json_dump with ~==")
	}
	a, errA := comparand(family, relation, a)
	b, errB := comparand(family, relation, b)
	if err := cmp.Or(errA, errB); err != nil {
		return false, err
	}
	var order int
	ordered := true
	switch family {
	case bytecode.String:
		order = strings.Compare(a.Text(), b.Text())
	case bytecode.Integer:
		order, ordered = value.Compare(value.Round(a, 0, value.TowardZero), value.Round(b, 0, value.TowardZero))
	case bytecode.Float:
		order, ordered = value.Compare(value.Float(a.Float()), b)
	default:
		order, ordered = value.Compare(a, b)
	}
	return ordered && relation&(bytecode.Less<<(order+1)) != 0 || !ordered && relation == unequal, nil
}

// comparand gives v as a comparison takes it. A null or a container can be
// tested for equality, as undef can, but has no place in an order.
func comparand(family, relation uint8, v value.Value) (value.Value, error) {
	sign, ordering := relationNames[relation].sign, relation != bytecode.Equal && relation != unequal
	switch {
	case ordering && v.IsNull():
		return v, fmt.Errorf("%s cannot order a null from JSON or SQL; test for it first with defined", sign)
	case family == bytecode.String:
		return v, nil
	case family != bytecode.Dynamic:
		return v.Number(), nil
	}
	number, err := v.CheckedNumber()
	if err == nil {
		return number, nil
	}
	if words, ok := errors.AsType[*value.WordsError](err); ok {
		return v, fmt.Errorf("%s compares numbers, and %s is not one; write ~%[1]s to compare text or dates, .%[1]s for the number that it starts with, or read it with to_number",
			sign, display.Value(value.Text(words.Text)))
	}
	if ordering {
		return v, fmt.Errorf("%s: %w", sign, err)
	}
	return value.Int(0), nil
}
