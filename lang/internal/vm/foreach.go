package vm

import (
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// A walk is the state of a foreach, which is held in consecutive registers.
type walk [bytecode.ForRegisters]value.Value

// maxWalk is more entries than any table has. It ends a walk whose count comes from a damaged snapshot.
const maxWalk = 1 << 28

func (a *access) startWalk(w *walk) error {
	table, err := a.entries(w[bytecode.ForTable])
	if err != nil {
		return err
	}
	first, isRun := table.Run()
	keys := value.Int(first)
	if !isRun {
		keys = a.heap.counted(value.NewList(table.Keys()...))
	}
	*w = walk{
		bytecode.ForTable: table.Value(), bytecode.ForKeys: keys, bytecode.ForCount: value.Int(int64(table.Len())),
		bytecode.ForPosition: value.Int(0), bytecode.ForRounds: value.Int(0),
	}
	return nil
}

// peek skips the keys that have been deleted, and gives the next entry.
func (w *walk) peek() (key, v value.Value, found bool) {
	table, keys := w[bytecode.ForTable].Table(), w[bytecode.ForKeys]
	position, count := w[bytecode.ForPosition].RawInt(), w[bytecode.ForCount].RawInt()
	for end := min(count, maxWalk); 0 <= position && position < end; position++ {
		if keys.IsInt() {
			key = value.Int(keys.RawInt() + position)
		} else {
			key, _ = keys.Table().Get(value.Int(position))
		}
		v, found = table.Get(key)
		if found {
			w[bytecode.ForPosition] = value.Int(position)
			return key, v, true
		}
	}
	return value.Undef, value.Undef, false
}

// next moves on to the next entry, if there is one.
func (w *walk) next(values bool) bool {
	item, v, found := w.peek()
	if !found {
		return false
	}
	if values {
		item = v
	}
	w[bytecode.ForItem] = item
	w[bytecode.ForPosition] = value.Int(w[bytecode.ForPosition].RawInt() + 1)
	w[bytecode.ForRounds] = value.Int(w[bytecode.ForRounds].RawInt() + 1)
	return true
}

// round gives $[, $] or $#.
func (w *walk) round(what uint8) value.Value {
	number := w[bytecode.ForRounds].RawInt() - 1
	switch what {
	case '[':
		return value.Flag(number == 0)
	case ']':
		ahead := *w // an entry that is missing now may be back in time for its round
		_, _, more := ahead.peek()
		return value.Flag(!more)
	}
	return value.Int(number)
}
