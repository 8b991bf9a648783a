package upgrade

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/compile"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// A temporary is a register that is no variable, with what it holds at some place.
type temporary struct {
	register int
	compile.Content
}

// temporaries gives those that are still to be read at a place, apart from a walk's later registers.
func (f *function) temporaries(at place) (walks, operands []temporary) {
	isVariable := map[int]bool{}
	for _, v := range f.variablesAt(at) {
		isVariable[v.Register] = true
	}
	for register := 0; register < at.Height; register++ {
		if isVariable[register] {
			continue
		}
		t := temporary{register, f.Content(register, at.PC)}
		switch {
		case t.Role == compile.Walk:
			walks = append(walks, t)
			register += bytecode.ForItem
		case f.Code.MayRead(at.PC, at.begun, bytecode.Slot{Register: register, End: len(f.Code.Code)}):
			operands = append(operands, t)
		}
	}
	return walks, operands
}

// A walkRoute says where the position of a foreach comes from.
type walkRoute struct {
	loop     *syntax.Foreach
	to, from int
	// list is set for a new loop, which starts with its first round.
	list *bytecode.Unit
}

func (r *route) planWalks(p *pair, oldStep, newStep *step) error {
	old, _ := p.old.temporaries(r.from)
	new, _ := p.new.temporaries(r.at)
	loopOf := func(t temporary) *syntax.Foreach { return t.Node.(*syntax.Foreach) }
	alike := func(a, b temporary) bool {
		return loopOf(a).Var.Name == loopOf(b).Var.Name || p.prints.of(loopOf(a).List) == p.prints.of(loopOf(b).List)
	}
	if p.old.version == p.new.version {
		alike = func(a, b temporary) bool { return a.Node == b.Node }
	}
	// One kind of loop cannot take up the position of another.
	otherLoops := newStep.loop.depth() - len(new) - (oldStep.loop.depth() - len(old))
	next := 0
	for i, t := range new {
		walk := walkRoute{loop: loopOf(t), to: t.register}
		found := slices.IndexFunc(old[next:], func(o temporary) bool { return alike(o, t) })
		if len(old) == len(new) && found != 0 && p.old.version != p.new.version {
			if slices.ContainsFunc(old, func(o temporary) bool { return alike(o, t) }) {
				return fmt.Errorf("the loops around %s are nested in another order, so they cannot keep their positions", where(newStep.node))
			}
			found = i - next
		}
		if found >= 0 {
			from := old[next+found]
			walk.from, next = from.register, next+found+1
			if p.prints.of(loopOf(from).List) != p.prints.of(walk.loop.List) {
				r.report.warn("%s: the list of this loop has changed, but the loop has begun: it goes on through its old list", where(walk.loop))
			}
			r.walks = append(r.walks, walk)
			continue
		}
		if _, pure := reads(walk.loop.List); !pure || otherLoops < 0 || len(new) <= len(old) || p.old.version == p.new.version {
			return fmt.Errorf("the foreach of %s is not in progress, and there is no telling at which round it should stand", where(walk.loop))
		}
		walk.list = r.to.version.expression(walk.loop.List)
		r.walks = append(r.walks, walk)
		if v := slices.IndexFunc(r.variables, func(v variableRoute) bool { return v.node == syntax.Node(walk.loop) }); v >= 0 {
			r.variables[v].from, r.variables[v].needed = nil, never // the walk gives it its value
		}
	}
	if len(new) < len(old) && otherLoops > 0 && p.old.version != p.new.version {
		return errors.New("a foreach in progress has become another kind of loop, which cannot take up its position")
	}
	return nil
}

// An operandRoute says where a value comes from that an expression has worked out
// before the call in progress, and will use after it.
type operandRoute struct {
	to, from int
	// expression is set if the value must be worked out anew.
	expression *bytecode.Unit
	// witnesses show that what the expression reads is as it was when the call
	// began: each is an old expression that must still give what its register holds.
	witnesses []witness
	node      syntax.Node
}

type witness struct {
	expression *bytecode.Unit
	register   int
}

