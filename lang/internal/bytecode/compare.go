package bytecode

import (
	"crypto/sha256"
	"fmt"
	"io"
)

// Digest identifies what f's instructions from start to end do. It is the same
// in another version of the script if only lines moved or other code changed.
func (u *Unit) Digest(f *Func, start, end int) [sha256.Size]byte {
	hash := sha256.New()
	u.describe(hash, f, start, end)
	return [sha256.Size]byte(hash.Sum(nil))
}

func (u *Unit) describe(w io.Writer, f *Func, start, end int) {
	note := func(facts ...any) { _, _ = fmt.Fprintf(w, "%#v", facts) } // a hash takes any write
	operand := func(kind operand, n int32) {
		switch kind {
		case constant:
			note(u.Consts[n])
		case name:
			note(u.Names[n])
		case target:
			note(int(n) - start)
		case function:
			u.describe(w, u.Funcs[n], 0, len(u.Funcs[n].Code))
		default:
			note(n)
		}
	}
	note(f.Params, f.Flags, f.Upvalues)
	for _, in := range f.Code[start:end] {
		note(in.Op, in.X, in.A)
		b, c := in.operands()
		operand(b, in.B)
		operand(c, in.C)
	}
	for _, c := range f.Catches {
		if start <= c.Start && c.End <= end {
			note(c.Start-start, c.End-start, c.Target-start, u.Names[c.Class.C], c.Path)
		}
	}
}

// NamesAhead visits each name that f can still look up from the instruction pc
// on, in the functions that it can still make too.
func (u *Unit) NamesAhead(f *Func, pc int, visit func(name string)) {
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
			u.NamesAhead(u.Funcs[in.B], 0, visit)
		case c == target:
			pending = append(pending, int(in.C))
		case in.Op == CallName, c == name && in.X == ByName && in.Op != DeclaredVar:
			visit(u.Names[in.C])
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
