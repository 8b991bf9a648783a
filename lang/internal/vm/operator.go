package vm

import (
	"cmp"
	"errors"
	"fmt"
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
	a, errA := operand(family, a)
	b, errB := operand(family, b)
	if err := cmp.Or(errA, errB); err != nil {
		return fmt.Errorf("%s: %w", operatorNames[operator].sign, err)
	}
	result, err := calculate(family, operator, a, b)
	if err == nil {
		t.machine.used += textSize(result)
		t.deliver(result)
	}
	return err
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
		err = errors.New(words.Naming(show(value.Text(words.Text))))
	}
	return value.Undef, err
}

func (t *Task) compare(x uint8, a, b value.Value) error {
	family, relation := x&bytecode.FamilyMask, x&bytecode.OperatorMask
	if onObjects(family, a, b) {
		return t.callOperator(relationNames[relation].method, a, b)
	}
	if isPlainContainer(a) && isPlainContainer(b) {
		return errors.New("two containers cannot be compared, since each would count as nothing; write ^== to ask if they are the same one, or compare their json_dump with ~==")
	}
	a, errA := comparand(family, relation, a)
	b, errB := comparand(family, relation, b)
	if err := cmp.Or(errA, errB); err != nil {
		return err
	}
	order, ordered := 0, true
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
	t.deliver(value.Flag(ordered && relation&(bytecode.Less<<(order+1)) != 0 || !ordered && relation == unequal))
	return nil
}

// isPlainContainer reports whether v is a container with no text or number of its own.
func isPlainContainer(v value.Value) bool {
	return v.Table() != nil && !v.Table().Has(value.Object) && !v.Scalar().Defined()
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
			sign, show(value.Text(words.Text)))
	}
	if ordering {
		return v, fmt.Errorf("%s: %w", sign, err)
	}
	return value.Int(0), nil
}

// checkJoin refuses a container or a function, which would add nothing to a text.
func checkJoin(parts ...value.Value) error {
	for _, v := range parts {
		if v.Func() != nil || isPlainContainer(v) && v.Defined() {
			return fmt.Errorf("%s cannot be a part of a text; use one of its members or its result, or write array_join(x) or json_dump(x)", v.Describe())
		}
	}
	return nil
}

func (m *Machine) concat(to *value.Value, head, tail value.Value) error {
	if head.Kind() != value.KindText || tail.Kind() != value.KindText {
		if err := checkJoin(head, tail); err != nil {
			return err
		}
	}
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
		number, err := operand(bytecode.Dynamic, v)
		if err != nil {
			return value.Undef, err
		}
		number, err = negate(number)
		t.machine.used += textSize(number)
		return number, err
	case bytecode.ToNumber:
		number, err := operand(bytecode.Dynamic, v)
		t.machine.used += textSize(number)
		return number, err
	case bytecode.Not:
		return value.Flag(!v.Truth()), nil
	case bytecode.ToInt:
		number, err := operand(bytecode.Integer, v)
		if err != nil {
			return value.Undef, err
		}
		n, err := toInt(number)
		return value.Int(n), err
	case bytecode.ToFloat:
		number, err := operand(bytecode.Float, v)
		return value.Float(number.Float()), err
	case bytecode.Defined:
		return value.Flag(v.Defined()), nil
	case bytecode.ElementsOf:
		entries, err := t.entries(v)
		return value.Int(int64(entries.Len())), err
	case bytecode.LengthOf:
		if isPlainContainer(v) {
			return value.Undef, errors.New("lengthof counts the characters of a text; write elementsof for a container")
		}
		return value.Int(int64(t.machine.cursor.Length(v.Text()))), nil
	case bytecode.Pop:
		return v.Table().Pop(), nil
	case bytecode.Shift:
		return v.Table().Shift(), nil
	}
	if table := v.Table(); table != nil {
		table.NoteAllRead()
		return t.machine.counted(table.Clone()), nil
	}
	return v.Scalar(), nil
}
