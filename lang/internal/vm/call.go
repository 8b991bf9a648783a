package vm

import (
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

func (m *Machine) closure(f *frame, regs []value.Value, code *bytecode.Func) *value.Func {
	fn := &value.Func{Code: code, Unit: f.fn.Unit, This: f.this, Scope: f.scope, Unbound: code.Flags&bytecode.IsMethod != 0}
	if len(code.Upvalues) > 0 {
		fn.Cells = make([]*value.Cell, len(code.Upvalues))
	}
	for i, up := range code.Upvalues {
		if up.InRegister {
			fn.Cells[i] = m.cellIn(&regs[up.Index])
		} else {
			fn.Cells[i] = f.fn.Cells[up.Index]
		}
	}
	m.used += funcSize(fn)
	return fn
}

// arguments gives those of a call by the top frame. args may be its registers.
func (t *Task) arguments(in bytecode.Instr) (args []value.Value, named *value.Table) {
	args = t.stack[t.top().base+int(in.A)+1:][:in.B]
	if in.X&bytecode.NamedArgs != 0 {
		args, named = args[:len(args)-1], args[len(args)-1].Table()
	}
	if in.X&bytecode.ListedArgs != 0 {
		args = args[0].Table().Values()
	}
	return args, named
}

// callValue calls a script function. A method is bound to the object from
// which it came, if it came from one. name is for an error.
func (t *Task) callValue(in bytecode.Instr, function value.Value, from *value.Table, name string) error {
	fn := function.Scalar().Func()
	switch {
	case fn == nil && name == "":
		return fmt.Errorf("cannot call %s: it is not a function", function.Describe())
	case fn == nil:
		return fmt.Errorf("cannot call %s: it is %s, not a function", name, function.Describe())
	}
	callee := frame{fn: fn, this: thisOf(fn, from)}
	if in.X&bytecode.PassThis != 0 {
		callee.this = t.top().this
	}
	args, named := t.arguments(in)
	if err := t.enter(callee, args, named); err != nil {
		return err
	}
	if t.entering && in.X&bytecode.Outermost != 0 && len(t.frames) == 2 {
		t.entering = false
		return Entered
	}
	return nil
}

func (t *Task) callName(f *frame, in bytecode.Instr) error {
	m, name := t.machine, f.name(in.C)
	switch v := m.findName(f, in.C); {
	case v.cell != nil:
		return t.callValue(in, v.cell.V, nil, name)
	case v.object != nil:
		function, _ := v.object.Lookup(v.key)
		return t.callValue(in, function, v.object, name)
	}
	if function := m.program.library.Funcs[name]; function != nil {
		return t.callBuiltin(in, function)
	}
	if m.unmadeObject(name) != nil {
		return fmt.Errorf("cannot call %s: it is an object; write new %[1]s(...)", name)
	}
	return t.undeclared(name)
}

func (t *Task) callMember(in bytecode.Instr, holder, key value.Value) error {
	function, found, err := t.member(holder, key)
	if err != nil {
		return err
	}
	if !found {
		return noMember(holder, key.Text())
	}
	return t.callValue(in, function, holder.Table(), key.Text())
}
