package upgrade

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/lang/internal/compile"
	"github.com/bose-workflow/bose/lang/internal/syntax"
)

// A route says how a call in progress gets from one place to another: where each
// register's value comes from. It depends on no process.
type route struct {
	// refusal says why there is no way.
	refusal error

	to       *function
	from, at place
	// unchanged says that the two functions have the same code, so every register stays.
	unchanged bool

	variables []variableRoute
	byName    map[string]*variableRoute // the innermost
	walks     []walkRoute
	operands  []operandRoute

	// dropped holds the names of the old variables that change and that the new code lacks.
	dropped []string
	// setBehind holds the statements behind the place that may have set each global, outside the loops around it.
	setBehind map[string][]setter
	// assigned holds the globals that the old code has certainly assigned on its way to the place.
	assigned map[string]bool
	// counted holds the names that the loops around the place may count through.
	counted []string
	// balances is empty if the operator has named the place.
	balances map[fingerprint]*balance
	report   Report
}

type routeKey struct {
	from  *function
	pc    int
	begun bool
	// line is where the operator has said that the call now is, or 0.
	line int
}

// route gives the way from an instruction of an old function.
func (c *comparison) route(key routeKey) *route {
	if c.routes[key] == nil {
		r, err := c.findRoute(key)
		if err != nil {
			r = &route{refusal: err}
		}
		c.routes[key] = r
	}
	return c.routes[key]
}

func (c *comparison) findRoute(key routeKey) (*route, error) {
	from, to := key.from, c.counterpart(key.from)
	old := from.placeAt(key.pc, key.begun)
	line := from.Code.LineAt(key.pc)
	here := fmt.Sprintf("%s:%d", c.old.stored.Files[line.File], line.Line)
	finish := from.finishAdvice()
	if to == nil && len(c.new.callLines()[key.line]) > 0 {
		to = c.new.callLines()[key.line][0]
	}
	switch {
	case to == nil:
		return nil, fmt.Errorf("%s: %s is in progress, and the new version has no such function; name the new place with --map %d=NEW_LINE, or %s",
			here, from.describe(), line.Line, finish)
	case !from.sound || !to.sound:
		return nil, fmt.Errorf("%s: the stored bytecode of %s does not fit its text; %s", here, from.describe(), finish)
	case old.node == nil && key.pc == 0 && !key.begun:
		return c.plan(c.pair(from, to), old, old, nil, nil)
	case old.node == nil && from.sameCode(to):
		return &route{to: to, from: old, at: old, unchanged: true}, nil
	case old.node == nil:
		return nil, fmt.Errorf("%s: %s has changed, and stands in the middle of an operation there, not at a call; try again later, or %s",
			here, from.describe(), finish)
	}

	p := c.pair(from, to)
	call := p.old.body().byNode[old.node]
	target, err := p.target(call, key.line)
	if err != nil {
		return nil, fmt.Errorf("%s: %w, or %s", here, err, finish)
	}
	oldView, newView := p.old.body().viewFrom(call), p.new.body().viewFrom(target)
	if key.line == 0 {
		if err := cmp.Or(p.checkBranch(oldView, newView), p.checkLoops(oldView, newView)); err != nil {
			return nil, fmt.Errorf("%s: %w; allow that with %s, or %s", here, err, mapFlag(call.node, target.node), finish)
		}
	}
	r, err := c.plan(p, old, place{to.Calls[target.node], target.node, true}, call, target)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; %s", here, err, finish)
	}
	if key.line == 0 {
		r.balances = c.balances(oldView, newView)
	}
	r.counted = countedNames(target)
	r.reportChanges(p, oldView, newView)
	return r, nil
}

// placeAt gives the place of an instruction. Its node is nil unless that is a call that has begun.
func (f *function) placeAt(pc int, begun bool) place {
	if node := f.calls()[pc]; node != nil && begun {
		return place{f.Calls[node], node, true}
	}
	if pc == 0 && !begun {
		return place{Point: compile.Point{Height: f.Code.AllParams()}}
	}
	return place{Point: compile.Point{PC: pc}, begun: begun}
}

func (f *function) callsOn(line int) []*step {
	return slices.DeleteFunc(slices.Clone(f.body().steps), func(s *step) bool { return s.kind != callStep || placeOf(s.node).Line != line })
}

