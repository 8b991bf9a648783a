package vm

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/arith"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/matching"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// onObjects reports whether the operator in an instruction's X takes its object form.
func onObjects(x uint8, a, b value.Value) bool {
	family := x & bytecode.FamilyMask
	return family == bytecode.Object || family == bytecode.Dynamic && (a.Table().Has(value.Object) || b.Table().Has(value.Object))
}

// deliver completes the top frame's operator with its result.
func (s *callStack) deliver(result value.Value) {
	f := s.top()
	if in := f.last(); in.Op == bytecode.JumpCompare || in.Op == bytecode.JumpCompareInt {
		f.branch(in, result.Truth())
	} else {
		s.stack[f.base+int(in.A)] = result
	}
}

func (s *callStack) arithmetic(x uint8, a, b value.Value) error {
	if onObjects(x, a, b) {
		return s.callOperator(arith.OperatorMethod(x), a, b)
	}
	result, err := arith.Calculate(x, a, b)
	if err == nil {
		s.heap.used += textSize(result)
		s.deliver(result)
	}
	return err
}

func (s *callStack) compare(x uint8, a, b value.Value) error {
	if onObjects(x, a, b) {
		return s.callOperator(arith.RelationMethod(x), a, b)
	}
	holds, err := arith.Compare(x, a, b)
	if err == nil {
		s.deliver(value.Flag(holds))
	}
	return err
}

func (h *heap) concat(to *value.Value, head, tail value.Value) error {
	headIsText := head.Kind() == value.KindText
	if !headIsText || !tail.IsInt() && tail.Kind() != value.KindText { // a text and an integer are the common case
		if err := checkJoin(head, tail); err != nil {
			return err
		}
	}
	if !headIsText {
		head = value.Text(head.Text())
	}
	text := tail.Text()
	if err := h.checkText(len(head.Text()) + len(text)); err != nil {
		return err
	}
	if text != "" {
		var allocated int
		head, allocated = value.Append(head, text)
		h.used += allocated
	}
	*to = head
	return nil
}

func (t *Task) unary(operator uint8, v value.Value) (value.Value, error) {
	switch operator {
	case bytecode.Negate, bytecode.ToNumber, bytecode.ToInt, bytecode.ToFloat:
		number, err := arith.Convert(operator, v)
		t.machine.used += textSize(number)
		return number, err
	case bytecode.Not:
		return value.Flag(!v.Truth()), nil
	case bytecode.Defined:
		return value.Flag(v.Defined()), nil
	case bytecode.ElementsOf:
		entries, err := t.access.entries(v)
		return value.Int(int64(entries.Len())), err
	case bytecode.LengthOf:
		if value.IsPlainContainer(v) {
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

// match runs Match on the subject in result and the pattern in found.
func (a *access) match(result, found *value.Value, flags int32) error {
	matched, captures, err := matching.Run(a.call, result.Text(), found.Text(), flags)
	if err == nil {
		*result, *found = matched, captures
	}
	return a.nativeError(err)
}

// checkJoin refuses a container or a function, which would add nothing to a text.
func checkJoin(parts ...value.Value) error {
	for _, v := range parts {
		if v.Func() != nil || value.IsPlainContainer(v) && v.Defined() {
			return fmt.Errorf("%s cannot be a part of a text; use one of its members or its result, or write array_join(x) or json_dump(x)", v.Describe())
		}
	}
	return nil
}