func (r *route) planOperands(p *pair) error {
	_, old := p.old.temporaries(r.from)
	_, new := p.new.temporaries(r.at)
	left := old
	for _, t := range new {
		twin := slices.IndexFunc(left, func(o temporary) bool { return t.Role != compile.Unknown && p.content(o) == p.content(t) })
		if twin >= 0 && r.at.begun {
			r.operands = append(r.operands, operandRoute{to: t.register, from: left[twin].register})
			left = slices.Delete(slices.Clone(left), twin, twin+1)
			continue
		}
		if same := slices.Index(old, t); same >= 0 && p.old.version == p.new.version {
			r.operands = append(r.operands, operandRoute{to: t.register, from: t.register})
			continue
		}
		operand, ok := r.recompute(p, t, old)
		if !ok {
			return fmt.Errorf("the expression around %s needs a value that was not worked out before, and cannot be now", where(r.at.node))
		}
		r.operands = append(r.operands, operand)
	}
	return nil
}

// content is the same for two registers that hold the same thing.
func (p *pair) content(t temporary) fingerprint {
	if x := t.expression(); x != nil {
		return p.prints.of(x)
	}
	sum := combine(0, t.Role)
	if match, ok := t.Node.(*syntax.Match); ok {
		return combine(combine(combine(sum, p.prints.of(match.X)), p.prints.of(match.Pattern)), match.Flags)
	}
	for _, arg := range argumentsOf(t.Node)[:t.Count] {
		sum = combine(combine(combine(sum, arg.Kind), arg.Name), p.prints.of(arg.Value))
	}
	return sum
}

// expression gives one whose value the register holds, or nil.
func (t temporary) expression() syntax.Expr {
	switch t.Role {
	case compile.Value:
		return t.Node.(syntax.Expr)
	case compile.Begun:
		if concat, ok := t.Node.(*syntax.Concat); ok {
			return &syntax.Concat{Pos: concat.Pos, Parts: concat.Parts[:t.Count]}
		}
		return &syntax.ArrayLit{Pos: t.Node.Position(), Elems: t.Node.(*syntax.ArrayLit).Elems[:t.Count]}
	case compile.NamedArgs:
		table := &syntax.ArrayLit{Pos: t.Node.Position()}
		for _, arg := range argumentsOf(t.Node)[:t.Count] {
			switch arg.Kind {
			case syntax.SpreadNamedArg:
				return nil
			case syntax.NamedArg:
				table.Elems = append(table.Elems, syntax.Elem{Key: &syntax.StringLit{Pos: table.Pos, Value: arg.Name}, Value: arg.Value})
			}
		}
		return table
	}
	return nil
}

// recompute plans to work out an operand anew. That is right only if it has no
// effect, and if all that it reads is as it was when the call began.
func (r *route) recompute(p *pair, t temporary, old []temporary) (operand operandRoute, ok bool) {
	x := t.expression()
	paths, pure := reads(x)
	if x == nil || !pure {
		return operand, false
	}
	operand = operandRoute{to: t.register, expression: r.to.version.expression(x), node: x}
	for _, path := range paths {
		if r.isSteady(p, path) {
			continue
		}
		i := slices.IndexFunc(old, func(o temporary) bool {
			oldPaths, pure := reads(o.expression())
			return pure && slices.ContainsFunc(oldPaths, func(other syntax.Expr) bool { return p.prints.of(other) == p.prints.of(path) })
		})
		if i < 0 {
			return operand, false
		}
		operand.witnesses = append(operand.witnesses, witness{p.old.version.expression(old[i].expression()), old[i].register})
	}
	return operand, true
}

// isSteady reports whether a path is a variable that nothing can have changed while the call was in progress.
func (r *route) isSteady(p *pair, path syntax.Expr) bool {
	id, ok := path.(*syntax.Ident)
	if !ok {
		return false
	}
	for _, v := range slices.Backward(r.variables) {
		if v.Name == id.Name && v.declared {
			return v.from == nil || !v.from.InCell || !p.old.uses().changes(v.from.Name)
		}
	}
	return !p.old.version.top().uses().changes(id.Name)
}