func (f *function) sameCode(other *function) bool {
	return f.version.outline.Unit.Digest(f.Code) == other.version.outline.Unit.Digest(other.Code)
}

func (f *function) describe() string {
	switch lit, _ := f.Node.(*syntax.FuncLit); {
	case f.Node == nil:
		return "the top level"
	case lit == nil:
		return "the object " + f.name()
	case lit.Name == "":
		return fmt.Sprint("the closure of line ", lit.Line())
	}
	return "the function " + f.name()
}

// describeCall names what a call calls.
func describeCall(n syntax.Node) string {
	if call, ok := n.(*syntax.Call); ok {
		switch callee := call.Fn.(type) {
		case *syntax.Ident:
			return "the call of " + callee.Name
		case *syntax.Member:
			return "the call of " + callee.Name
		}
	}
	return "the call"
}

// target gives the one new call that an old call has become. line is the operator's word on that, or 0.
func (p *pair) target(call *step, line int) (*step, error) {
	if line != 0 {
		return p.targetOn(call, line)
	}
	matches := p.match(call)
	if len(matches) == 0 {
		return nil, fmt.Errorf("%s has no match in the new version; name its new line with --map %d=NEW_LINE", describeCall(call.node), placeOf(call.node).Line)
	}
	if len(matches) > 1 {
		var lines []string
		for _, match := range matches[:min(len(matches), 5)] {
			lines = append(lines, strconv.Itoa(placeOf(match.node).Line))
		}
		return nil, fmt.Errorf("%s has no single match: it may now be that of line %s; say which, as in %s",
			describeCall(call.node), strings.Join(lines, " or "), mapFlag(call.node, matches[0].node))
	}
	return matches[0], nil
}

// targetOn picks a call among those of a new line.
func (p *pair) targetOn(call *step, line int) (*step, error) {
	kin := func(calls []*step) []*step {
		return slices.DeleteFunc(slices.Clone(calls), func(s *step) bool { return p.family(s) != p.family(call) })
	}
	all := p.new.callsOn(line)
	old, new := kin(p.old.callsOn(placeOf(call.node).Line)), kin(all)
	switch {
	case len(new) == 1:
		return new[0], nil
	case len(new) == len(old):
		return new[slices.Index(old, call)], nil
	case len(all) == 1:
		return all[0], nil
	case len(all) == 0:
		return nil, fmt.Errorf("--map names line %d, where %s has no call; name the line of the call itself", line, p.new.describe())
	}
	return nil, fmt.Errorf("--map names line %d, which has several calls; put the right one on a line of its own", line)
}

// plan works out the registers. The steps are those of the two places, or nil at a function's start.
func (c *comparison) plan(p *pair, from, at place, old, new *step) (*route, error) {
	r := &route{to: p.new.function, from: from, at: at}
	if new == nil {
		r.at.Height = r.to.Code.AllParams()
	}
	c.planVariables(r, p, old, new)
	if new == nil {
		return r, nil
	}
	if err := r.planWalks(p, old, new); err != nil {
		return nil, err
	}
	return r, r.planOperands(p)
}

const keepsArguments = "it keeps what it was given, such as its deadline or its task"

// reportChanges notes what the operator should know of a move that can be made.
func (r *route) reportChanges(p *pair, oldView, newView view) {
	old, new := oldView.at, newView.at
	if p.family(old) != p.family(new) || !slices.EqualFunc(argumentsOf(old.node), argumentsOf(new.node), p.sameArgument) {
		r.report.warn("%s: %s has changed, but has begun: %s", where(new.node), describeCall(old.node), keepsArguments)
	}
	given := map[syntax.Node]bool{}
	for _, v := range r.variables {
		for _, s := range v.statements {
			given[s] = true
		}
	}
	for _, s := range p.skipped(oldView, newView) {
		isOwn := s.statement == new.statement || s.kind == entryStep || s.kind == definitionStep
		if !isOwn && !given[s.statement] && !r.to.version.isGlobal(s.statement) {
			r.report.skip(s.statement)
		}
	}
}

func (p *pair) sameArgument(a, b syntax.Arg) bool {
	return a.Kind == b.Kind && a.Name == b.Name && p.prints.of(a.Value) == p.prints.of(b.Value)
}
