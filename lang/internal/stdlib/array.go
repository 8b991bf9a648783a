package stdlib

import (
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

var arrayModule = builtin.Module{Funcs: []builtin.Func{
	{Usage: "array_reindex(a)", Help: "Numbers the entries from 0, in their order.", Run: onEntries(arrayReindex)},
	{Usage: "array_keys(a)", Help: "Gives the keys as an array.", Run: onEntries(arrayKeys)},
	{Usage: "array_switch(a, k1, k2)", Help: "Swaps the positions of two entries.", Run: onEntries(arraySwitch)},
	{Usage: "array_join(a, separator?)", Help: "Gives the values as one text.", Run: onEntries(arrayJoin), KeepsSecret: builtin.Always},
	sorting("array_sort_by_keys(a, f)", "Sorts in place by key; f(x, y) gives 1 when the two are out of order.",
		func(_ *value.Table, key value.Value) value.Value { return key }),
	sorting("array_sort_by_values(a, f)", "Sorts in place by value; f(x, y) gives 1 when the two are out of order. Each entry keeps its key.", entry),
}}

// onEntries makes the body of a function whose first argument is a container.
func onEntries(run func(*builtin.Call, *value.Table) (value.Value, error)) builtin.RunFunc {
	return func(c *builtin.Call) (value.Value, error) {
		array, err := entries(c)
		if err != nil {
			return value.Undef, err
		}
		return run(c, array)
	}
}

func arrayReindex(_ *builtin.Call, array *value.Table) (value.Value, error) {
	if array != nil {
		array.Reindex()
	}
	return value.Undef, nil
}

func arrayKeys(_ *builtin.Call, array *value.Table) (value.Value, error) {
	return value.NewList(array.Keys()...).Value(), nil
}

func entry(t *value.Table, key value.Value) value.Value {
	v, _ := t.Get(key)
	return v
}

func arraySwitch(c *builtin.Call, array *value.Table) (value.Value, error) {
	for _, key := range []value.Value{c.Arg(1), c.Arg(2)} {
		if _, found := array.Get(key); !found {
			return value.Undef, fmt.Errorf("there is no entry under the key %.40q", key.Text())
		}
	}
	array.Swap(c.Arg(1), c.Arg(2))
	return value.Undef, nil
}

func arrayJoin(c *builtin.Call, array *value.Table) (value.Value, error) {
	if err := builtin.CheckText("the separator", c.Arg(1)); err != nil {
		return value.Undef, err
	}
	out := boundedText{limit: c.MaxText()}
	separator, before := c.Arg(1), value.Undef
	for _, v := range array.All() {
		if err := builtin.CheckText("each item", v); err != nil {
			return value.Undef, err
		}
		out.addValue(before)
		out.addValue(v)
		before = separator
	}
	return out.result()
}

// A mergeSort is a stable bottom-up sort of an array's keys that stops at each
// comparison. In between it is a list of its fields, in this order, which
// snapshots store.
type mergeSort struct {
	array     *value.Table
	outOfTurn value.Value  // the script's function
	from      *value.Table // the keys, in sorted runs of width
	to        *value.Table // the runs merged so far
	width     int64
	leftTaken int64 // from the left one of the two runs being merged
}

// An operand gives what the script's function is shown of an entry.
type operand func(array *value.Table, key value.Value) value.Value

func sorting(usage, help string, show operand) builtin.Func {
	f := builtin.Func{Usage: usage, Help: help}
	f.Run = onEntries(func(c *builtin.Call, array *value.Table) (value.Value, error) {
		if c.Arg(1).Scalar().Func() == nil {
			return value.Undef, fmt.Errorf("the second argument must be a function such as function(a, b) { return a > b; }, not %s", c.Arg(1).Describe())
		}
		if array.Len() < 2 {
			return value.Undef, nil
		}
		if err := c.Alloc(2 * array.Len() * value.EntrySize); err != nil {
			return value.Undef, err
		}
		s := mergeSort{array: array, outOfTurn: c.Arg(1), from: value.NewList(array.Keys()...), to: value.NewTable(), width: 1}
		return s.advance(c, show)
	})
	f.Step = func(c *builtin.Call, state, result value.Value) (value.Value, error) {
		field := func(i int64) value.Value { return entry(state.Table(), value.Int(i)) }
		s := mergeSort{field(0).Table(), field(1), field(2).Table(), field(3).Table(), field(4).Int(), field(5).Int()}
		if s.array == nil || s.to == nil || s.to == s.from || s.width < 1 || s.width >= int64(s.from.Len()) || !s.to.IsArray() {
			return value.Undef, builtin.ErrDamaged
		}
		order, err := result.CheckedNumber()
		if err != nil {
			return value.Undef, fmt.Errorf("the function must return a number, as a > b does: %w", err)
		}
		s.take(!greater(order, value.Int(0)))
		return s.advance(c, show)
	}
	return f
}

// cursors gives the next places in the two runs, and where the runs end.
func (s *mergeSort) cursors() (left, leftEnd, right, rightEnd int64) {
	merged, total := int64(s.to.Len()), int64(s.from.Len())
	start := merged - merged%(2*s.width)
	leftEnd, rightEnd = min(start+s.width, total), min(start+2*s.width, total)
	return start + s.leftTaken, leftEnd, leftEnd + merged - start - s.leftTaken, rightEnd
}

func (s *mergeSort) take(fromLeft bool) {
	left, _, next, _ := s.cursors()
	if fromLeft {
		next = left
		s.leftTaken++
	}
	s.to.Set(value.Int(int64(s.to.Len())), entry(s.from, value.Int(next)))
	if s.to.Len() >= s.from.Len() {
		s.from, s.to, s.width = s.to, value.NewTable(), 2*s.width
	}
	if int64(s.to.Len())%(2*s.width) == 0 {
		s.leftTaken = 0
	}
}

// advance merges up to the next comparison, or to the end.
func (s *mergeSort) advance(c *builtin.Call, show operand) (value.Value, error) {
	for s.width < int64(s.from.Len()) {
		left, leftEnd, right, rightEnd := s.cursors()
		if left < leftEnd && right < rightEnd {
			state := value.NewList(s.array.Value(), s.outOfTurn, s.from.Value(), s.to.Value(), value.Int(s.width), value.Int(s.leftTaken))
			return c.Callback(state.Value(), s.outOfTurn,
				show(s.array, entry(s.from, value.Int(left))), show(s.array, entry(s.from, value.Int(right))))
		}
		s.take(left < leftEnd)
	}
	s.array.Reorder(s.from.Values())
	return value.Undef, nil
}
