package vm

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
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

// onObjects reports whether an operator takes its object form.
func onObjects(family uint8, a, b value.Value) bool {
	return family == bytecode.Object || family == bytecode.Dynamic && (a.Table().Has(value.Object) || b.Table().Has(value.Object))
}

// deliver completes the top frame's operator with its result.
func (t *Task) deliver(result value.Value) {
	f := t.top()
	if in := f.last(); in.Op == bytecode.JumpCompare || in.Op == bytecode.JumpCompareInt {
		f.branch(in, result.Truth())
	} else {
		t.stack[f.base+int(in.A)] = result
	}
}

func (t *Task) arithmetic(x uint8, a, b value.Value) error {
	family, operator := x&bytecode.FamilyMask, x&bytecode.OperatorMask
	if onObjects(family, a, b) {
		return t.callOperator(operatorNames[operator].method, a, b)
	}
	result, err := calculate(family, operator, a.Number(), b.Number())
	if err == nil {
		t.deliver(result)
	}
	return err
}

func (t *Task) compare(x uint8, a, b value.Value) error {
	family, relation := x&bytecode.FamilyMask, x&bytecode.OperatorMask
	if onObjects(family, a, b) {
		return t.callOperator(relationNames[relation].method, a, b)
	}
	var order int
	if family == bytecode.String {
		order = strings.Compare(a.Text(), b.Text())
	} else {
		for _, v := range []value.Value{a, b} {
			if family == bytecode.Dynamic && isWords(v) {
				return fmt.Errorf("%s compares numbers, and %s is not one; write ~%[1]s to compare text or dates, or .%[1]s for the number that it starts with",
					relationNames[relation].sign, show(value.Text(v.Text())))
			}
		}
		var ordered bool
		if order, ordered = compareNumbers(family, a.Number(), b.Number()); !ordered {
			t.deliver(value.Flag(relation == unequal))
			return nil
		}
	}
	t.deliver(value.Flag(relation&(bytecode.Less<<(order+1)) != 0))
	return nil
}

// isWords reports whether v is text that is neither empty nor wholly a number.
func isWords(v value.Value) bool {
	if kind := v.Scalar().Kind(); kind != value.KindText && kind != value.KindNative {
		return false
	}
	_, whole := value.ParseNumber(v.Text())
	return !whole && v.Text() != ""
}

// compareNumbers gives -1, 0 or 1, unless one of the numbers is NaN.
func compareNumbers(family uint8, a, b value.Value) (order int, ordered bool) {
	if family == bytecode.Integer || family == bytecode.Dynamic && a.IsInt() && b.IsInt() {
		return cmp.Compare(a.Int(), b.Int()), true
	}
	x, y := a.Float(), b.Float()
	return cmp.Compare(x, y), !math.IsNaN(x) && !math.IsNaN(y)
}

func (m *Machine) concat(to *value.Value, head, tail value.Value) error {
	if head.Kind() != value.KindText {
		head = value.Text(head.Text())
	}
	text := tail.Text()
	if err := m.checkText(len(head.Text()) + len(text)); err != nil {
		return err
	}
	if text != "" {
		var allocated int
		head, allocated = value.Append(head, text)
		m.used += allocated
	}
	*to = head
	return nil
}

func (t *Task) unary(operator uint8, v value.Value) (value.Value, error) {
	switch operator {
	case bytecode.Negate:
		if v = v.Number(); v.IsInt() {
			return calculate(bytecode.Integer, bytecode.Minus, value.Int(0), v)
		}
		return value.Float(-v.Float()), nil
	case bytecode.ToNumber:
		return v.Number(), nil
	case bytecode.Not:
		return value.Flag(!v.Truth()), nil
	case bytecode.ToInt:
		n, err := toInt(v)
		return value.Int(n), err
	case bytecode.ToFloat:
		return value.Float(v.Float()), nil
	case bytecode.Defined:
		return value.Flag(v.Defined()), nil
	case bytecode.ElementsOf:
		entries, err := t.entries(v)
		return value.Int(int64(entries.Len())), err
	case bytecode.LengthOf:
		return value.Int(int64(t.machine.cursor.Length(v.Text()))), nil
	case bytecode.Pop:
		return v.Table().Pop(), nil
	case bytecode.Shift:
		return v.Table().Shift(), nil
	}
	if table := v.Table(); table != nil {
		return t.machine.counted(table.Clone()), nil
	}
	return v.Scalar(), nil
}
