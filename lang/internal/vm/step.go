package vm

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// step runs one instruction of the top frame f, whose pc has passed it. A move
// or a load never gets here.
func (t *Task) step(f *frame, in bytecode.Instr) (err error) {
	m, regs := t.machine, t.stack[f.base:]
	if register := secretOperand(in, regs); register != noOperand {
		return t.stepOnSecret(f, in, register)
	}
	switch in.Op {
	case bytecode.LoadThis:
		if f.this == nil && in.X&bytecode.Quiet == 0 {
			return errors.New("this has no value here; use it inside a method")
		}
		regs[in.A] = f.this.Value()
	case bytecode.Share:
		regs[in.B] = m.shared(regs[in.B])
		regs[in.A] = regs[in.B]
	case bytecode.NewCell:
		v := value.Missing()
		if in.X == 1 {
			v = regs[in.A]
		}
		regs[in.A] = m.newCell(v).Value()
	case bytecode.NewScope:
		f.scope = m.newScope(f.scope)

	case bytecode.GetVar, bytecode.SetVar, bytecode.BoxVar, bytecode.ShareVar, bytecode.DeclaredVar, bytecode.DeleteVar:
		return t.onVariable(f, in)
	case bytecode.GetMember, bytecode.ShareMember, bytecode.DeclaredMember:
		return t.access.readMember(in, &regs[in.A], regs[in.B], f.key(in, regs))
	case bytecode.SetMember:
		key, v := f.key(in, regs), regs[in.A]
		return t.access.setMember(m.holder(in, &regs[in.B]), key, v)
	case bytecode.BoxMember:
		key := f.key(in, regs)
		return t.access.boxMember(&regs[in.A], m.holder(in, &regs[in.B]), key)
	case bytecode.DeleteMember:
		return t.access.deleteMember(regs[in.B], f.key(in, regs))

	case bytecode.NewTable:
		regs[in.A] = m.counted(value.NewTable())
	case bytecode.Push:
		v := regs[in.B]
		return m.push(m.holder(in, &regs[in.A]), v, in.X&1 != 0)
	case bytecode.Spread:
		return t.access.spread(regs[in.A], regs[in.B], in.X == 1)
	case bytecode.Neighbour:
		entries, err := t.access.entries(regs[in.B])
		regs[in.A] = entries.Neighbour(regs[in.C], 1-2*int(in.X&1))
		return err

	case bytecode.Add, bytecode.Sub, bytecode.Mul, bytecode.Mod, bytecode.Arith:
		return t.arithmetic(in.X, regs[in.B], regs[in.C])
	case bytecode.AddInt, bytecode.SubInt, bytecode.ModInt:
		return t.arithmetic(in.X, regs[in.B], value.Int(int64(in.C)))
	case bytecode.Compare:
		return t.compare(in.X, regs[in.B], regs[in.C])
	case bytecode.Concat:
		return m.concat(&regs[in.A], regs[in.B], regs[in.C])
	case bytecode.Same:
		regs[in.A] = value.Flag(value.Same(regs[in.B], regs[in.C]))
	case bytecode.Unary:
		v, err := t.unary(in.X, regs[in.B])
		if err != nil {
			return err
		}
		regs[in.A] = v

	case bytecode.Jump:
		f.pc = int(in.C)
	case bytecode.JumpIf:
		f.branch(in, regs[in.A].Truth())
	case bytecode.JumpCompare:
		return t.compare(in.X, regs[in.A], regs[in.B])
	case bytecode.JumpCompareInt:
		return t.compare(in.X, regs[in.A], value.Int(int64(in.B)))
	case bytecode.ForStart:
		return t.access.startWalk((*walk)(regs[in.A:]))
	case bytecode.ForNext:
		if (*walk)(regs[in.A:]).next(in.X == 1) {
			f.pc = int(in.C)
		}
	case bytecode.ForRound:
		regs[in.A] = (*walk)(regs[in.B:]).round(in.X)

	case bytecode.Closure:
		regs[in.A] = m.closure(f, regs, f.fn.Unit.Code.Funcs[in.B]).Value()
	case bytecode.Call:
		return t.callValue(in, regs[in.A], nil, "")
	case bytecode.CallName:
		return t.callName(f, in)
	case bytecode.CallMember:
		return t.callMember(in, regs[in.A], f.fn.Unit.Consts[in.C])
	case bytecode.New:
		return t.instantiate(in, regs[in.A])
	case bytecode.Eval:
		return t.eval(regs[int(in.A)+1])
	case bytecode.Return:
		return t.leave(regs[in.A])
	case bytecode.Exit:
		return Done

	case bytecode.Class:
		f.this, err = m.class(f.fn.Unit.Consts[in.B].Text(), regs[in.A], in.X == 1)
	case bytecode.Define:
		m.define(f.this, f.fn.Unit.Consts[in.B], regs[in.A], in.X == 1)
	case bytecode.JumpKept:
		if _, has := f.this.Get(f.fn.Unit.Consts[in.B]); has && m.upgrading {
			f.pc = int(in.C)
		}
	case bytecode.Import:
		return t.importFrom(f, regs[in.A], in.X == 1)
	case bytecode.EndGlobal:
		if m.upgrading {
			return Done
		}

	case bytecode.Match:
		return t.access.match(&regs[in.A], &regs[int(in.A)+1], in.B)
	case bytecode.Throw:
		return throwing(regs[in.A])
	case bytecode.Print:
		return t.print(in.X, regs[in.A].Text())
	case bytecode.Pause:
		if m.config.Reached == nil {
			return Paused
		}
		m.config.Reached(f.fn.Unit.Code, f.fn.Code.Index, f.pc-1)
	}
	return err
}

// branch takes or passes a conditional jump.
func (f *frame) branch(in bytecode.Instr, holds bool) {
	if holds != (in.X&bytecode.Negated != 0) {
		f.pc = int(in.C)
	}
}

func (s *callStack) print(how uint8, text string) (err error) {
	switch stderr := s.heap.config.Host.Stderr; how {
	case bytecode.PrintDebug:
		_, err = fmt.Fprintf(stderr, "SPL Debug: %s\n", text)
	case bytecode.PrintWarning:
		_, err = fmt.Fprintf(stderr, "SPL Warning: %s\n%s", text, Backtrace(s.Stack()))
	default:
		err = fmt.Errorf("panic: %s", text)
	}
	return err
}
