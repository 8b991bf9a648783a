package upgrade

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
	"github.com/bose-workflow/bose/lang/internal/value"
	"github.com/bose-workflow/bose/lang/internal/vm"
)

// globalChanges is how the top level of a script has changed.
type globalChanges struct {
	// Each of these is in the order of the declarations.
	constants, computed []*globalRoute
	fields, newFields   []question
	// setAtTop holds the statements of the top level that may set each global.
	setAtTop map[string][]setter
	// goneMethods holds the methods of each top-level object that it no longer has.
	goneMethods map[string][]string
	// gone holds the names of the variables and objects that the new version lacks.
	gone []string
	// renamed holds the old names of the variables that have only been renamed.
	renamed []string
	// skipped are the statements that are new.
	skipped []syntax.Stmt
}

// A globalRoute says where a global of the new version gets its value.
type globalRoute struct {
	bytecode.Global
	// from is the name that it had, or "" if it is new.
	from string
	// outdated says that its initialiser is as it was, but calls a function that has changed.
	outdated bool
	question
}

// findGlobalStatements gives the statements that an upgrade runs in its own way:
// the declarations of the globals, with the constants that are put in after them.
func (v *Version) findGlobalStatements() map[syntax.Stmt]bool {
	statements := map[syntax.Stmt]bool{}
	declarations, _ := members(v.top())
	for _, declaration := range declarations {
		statements[declaration] = true
		for _, s := range v.top().body().fillers[declaration] {
			statements[s] = true
		}
	}
	return statements
}

func (v *Version) isGlobal(s syntax.Stmt) bool { return v.globalStatements()[s] }

// globalInitialisers gives that of each global. One that is worked out from constant
// globals alone counts as a constant too, and inputs gives those globals.
func (v *Version) globalInitialisers() (initialisers map[string]initialiser, inputs map[string][]string) {
	initialisers, inputs = map[string]initialiser{}, map[string][]string{}
	for _, s := range v.top().Body {
		declaration, ok := s.(*syntax.VarDecl)
		if !ok {
			continue
		}
		own := v.top().initialiser(declaration, true)
		if _, pure := reads(declaration.Value); pure && own.initial == nil {
			names := namesIn(declaration.Value)
			if !slices.ContainsFunc(names, func(name string) bool { return initialisers[name].initial == nil || name == declaration.Name }) {
				own, inputs[declaration.Name] = initialiser{initial: v.expression(declaration.Value), statements: []syntax.Stmt{s}}, names
			}
		}
		initialisers[declaration.Name] = own
	}
	return initialisers, inputs
}

func (c *comparison) globalChanges() *globalChanges {
	if c.globals == nil {
		c.globals = &globalChanges{goneMethods: map[string][]string{}, setAtTop: c.new.settersAmong(c.new.top().body().steps)}
		c.compareVariables()
		c.compareObjects()
		c.compareStatements()
	}
	return c.globals
}

func (c *comparison) compareVariables() {
	prints, oldUses, newUses := c.fingerprinter(nil, nil), c.old.top().uses(), c.new.top().uses()
	before, _ := members(c.old.top())
	after, _ := members(c.new.top())
	gone := missingFrom(after, before)
	oldName := pairUp(missingFrom(before, after), gone,
		func(name string) fingerprint { return prints.history(after[name], newUses.of(name)) },
		func(name string) fingerprint { return prints.history(before[name], oldUses.of(name)) })
	renamed := map[string]bool{}
	for _, name := range oldName {
		renamed[name] = true
	}
	c.globals.gone = slices.DeleteFunc(gone, func(name string) bool { return renamed[name] })
	c.globals.renamed = slices.Sorted(maps.Keys(renamed))
	goneAndChanged := slices.IndexFunc(c.globals.gone, oldUses.changes)
	stepsOf := groupBy(c.new.top().body().steps, func(s *step) syntax.Node { return s.statement })

	oldInitialisers, _ := c.old.globalInitialisers()
	initialisers, inputs := c.new.globalInitialisers()
	variables, changed := c.new.declared(bytecode.GlobalVar), map[string]bool{}
	for _, g := range c.new.stored.Globals {
		if variables[g.Name] != g {
			continue
		}
		r := &globalRoute{Global: g, from: oldName[g.Name], question: c.question("", g.Name, after[g.Name])}
		r.initialiser = initialisers[g.Name]
		if before[g.Name] != nil {
			r.from = g.Name
		}
		if r.from != "" {
			r.compareWith(oldInitialisers[r.from], prints)
			r.changed = r.changed || slices.ContainsFunc(inputs[g.Name], func(name string) bool { return changed[name] })
			r.noteUse(oldUses.of(r.from))
			if r.initial == nil && prints.of(before[r.from]) != prints.of(r.node) {
				c.globals.skipped = append(c.globals.skipped, after[g.Name])
			} else {
				r.outdated = c.callsChanged(stepsOf[r.node])
			}
		} else if goneAndChanged >= 0 && newUses.changes(g.Name) {
			r.doubt = "it may stand for the old variable " + c.globals.gone[goneAndChanged]
		}
		changed[g.Name] = r.changed
		if r.initial != nil {
			c.globals.constants = append(c.globals.constants, r)
		} else {
			c.globals.computed = append(c.globals.computed, r)
		}
	}
}

// compareStatements finds the new statements of the top level, other than declarations.
func (c *comparison) compareStatements() {
	p := c.pair(c.old.top(), c.new.top())
	seen := map[fingerprint]int{}
	for _, s := range p.new.body().steps {
		id := p.new.id(s)
		seen[id]++
		if seen[id] > p.old.count[id] && (s.kind == callStep || s.kind == statementStep) && !c.new.isGlobal(s.statement) {
			c.globals.skipped = append(c.globals.skipped, s.statement)
		}
	}
}

