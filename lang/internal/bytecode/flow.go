package bytecode

import (
	"regexp"
	"sync"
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
			if c.Start <= pc && pc < c.End && slot.Register < c.Register {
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
		if _, c := in.operands(); c == target {
			pending = append(pending, int(in.C))
		}
		if !in.ends() {
			pending = append(pending, pc+1)
		}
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
var callInText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w.]+)\s*\(`) })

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
		case c == target:
			pending = append(pending, int(in.C))
		case in.Op == CallName, c == name && in.X == ByName && in.Op != DeclaredVar:
			ahead.Names = append(ahead.Names, u.Names[in.C])
		case in.Op == LoadConst:
			ahead.Texts = append(ahead.Texts, u.Consts[in.B].Text)
		case in.Op == Eval:
			ahead.Evals = true
		}
		if !in.ends() {
			pending = append(pending, pc+1)
		}
		for _, c := range f.Catches {
			if c.Start <= pc && pc < c.End && !seen[c.Target] {
				pending = append(pending, c.Target)
			}
		}
	}
}
