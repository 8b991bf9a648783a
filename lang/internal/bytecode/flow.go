package bytecode

import (
	"iter"
	"slices"

	"github.com/bose-workflow/bose/internal/lazy"
)

// IsCall reports whether the instruction is a call, a new or an eval.
func (in Instr) IsCall() bool { return Call <= in.Op && in.Op <= Eval }

// A Slot is a register of a function, from the instruction Start to the one before End.
type Slot struct {
	Register, Start, End int
	// Lends is set for a register that holds a cell. It says whether the instruction
	// at pc hands the cell to a closure or to evaluated text that may read it.
	Lends func(pc int) bool
}

// MayRead reports whether f, going on from pc, can read a slot before it writes
// it. If begun, the instruction at pc is in progress, and has read its operands.
func (f *Func) MayRead(pc int, begun bool, slot Slot) bool {
	var pending []int
	seen := map[int]bool{}
	handlers := func(pc int) (reads bool) {
		for _, c := range f.Catches {
			if c.Covers(pc) && slot.Register < c.Register {
				pending = append(pending, c.Target)
				reads = reads || c.Class.X&WhereMask == InCell && int(c.Class.B) == slot.Register
			}
		}
		return reads
	}
	if begun {
		if handlers(pc) {
			return true
		}
		pc++
	}
	for pending = append(pending, pc); len(pending) > 0; {
		pc, pending = pending[len(pending)-1], pending[:len(pending)-1]
		if seen[pc] || pc < slot.Start || slot.End <= pc {
			continue
		}
		seen[pc] = true
		in := f.Code[pc]
		setsCell := (in.Op == SetVar || in.Op == DeleteVar) && in.X&WhereMask == InCell && int(in.B) == slot.Register
		if in.reads(slot.Register) && !setsCell || slot.Lends != nil && slot.Lends(pc) || handlers(pc) {
			return true
		}
		if setsCell || in.Overwrites(slot.Register) {
			continue
		}
		pending = slices.AppendSeq(pending, f.successors(pc))
	}
	return false
}

// Ahead is what some code can still use.
type Ahead struct {
	Names []string // that it looks up
	Texts []string // its literals
	Evals bool
}

// callInText takes the dot before a member's name too, so that it names no function.
var callInText = lazy.Regexp(`([\w.]+)\s*\(`)

// CallsIn lists the functions that a text would call, if it were run as code.
func CallsIn(text string) (names []string) {
	for _, call := range callInText().FindAllStringSubmatch(text, -1) {
		names = append(names, call[1])
	}
	return names
}

// LookAhead adds what f can still use from the instruction pc on, in the
// functions that it can still make too.
func (u *Unit) LookAhead(f *Func, pc int, ahead *Ahead) {
	seen := make([]bool, len(f.Code))
	for pending := []int{pc}; len(pending) > 0; {
		pc, pending = pending[len(pending)-1], pending[:len(pending)-1]
		if seen[pc] {
			continue
		}
		seen[pc] = true
		in := f.Code[pc]
		switch b, c := in.operands(); {
		case b == function:
			u.LookAhead(u.Funcs[in.B], 0, ahead)
		case in.Op == CallName, c == name && in.X == ByName && in.Op != DeclaredVar:
			ahead.Names = append(ahead.Names, u.Names[in.C])
		case in.Op == LoadConst:
			ahead.Texts = append(ahead.Texts, u.Consts[in.B].Text)
		case in.Op == Eval:
			ahead.Evals = true
		}
		pending = slices.AppendSeq(pending, f.successors(pc))
		for _, c := range f.Catches {
			if c.Covers(pc) && !seen[c.Target] {
				pending = append(pending, c.Target)
			}
		}
	}
}

// successors visits the instructions that can run after the one at pc, handlers aside.
func (f *Func) successors(pc int) iter.Seq[int] {
	return func(yield func(int) bool) {
		in := f.Code[pc]
		if shapes[in.Op].c == target && !yield(int(in.C)) {
			return
		}
		if !in.ends() {
			yield(pc + 1)
		}
	}
}

// Covers reports whether c catches what the instruction at pc throws.
func (c Catch) Covers(pc int) bool { return c.Start <= pc && pc < c.End }

// reads reports whether the instruction takes a value from register r.
func (in Instr) reads(r int) bool {
	a := int(in.A)
	b, c := in.operands()
	switch {
	case b == register && int(in.B) == r, c == register && int(in.C) == r:
		return true
	case b == arguments:
		return a < r && r <= a+int(in.B) || r == a && in.Op != CallName
	case in.Op == Eval:
		return r == a+1
	case in.Op == ForStart:
		return r == a
	}
	return a <= r && r < a+shapes[in.Op].a && !in.onlySetsA()
}

// Overwrites reports whether register r has lost its value after the instruction.
func (in Instr) Overwrites(r int) bool {
	if shapes[in.Op].b == arguments || in.Op == Eval || in.Op == ForStart {
		return r >= int(in.A)
	}
	return r == int(in.A) && in.onlySetsA()
}

// onlySetsA reports whether A is the instruction's result, and not also an operand.
func (in Instr) onlySetsA() bool {
	switch in.Op {
	case Move, LoadUndef, LoadInt, LoadConst, LoadThis, Share, GetVar, BoxVar, ShareVar, DeclaredVar,
		GetMember, BoxMember, ShareMember, DeclaredMember, NewTable, Neighbour, ForRound, Closure:
		return true
	case NewCell:
		return in.X == 0
	}
	return Add <= in.Op && in.Op <= Unary
}
