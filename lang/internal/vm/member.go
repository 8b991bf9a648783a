package vm

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// An access reads and writes members. A table's count against the heap, and a
// native value's are reached through a call that has no name.
type access struct {
	heap *heap
	call *builtin.Call
}

// key gives the key of an instruction on a member.
func (f *frame) key(in bytecode.Instr, regs []value.Value) value.Value {
	if in.X&bytecode.KeyConst != 0 {
		return f.fn.Unit.Consts[in.C]
	}
	return regs[in.C]
}

// maxPrivateMembers is how many members a number or text can have and still
// belong to one variable. Each write copies them, which past some size would
// make filling it quadratic; from there on it is shared, as containers are.
const maxPrivateMembers = 100

// box gives a table that can take members, to be stored in place of v.
func (h *heap) box(v value.Value) value.Value {
	table := v.RawTable()
	switch {
	case table == nil && v.Native() == nil:
		table = value.NewTable()
		table.SetScalar(v)
		return h.counted(table)
	case table.Scalar().Defined() && table.Scalar().Func() == nil && table.Len() <= maxPrivateMembers:
		return h.counted(table.Clone())
	}
	return v
}

// holder boxes the register in which an instruction writes.
func (h *heap) holder(in bytecode.Instr, register *value.Value) value.Value {
	if in.X&bytecode.Boxed == 0 {
		*register = h.box(*register)
	}
	return *register
}

// shared gives a placeholder for an undefined v, to be stored in its place, so that a callee can fill the caller's
// variable.
func (h *heap) shared(v value.Value) value.Value {
	if v.IsZero() {
		placeholder := value.NewTable().Flag(value.Placeholder)
		placeholder.SetScalar(v) // a null stays one
		return h.counted(placeholder)
	}
	return v
}

// lookup finds a member. An inherited placeholder is given as undef, so that filling it does not change the class.
func lookup(holder *value.Table, key value.Value) (v value.Value, found bool) {
	v, owner := holder.Lookup(key)
	if owner != holder && !v.Defined() && !owner.IsStatic(key) {
		v = v.Scalar()
	}
	return v, owner != nil
}

// member finds a member of a table or a native value. A method is not yet bound.
func (a *access) member(holder, key value.Value) (v value.Value, found bool, err error) {
	if getter, ok := holder.Native().(builtin.Getter); ok {
		v, found, err = getter.Get(a.call, key)
		if err == nil {
			err = a.heap.accept(v)
		}
		return v, found, a.nativeError(err)
	}
	table := holder.Table()
	table.NoteRead(key)
	v, found = lookup(table, key)
	return v, found, nil
}

// readMember runs GetMember, ShareMember or DeclaredMember.
func (a *access) readMember(in bytecode.Instr, to *value.Value, holder, key value.Value) error {
	v, found, err := a.member(holder, key)
	switch {
	case err != nil:
		return err
	case in.Op == bytecode.DeclaredMember:
		v = value.Flag(found)
	case !found:
		if _, open := holder.Native().(builtin.Lister); !open && in.X&bytecode.Quiet == 0 {
			return noMember(holder, key.Text())
		}
	case in.Op == bytecode.ShareMember && v.IsZero() && holder.Table() != nil:
		v = a.heap.shared(v)
		a.heap.assign(holder.Table(), key, v)
	}
	*to = a.heap.bound(v, holder.Table())
	return nil
}

func noMember(holder value.Value, name string) error {
	hint := spell.Hint(name, memberNames(holder.Table()))
	if hint == "" {
		hint = fmt.Sprintf(`; test for it with declared, or write [%q] to get undef`, name)
	}
	return fmt.Errorf("%s has no member %q%s", holder.Describe(), name, hint)
}

// memberNames lists keys of a table and its ancestors, as candidates for a hint.
func memberNames(table *value.Table) []string {
	const enough = 10_000
	var names []string
	for ; table != nil; table = table.Parent() {
		for key := range table.All() {
			if len(names) == enough {
				return names
			}
			names = append(names, key.Text())
		}
	}
	return names
}

func (h *heap) assign(table *value.Table, key, v value.Value) {
	if table.Assign(key, v) {
		h.used += value.EntrySize
	}
}

// setMember writes in a holder that has been boxed.
func (a *access) setMember(holder, key, v value.Value) error {
	if table := holder.RawTable(); table != nil {
		a.heap.assign(table, key, v)
		return nil
	}
	if setter, ok := holder.Native().(builtin.Setter); ok {
		return a.nativeError(setter.Set(a.call, key, v))
	}
	return readOnly(holder)
}

func readOnly(holder value.Value) error {
	return fmt.Errorf("%s cannot be changed; copy what you need into a container", holder.Describe())
}

func (a *access) boxMember(to *value.Value, holder, key value.Value) error {
	table := holder.RawTable()
	if table == nil {
		return readOnly(holder)
	}
	old, _ := lookup(table, key)
	v := a.heap.box(old)
	if v.RawTable() != old.RawTable() {
		a.heap.assign(table, key, v)
	}
	*to = v
	return nil
}

func (a *access) deleteMember(holder, key value.Value) error {
	if setter, ok := holder.Native().(builtin.Setter); ok {
		return a.nativeError(setter.Delete(a.call, key))
	}
	if holder.Native() != nil {
		return readOnly(holder)
	}
	holder.Table().Delete(key)
	return nil
}

// push adds v to a holder that has been boxed.
func (h *heap) push(holder, v value.Value, atFront bool) error {
	table := holder.RawTable()
	if table == nil {
		return readOnly(holder)
	}
	add := table.Push
	if atFront {
		add = table.Unshift
	}
	if !add(v) {
		return errors.New("the container has no integer key left; call array_reindex")
	}
	h.used += value.EntrySize
	return nil
}

// entries gives what foreach, elementsof and their kin see of a value, or nil.
func (a *access) entries(v value.Value) (*value.Table, error) {
	if lister, ok := v.Native().(builtin.Lister); ok {
		table, err := lister.List(a.call)
		a.heap.used += shallowSize(table.Value())
		return table, a.nativeError(err)
	}
	v.Table().NoteAllRead()
	return v.Table(), nil
}

// spread adds the entries of from to the arguments of a call.
func (a *access) spread(arguments, from value.Value, withKeys bool) error {
	entries, err := a.entries(from)
	if err != nil {
		return err
	}
	if entries == nil && from.Defined() {
		return fmt.Errorf("@ and %% spread a container, not %s", from.Describe())
	}
	keys := entries.Keys()
	for i, v := range entries.Values() {
		if withKeys {
			err = a.setMember(arguments, keys[i], v)
		} else {
			err = a.heap.push(arguments, v, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// nativeError ends a call to a native value. Once the run's time is up, any error counts as that.
func (a *access) nativeError(err error) error {
	a.heap.building = 0
	if err != nil {
		if cause := interrupted(a.call); cause != nil {
			return cause
		}
	}
	return err
}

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
