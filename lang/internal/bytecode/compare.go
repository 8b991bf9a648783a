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

// StatementsDigest is [Unit.Digest] for all that a script's top level does
// besides declaring. some is false if it does nothing else.
func (u *Unit) StatementsDigest() (digest [sha256.Size]byte, some bool) {
	const ending = 2 // the instructions that return undef
	top, hash, pc := u.Funcs[0], sha256.New(), 0
	if len(top.Locals) > 0 && top.Locals[0].Name == CapturesName {
		pc = top.Locals[0].Start
	}
	upTo := func(end int) {
		for ; pc < end; pc++ {
			u.describe(hash, top, pc, pc+1)
			some = true
		}
	}
	for _, g := range u.Globals {
		upTo(g.Start)
		if pc = max(pc, g.End); g.Kind == GlobalObject && g.Hoisted() {
			pc++ // the instruction that makes it
		}
	}
	upTo(len(top.Code) - ending)
	return [sha256.Size]byte(hash.Sum(nil)), some
}

// FieldDigests gives the [Unit.Digest] of each field's initialiser in the body of an object.
func (u *Unit) FieldDigests(body *Func) map[string][sha256.Size]byte {
	digests := map[string][sha256.Size]byte{}
	for pc, in := range body.Code {
		if in.Op == JumpKept && int(in.C) > pc {
			digests[u.Consts[in.B].Text] = u.Digest(body, pc, int(in.C))
		}
	}
	return digests
}

// Ahead is what some code can still use.
type Ahead struct {
	Names []string // that it looks up
	Texts []string // its literals
	Evals bool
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
