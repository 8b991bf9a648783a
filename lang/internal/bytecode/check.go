package bytecode

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
)

// check makes sure that every index in u is in range. What registers hold is
// checked as the code runs.
func (u *Unit) check() error {
	if len(u.Funcs) == 0 || len(u.Funcs[0].Upvalues) > 0 {
		return errors.New("it has no top level")
	}
	for _, f := range u.Funcs {
		if !u.sound(f) {
			return fmt.Errorf("function %d is malformed", f.Index)
		}
	}
	for _, g := range u.Globals {
		if g.Func >= len(u.Funcs) || len(u.Funcs[g.Func].Upvalues) > 0 || g.Start > g.End || g.End > len(u.Funcs[0].Code) {
			return fmt.Errorf("the declaration of %q is malformed", g.Name)
		}
	}
	return nil
}

func (u *Unit) sound(f *Func) bool {
	if len(f.Code) == 0 || !f.Code[len(f.Code)-1].ends() || len(f.Lines) == 0 || f.AllParams() > f.Registers {
		return false
	}
	badInstr := func(in Instr) bool {
		b, c := in.operands()
		return int(in.A)+shapes[in.Op].a > f.Registers || !u.inRange(f, in, b, int(in.B)) || !u.inRange(f, in, c, int(in.C)) ||
			in.Op == ModInt && in.C <= 0 || in.Op == ForRound && int(in.B)+ForRegisters > f.Registers
	}
	badCatch := func(c Catch) bool {
		return c.Target >= len(f.Code) || c.Register >= f.Registers || c.Class.Op != GetVar || badInstr(c.Class)
	}
	badLocal := func(local Local) bool { return local.Register >= f.Registers }
	badLine := func(line Line) bool { return line.File >= max(len(u.Files), 1) }
	return !slices.ContainsFunc(f.Code, badInstr) && !slices.ContainsFunc(f.Catches, badCatch) &&
		!slices.ContainsFunc(f.Locals, badLocal) && !slices.ContainsFunc(f.Lines, badLine)
}

func (u *Unit) inRange(f *Func, in Instr, kind operand, n int) bool {
	var limit int
	switch kind {
	case register:
		limit = f.Registers
	case constant:
		limit = len(u.Consts)
	case name:
		limit = len(u.Names)
	case target:
		limit = len(f.Code)
	case cell:
		limit = len(f.Upvalues)
	case arguments:
		packed := bits.OnesCount8(in.X & (ListedArgs | NamedArgs))
		return packed <= n && n < f.Registers-int(in.A)
	case function:
		return f.Index < n && n < len(u.Funcs) && !slices.ContainsFunc(u.Funcs[n].Upvalues, func(up Upvalue) bool {
			return up.InRegister && up.Index >= f.Registers || !up.InRegister && up.Index >= len(f.Upvalues)
		})
	default:
		return true
	}
	return 0 <= n && n < limit
}
