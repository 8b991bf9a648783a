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
		if c.Covers(h.pc) && c.Register != h.register {
			t.follow(h.at(c.Target, h.register))
		}
	}
	if in.Overwrites(h.register) {
		return
	}
	for next := range h.f.successors(h.pc) {
		t.follow(h.at(next, h.register))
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
