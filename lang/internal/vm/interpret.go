package vm

import (
	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// interpret runs instructions until one gives an error, or until a jump or call
// finds the fuel used up. So a statement with neither is never cut in two.
//
// It holds only the common cases that need no Go call, which keeps its state in
// the processor's registers. All else falls through to [Task.step], which alone
// defines what an instruction does.
func (t *Task) interpret(fuel int) (left int, err error) {
nextFrame:
	for {
		f := t.top()
		code, regs, pc := f.fn.Code.Code, t.stack[f.base:], f.pc
		for {
			in := &code[pc]
			pc++
			fuel--
			switch in.Op {
			case bytecode.Move:
				regs[in.A] = regs[in.B]
				continue
			case bytecode.LoadUndef:
				regs[in.A] = value.Undef
				continue
			case bytecode.LoadInt:
				regs[in.A] = value.Int(int64(in.B))
				continue
			case bytecode.LoadConst:
				regs[in.A] = f.fn.Unit.Consts[in.B]
				continue
			case bytecode.Share:
				if v := regs[in.B]; !v.IsZero() {
					regs[in.A] = v
					continue
				}
			case bytecode.GetVar, bytecode.ShareVar:
				if cell := f.knownCell(in, regs); cell != nil && !cell.V.IsMissing() && !cell.V.IsZero() {
					regs[in.A] = cell.V
					continue
				}
			case bytecode.SetVar:
				if cell := f.knownCell(in, regs); cell != nil && !cell.V.IsMissing() {
					cell.V = regs[in.A]
					continue
				}

			case bytecode.Add:
				if b, c := regs[in.B], regs[in.C]; b.IsInt() && c.IsInt() {
					if n, fits := value.AddInts(b.RawInt(), c.RawInt()); fits {
						regs[in.A] = value.Int(n)
						continue
					}
				}
			case bytecode.Sub:
				if b, c := regs[in.B], regs[in.C]; b.IsInt() && c.IsInt() {
					if n, fits := value.SubtractInts(b.RawInt(), c.RawInt()); fits {
						regs[in.A] = value.Int(n)
						continue
					}
				}
			case bytecode.Mul:
				if b, c := regs[in.B], regs[in.C]; b.IsInt() && c.IsInt() && isShort(b.RawInt()) && isShort(c.RawInt()) {
					regs[in.A] = value.Int(b.RawInt() * c.RawInt())
					continue
				}
			case bytecode.Mod:
				if b, c := regs[in.B], regs[in.C]; b.IsInt() && c.IsInt() && c.RawInt() > 0 {
					regs[in.A] = value.Int(b.RawInt() % c.RawInt())
					continue
				}
			case bytecode.AddInt:
				if b := regs[in.B]; b.IsInt() {
					if n, fits := value.AddInts(b.RawInt(), int64(in.C)); fits {
						regs[in.A] = value.Int(n)
						continue
					}
				}
			case bytecode.SubInt:
				if b := regs[in.B]; b.IsInt() {
					if n, fits := value.SubtractInts(b.RawInt(), int64(in.C)); fits {
						regs[in.A] = value.Int(n)
						continue
					}
				}
			case bytecode.ModInt:
				if b := regs[in.B]; b.IsInt() {
					regs[in.A] = value.Int(b.RawInt() % int64(in.C))
					continue
				}

			case bytecode.Jump:
				if fuel > 0 {
					pc = int(in.C)
					continue
				}
			case bytecode.JumpIf:
				if a := regs[in.A]; a.IsInt() && fuel > 0 {
					if (a.RawInt() != 0) != (in.X&bytecode.Negated != 0) {
						pc = int(in.C)
					}
					continue
				}
			case bytecode.JumpCompare:
				if a, b := regs[in.A], regs[in.B]; a.IsInt() && b.IsInt() && fuel > 0 {
					if jumps(in.X, a.RawInt(), b.RawInt()) {
						pc = int(in.C)
					}
					continue
				}
			case bytecode.JumpCompareInt:
				if a := regs[in.A]; a.IsInt() && fuel > 0 {
					if jumps(in.X, a.RawInt(), int64(in.B)) {
						pc = int(in.C)
					}
					continue
				}

			case bytecode.Call, bytecode.CallName:
				var fn *value.Func
				if in.Op == bytecode.Call {
					fn = regs[in.A].Func()
				} else if cell := f.knownGlobal(in.C); cell != nil {
					fn = cell.V.Func()
				}
				base, depth := f.base+int(in.A)+1, len(t.frames)
				if fn != nil && in.X == 0 && fn.Code.Flags&^bytecode.IsMethod == 0 && int(in.B) >= fn.Code.Params &&
					depth < cap(t.frames) && base+fn.Code.Registers <= len(t.stack) && fuel > 0 {
					f.pc, t.frames = pc, t.frames[:depth+1]
					f = &t.frames[depth]
					f.fn, f.this, f.scope, f.pc, f.base, f.then = fn, fn.This, fn.Scope, 0, base, store
					continue nextFrame
				}
			case bytecode.Return:
				if depth := len(t.frames); f.then == store && depth > 1 {
					t.stack[f.base-1], t.frames = regs[in.A], t.frames[:depth-1]
					continue nextFrame
				}
			}

			f.pc = pc
			err := t.step(f, *in)
			if m := t.machine; err == nil && m.used > m.nextCount {
				err = m.count()
			}
			t.steps++
			if err == nil && t.steps%checkSteps == 0 {
				err = interrupted(&t.call)
			}
			if err != nil || fuel <= 0 && bytecode.Jump <= in.Op && in.Op <= bytecode.Eval {
				return fuel, err
			}
			continue nextFrame
		}
	}
}

// isShort reports whether n has so few bits that no product of two overflows.
func isShort(n int64) bool { return n == int64(int32(n)) }

// jumps decides a conditional jump on two integers.
func jumps(x uint8, a, b int64) bool {
	order := uint8(bytecode.Equal)
	if a < b {
		order = bytecode.Less
	} else if a > b {
		order = bytecode.Greater
	}
	return (x&order != 0) != (x&bytecode.Negated != 0)
}
