package vm

import (
	"fmt"
	"strings"

	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// Set changes a variable, or a member of one, as lang.Machine.Set describes.
func (e Editor) Set(t *Task, path string, v value.Value) error {
	words := strings.Split(path, ".")
	slot, known := e.find(t, "", words[0])
	members := words[1:]
	if len(members) > 0 && (slot == nil || slot.Func() != nil) {
		if local, _ := e.find(t, words[0], members[0]); local != nil {
			slot, members = local, members[1:]
		}
	}
	switch {
	case slot == nil:
		return fmt.Errorf("there is no variable %q here%s", words[0], spell.Hint(words[0], known))
	case slot.Func() != nil && len(members) > 0:
		return fmt.Errorf("no call of %s that is in progress has a variable %q", words[0], members[0])
	case slot.Func() != nil:
		return fmt.Errorf("%s is a function, which no data can replace; upgrade the process to change its code", words[0])
	case len(members) == 0:
		*slot = v
		return nil
	}
	holder := *slot
	for i, member := range members {
		table := holder.Table()
		if table == nil {
			return fmt.Errorf("%s is %s, which has no member %q", strings.Join(words[:len(words)-len(members)+i], "."), holder.Describe(), member)
		}
		if i == len(members)-1 {
			table.Assign(value.Text(member), v)
		}
		holder, _ = table.Lookup(value.Text(member))
	}
	return nil
}

// find gives the place of a variable, or else nil and the names that it met. With a
// function, it looks only in the calls of that.
func (e Editor) find(t *Task, function, name string) (slot *value.Value, known []string) {
	var frames []frame
	if t != nil {
		frames = t.frames
	}
	for i := len(frames) - 1; i >= 0; i-- {
		if function != "" && frames[i].fn.Code.Name != function {
			continue
		}
		for local, slot := range t.slots(i) {
			if local == name {
				return slot, nil
			}
			known = append(known, local)
		}
	}
	if cell := e.Global(name); cell != nil && function == "" {
		return &cell.V, nil
	}
	return nil, append(known, memberNames(&e.m.globals)...)
}

// slots visits the declared variables that frame i can see, innermost first.
func (t *Task) slots(i int) func(yield func(string, *value.Value) bool) {
	return func(yield func(string, *value.Value) bool) {
		visit := func(name string, slot *value.Value) bool {
			if cell := slot.Cell(); cell != nil {
				slot = &cell.V
			}
			return slot.IsMissing() || yield(name, slot)
		}
		f, pc := &t.frames[i], t.position(i)
		for n := len(f.fn.Code.Locals) - 1; n >= 0; n-- {
			local := f.fn.Code.Locals[n]
			// The parameters of a call that has not begun are not yet in their cells.
			inScope := local.Start <= pc && pc < local.End || pc == 0 && local.Register < f.fn.Code.Params
			if inScope && !visit(local.Name, &t.stack[f.base+local.Register]) {
				return
			}
		}
		for n, up := range f.fn.Code.Upvalues {
			if !visit(up.Name, &f.fn.Cells[n].V) {
				return
			}
		}
		for scope := f.scope; scope != nil; scope = scope.Parent() {
			for name, cell := range scope.All() {
				if !visit(name.Text(), &cell) {
					return
				}
			}
		}
	}
}