// A globalMover gives one machine's globals, and the fields of its objects, their values in the new version.
type globalMover struct {
	*settler
	to       *Version
	changes  *globalChanges
	renewals map[string]renewal
	// These two are set once the calls in progress have moved.
	upgrade *vm.Upgrade
	calls   []*call
}

// newGlobalMover checks each global that the process has against its old initialiser.
func (m *mover) newGlobalMover(changes *globalChanges) *globalMover {
	renewals := map[string]renewal{}
	for _, g := range slices.Concat(changes.constants, changes.computed) {
		if cell := m.edit.Global(g.from); cell != nil {
			renewals[g.Name] = m.examine(&g.question, cell.V)
		}
	}
	return &globalMover{&m.settler, m.to, changes, renewals, m.upgrade, m.calls}
}

// dropGone removes what holds code that the new version has no match for, and no name either.
func (m *globalMover) dropGone() {
	for object, methods := range m.changes.goneMethods {
		if cell := m.edit.Global(object); cell != nil && cell.V.Table() != nil {
			for _, name := range methods {
				if cell.V.Table().Field(name).Func() != nil && !slices.Contains(m.choices.FinishOld, name) {
					cell.V.Table().Delete(value.Text(name))
				}
			}
		}
	}
	for _, name := range m.changes.gone {
		cell := m.edit.Global(name)
		if cell != nil && len(m.choices.FinishOld) == 0 && (cell.V.Func() != nil || cell.V.Table().Name() == name) {
			cell.V = value.Missing()
		}
	}
}

// settleGlobals gives some of the globals their values.
func (m *globalMover) settleGlobals(globals []*globalRoute) error {
	top := m.topLevelCall()
	for _, g := range globals {
		r, has := m.renewals[g.Name]
		var err error
		switch {
		case top != nil && top.PC < g.End: // the top level is in progress, and will get there
		case has:
			err = m.renewGlobal(g, r)
		case g.from == "" || top != nil:
			err = m.declareGlobal(g)
		}
		if errors.Is(err, vm.ErrWaits) {
			err = fmt.Errorf("%s: the declaration of %s waits, which it cannot do in an upgrade; give it a value with --value %[2]s=JSON", where(g.node), g.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// reportGlobals names what is new at the top level and will not run, and the values that stay out of date.
func (m *globalMover) reportGlobals() {
	if m.topLevelCall() == nil {
		for _, s := range m.changes.skipped {
			if declaration, ok := s.(*syntax.VarDecl); !ok || !m.choices.set(declaration.Name) {
				m.report.skip(s)
			}
		}
	}
	for _, g := range m.changes.computed {
		if g.from == "" || m.edit.Global(g.Name) == nil {
			continue
		}
		m.warnOfOldValue(nil, &g.question)
		if g.outdated && !m.choices.settle(&g.question) {
			m.report.warn("%s: %s was worked out by a function that has changed, and stays as it is; work it out again with --reset %[2]s", where(g.node), g.Name)
		}
	}
	for i := range m.changes.fields {
		if m.edit.Global(m.changes.fields[i].owner) != nil {
			m.warnOfOldValue(nil, &m.changes.fields[i])
		}
	}
}

func (m *globalMover) renewGlobal(g *globalRoute, r renewal) error {
	if g.initial == nil && g.isIn(m.choices.Reset) {
		m.noteRenewed(&g.question)
		return m.initialise(g)
	}
	if g.changed && slices.ContainsFunc(m.calls, func(c *call) bool { return c.route.assigned[g.from] }) {
		r.untouched = false
	}
	m.warnOfRenaming(&g.question, g.from)
	v, err := m.renew(r, m.edit.Global(g.from).V)
	m.edit.SetGlobal(g.Name, v)
	return err
}

// initialise runs the declaration of a global that is no constant.
func (m *globalMover) initialise(g *globalRoute) error {
	m.chosen[g.Name] = g.Name
	if err := m.upgrade.Initialise(m.ctx, g.Global); err != nil {
		return fmt.Errorf("%w; give %s a value with --value %[2]s=JSON", err, g.Name)
	}
	return nil
}

// declareGlobal gives its first value to a global that the old version does not have.
func (m *globalMover) declareGlobal(g *globalRoute) error {
	q := g.question
	if _, given := m.choices.Values[g.Name]; g.initial == nil && !given {
		return m.initialise(g)
	}
	if cell := m.edit.Global(g.Name); cell != nil && cell.V.Func() == nil {
		// An earlier version had it, as after a rollback, or a request has made it. Its old initialiser is unknown.
		use := m.to.top().uses().of(g.Name)
		q.changed = true
		untouched := len(use.writes) == 0 && (cell.V.Table() == nil || len(use.passes) == 0)
		v, err := m.renew(renewal{question: &q, untouched: untouched}, cell.V)
		cell.V = v
		return err
	}
	var setters []setter
	if m.topLevelCall() == nil {
		setters = append(setters, m.changes.setAtTop[g.Name]...)
	}
	for _, call := range m.calls {
		setters = append(setters, call.route.setBehind[g.Name]...)
		if slices.Contains(call.route.dropped, g.Name) {
			q.doubt = "it may stand for the old local variable of that name"
		}
	}
	for _, s := range setters {
		// The route of a call in progress knows better how far that function has got.
		inProgress := slices.ContainsFunc(m.calls, func(c *call) bool { return c.route.to == s.in })
		if q.doubt == "" && !inProgress && (!s.passes || q.empty) {
			q.doubt = where(s.statement) + " would have set it by now"
		}
	}
	v, err := m.first(&q)
	m.edit.SetGlobal(g.Name, v)
	return err
}
