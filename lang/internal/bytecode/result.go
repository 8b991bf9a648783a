package bytecode

import (
	"regexp"
	"slices"
)

// A Fate is the most that code can do with the result of a call.
type Fate int

// The fates, of which a later one outweighs an earlier one.
const (
	Ignored  Fate = iota // no path reads one of the members
	Returned             // the function may return it, so its caller decides
	Used                 // some path reads one, or hands the result to where it cannot be followed
)

// FateOfResult follows the result of the call before pc through f, and says
// whether any of its members with these names can be read. In doubt it says Used.
func (u *Unit) FateOfResult(f *Func, pc int, members []string) Fate {
	t := tracker{unit: u, members: members, seen: map[holding]bool{}, variables: map[int32]bool{}}
	t.follow(holding{f: f, pc: pc, register: int(f.Code[pc-1].A), direct: true})
	for len(t.pending) > 0 && t.fate != Used {
		h := t.pending[len(t.pending)-1]
		t.pending = t.pending[:len(t.pending)-1]
		t.look(h)
		t.goOn(h)
	}
	return t.fate
}

// A holding says that a register may hold the result when an instruction begins.
type holding struct {
	f            *Func
	pc, register int
	// direct says that the result has not been through a named variable, and so
	// is still in the same call of f.
	direct bool
}

func (h holding) at(pc, register int) holding { return holding{h.f, pc, register, h.direct} }

type tracker struct {
	unit      *Unit
	members   []string
	fate      Fate
	pending   []holding
	seen      map[holding]bool
	variables map[int32]bool // the names that were followed
}

func (t *tracker) follow(h holding) {
	if !t.seen[h] && h.pc < len(h.f.Code) {
		t.seen[h] = true
		t.pending = append(t.pending, h)
	}
}

// look notes what the instruction does with the result.
func (t *tracker) look(h holding) {
	in := h.f.Code[h.pc]
	switch {
	case !in.reads(h.register):
	case in.Op == Move || in.Op == Share:
		t.follow(h.at(h.pc+1, int(in.A)))
	case (in.Op == GetMember || in.Op == ShareMember) && in.X&KeyConst != 0:
		if slices.Contains(t.members, t.unit.Consts[in.C].Text) {
			t.fate = Used
		}
	case in.Op == SetVar:
		t.followVariable(in.C)
	case in.Op == Return && h.direct:
		t.fate = Returned
	default:
		t.fate = Used
	}
}

// goOn follows the register to the instructions that can come next.
func (t *tracker) goOn(h holding) {
	in := h.f.Code[h.pc]
	for _, c := range h.f.Catches {
		if c.Start <= h.pc && h.pc < c.End && c.Register != h.register {
			t.follow(h.at(c.Target, h.register))
		}
	}
	if shapes[in.Op].c == target {
		t.follow(h.at(int(in.C), h.register))
	}
	if !in.ends() && !in.Overwrites(h.register) {
		t.follow(h.at(h.pc+1, h.register))
	}
}

// followVariable follows every read of a variable of that name, in any function.
func (t *tracker) followVariable(name int32) {
	if t.variables[name] {
		return
	}
	t.variables[name] = true
	// A text that holds the name may be code for a fork, or the key of a member of this.
	word := regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(t.unit.Names[name]) + `(\W|$)`)
	if !t.unit.IsScript() || slices.ContainsFunc(t.unit.Consts, func(c Const) bool { return word.MatchString(c.Text) }) {
		t.fate = Used
	}
	for _, f := range t.unit.Funcs {
		for pc, in := range f.Code {
			switch {
			case in.Op == Eval:
				t.fate = Used
			case (in.Op == GetVar || in.Op == BoxVar || in.Op == ShareVar) && in.C == name:
				t.follow(holding{f: f, pc: pc + 1, register: int(in.A)})
			}
		}
	}
}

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
