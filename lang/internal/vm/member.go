package vm

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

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

// box gives what must stand in v's place so that a member can be written.
func (m *Machine) box(v value.Value) value.Value {
	table := v.RawTable()
	switch {
	case table == nil && v.Native() == nil:
		table = value.NewTable()
		table.SetScalar(v)
		return m.counted(table)
	case table.Scalar().Defined() && table.Scalar().Func() == nil && table.Len() <= maxPrivateMembers:
		return m.counted(table.Clone())
	}
	return v
}

// holder boxes the register in which an instruction writes.
func (m *Machine) holder(in bytecode.Instr, register *value.Value) value.Value {
	if in.X&bytecode.Boxed == 0 {
		*register = m.box(*register)
	}
	return *register
}

// shared gives what must stand in v's place so that a callee can fill it.
func (m *Machine) shared(v value.Value) value.Value {
	if v.IsZero() {
		placeholder := value.NewTable().Flag(value.Placeholder)
		placeholder.SetScalar(v) // a null stays one
		return m.counted(placeholder)
	}
	return v
}

// lookup finds a member. An inherited placeholder is not the holder's to fill.
func lookup(holder *value.Table, key value.Value) (v value.Value, found bool) {
	v, owner := holder.Lookup(key)
	if owner != holder && !v.Defined() && !owner.IsStatic(key) {
		v = v.Scalar()
	}
	return v, owner != nil
}

// member finds a member of a table or a native value. A method is not yet bound.
func (t *Task) member(holder, key value.Value) (v value.Value, found bool, err error) {
	if getter, ok := holder.Native().(builtin.Getter); ok {
		v, found, err = getter.Get(t.nativeCall(), key)
		if err == nil {
			err = t.machine.accept(v)
		}
		return v, found, t.nativeError(err)
	}
	table := holder.Table()
	table.NoteRead(key)
	v, found = lookup(table, key)
	return v, found, nil
}

// readMember runs GetMember, ShareMember or DeclaredMember.
func (t *Task) readMember(in bytecode.Instr, to *value.Value, holder, key value.Value) error {
	m := t.machine
	v, found, err := t.member(holder, key)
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
		v = m.shared(v)
		m.assign(holder.Table(), key, v)
	}
	*to = m.bound(v, holder.Table())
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

func (m *Machine) assign(table *value.Table, key, v value.Value) {
	if table.Assign(key, v) {
		m.used += value.EntrySize
	}
}

// setMember writes in a holder that has been boxed.
func (t *Task) setMember(holder, key, v value.Value) error {
	if table := holder.RawTable(); table != nil {
		t.machine.assign(table, key, v)
		return nil
	}
	if setter, ok := holder.Native().(builtin.Setter); ok {
		return t.nativeError(setter.Set(t.nativeCall(), key, v))
	}
	return readOnly(holder)
}

func readOnly(holder value.Value) error {
	return fmt.Errorf("%s cannot be changed; copy what you need into a container", holder.Describe())
}

func (t *Task) boxMember(to *value.Value, holder, key value.Value) error {
	table := holder.RawTable()
	if table == nil {
		return readOnly(holder)
	}
	old, _ := lookup(table, key)
	v := t.machine.box(old)
	if v.RawTable() != old.RawTable() {
		t.machine.assign(table, key, v)
	}
	*to = v
	return nil
}

func (t *Task) deleteMember(holder, key value.Value) error {
	if setter, ok := holder.Native().(builtin.Setter); ok {
		return t.nativeError(setter.Delete(t.nativeCall(), key))
	}
	if holder.Native() != nil {
		return readOnly(holder)
	}
	holder.Table().Delete(key)
	return nil
}

// push adds v to a holder that has been boxed.
func (m *Machine) push(holder, v value.Value, atFront bool) error {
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
	m.used += value.EntrySize
	return nil
}

// entries gives what foreach, elementsof and their kin see of a value, or nil.
func (t *Task) entries(v value.Value) (*value.Table, error) {
	if lister, ok := v.Native().(builtin.Lister); ok {
		table, err := lister.List(t.nativeCall())
		t.machine.used += shallowSize(table.Value())
		return table, t.nativeError(err)
	}
	v.Table().NoteAllRead()
	return v.Table(), nil
}

// spread adds the entries of from to the arguments of a call.
func (t *Task) spread(arguments, from value.Value, withKeys bool) error {
	entries, err := t.entries(from)
	if err != nil {
		return err
	}
	if entries == nil && from.Defined() {
		return fmt.Errorf("@ and %% spread a container, not %s", from.Describe())
	}
	keys := entries.Keys()
	for i, v := range entries.Values() {
		if withKeys {
			err = t.setMember(arguments, keys[i], v)
		} else {
			err = t.machine.push(arguments, v, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
