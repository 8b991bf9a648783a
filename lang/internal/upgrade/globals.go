package upgrade

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
	"github.com/bose-workflow/bose/lang/internal/value"
	"github.com/bose-workflow/bose/lang/internal/vm"
)

// globalChanges is how the top level of a script has changed.
type globalChanges struct {
	variables []globalRoute // in the order of their declarations
	fields    []question
	// goneMethods holds the methods of each top-level object that it no longer has.
	goneMethods map[string][]string
	// gone holds the names of the variables and objects that the new version lacks.
	gone []string
	// skipped are the statements that are new.
	skipped []syntax.Stmt
}

// A globalRoute says where a global of the new version gets its value.
type globalRoute struct {
	bytecode.Global
	// from is the name that it had, or "" if it is new.
	from string
	question
}

// globalDeclarations gives the last top-level declaration of each variable.
func (v *Version) globalDeclarations() map[string]*syntax.VarDecl {
	declarations := map[string]*syntax.VarDecl{}
	for _, s := range v.top().Body {
		if declaration, ok := s.(*syntax.VarDecl); ok {
			declarations[declaration.Name] = declaration
		}
	}
	return declarations
}

// findGlobalStatements gives the statements that an upgrade runs in its own way:
// the declarations of the globals, with the constants that are put in after them.
func (v *Version) findGlobalStatements() map[syntax.Stmt]bool {
	statements := map[syntax.Stmt]bool{}
	for name, declaration := range v.globalDeclarations() {
		statements[declaration] = true
		if isConstant(declaration.Value) {
			for _, s := range constantsAfter(name, v.top().body().following[declaration]) {
				statements[s] = true
			}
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

func namesIn(x syntax.Expr) (names []string) {
	syntax.Walk(x, func(n syntax.Node) bool {
		if id, ok := n.(*syntax.Ident); ok && !isJSONWord(id) {
			names = append(names, id.Name)
		}
		return true
	})
	return names
}

func (c *comparison) globalChanges() *globalChanges {
	if c.globals == nil {
		c.globals = &globalChanges{goneMethods: map[string][]string{}}
		c.compareVariables()
		c.compareObjects()
		c.compareStatements()
	}
	return c.globals
}

func (c *comparison) compareVariables() {
	prints, oldUses, newUses := c.fingerprinter(nil, nil), c.old.top().uses(), c.new.top().uses()
	before, after := c.old.globalDeclarations(), c.new.globalDeclarations()
	gone := missingFrom(after, before)
	oldName := pairUp(missingFrom(before, after), gone,
		func(name string) fingerprint { return prints.history(after[name], newUses.of(name)) },
		func(name string) fingerprint { return prints.history(before[name], oldUses.of(name)) })
	for _, renamed := range oldName {
		gone = slices.DeleteFunc(gone, func(name string) bool { return name == renamed })
	}
	c.globals.gone = gone

	oldInitialisers, _ := c.old.globalInitialisers()
	initialisers, inputs := c.new.globalInitialisers()
	variables, changed := c.new.declared(bytecode.GlobalVar), map[string]bool{}
	for _, g := range c.new.stored.Globals {
		if variables[g.Name] != g {
			continue
		}
		r := globalRoute{g, oldName[g.Name], question{name: g.Name, node: after[g.Name], initialiser: initialisers[g.Name], needed: true}}
		if before[g.Name] != nil {
			r.from = g.Name
		}
		if r.from != "" {
			r.compareWith(oldInitialisers[r.from], prints)
			r.changed = r.changed || slices.ContainsFunc(inputs[g.Name], func(name string) bool { return changed[name] })
			r.unwritten = !oldUses.changes(r.from)
			if r.initial == nil && prints.of(before[r.from]) != prints.of(r.node) {
				c.globals.skipped = append(c.globals.skipped, after[g.Name])
			}
		} else if i := slices.IndexFunc(gone, oldUses.changes); i >= 0 && newUses.changes(g.Name) {
			r.doubt = "it may stand for the old variable " + gone[i]
		}
		changed[g.Name] = r.changed
		c.globals.variables = append(c.globals.variables, r)
	}
}

func (c *comparison) compareObjects() {
	before, after := c.old.declared(bytecode.GlobalObject), c.new.declared(bytecode.GlobalObject)
	c.globals.gone = append(c.globals.gone, missingFrom(after, before)...)
	for _, g := range c.new.stored.Globals {
		if _, was := before[g.Name]; !was || after[g.Name] != g {
			continue
		}
		old, new := c.old.functions[before[g.Name].Func], c.new.functions[g.Func]
		oldFields, oldMethods := members(old)
		_, methods := members(new)
		c.globals.goneMethods[g.Name] = missingFrom(methods, oldMethods)
		for _, s := range new.Body {
			field, ok := s.(*syntax.VarDecl)
			if !ok || oldFields[field.Name] == nil {
				continue
			}
			prints := c.fingerprinter(nil, nil)
			q := question{name: field.Name, owner: g.Name, node: field, initialiser: new.initialiser(field, false), needed: true}
			q.compareWith(old.initialiser(oldFields[field.Name], false), prints)
			if q.initial == nil && prints.of(field) != prints.of(oldFields[field.Name]) {
				c.globals.skipped = append(c.globals.skipped, field)
			}
			c.globals.fields = append(c.globals.fields, q)
		}
	}
}

func members(object *function) (fields map[string]*syntax.VarDecl, methods map[string]bool) {
	fields, methods = map[string]*syntax.VarDecl{}, map[string]bool{}
	for _, s := range object.Body {
		switch s := s.(type) {
		case *syntax.VarDecl:
			fields[s.Name] = s
		case *syntax.FuncDecl:
			methods[s.Func.Name] = true
		}
	}
	return fields, methods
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

// examineGlobals checks each global that the process has against its old initialiser.
func (m *mover) examineGlobals(changes *globalChanges) map[string]renewal {
	renewals := map[string]renewal{}
	for i := range changes.variables {
		g := &changes.variables[i]
		if cell := m.edit.Global(g.from); cell != nil {
			renewals[g.Name] = m.examine(&g.question, cell.V)
		}
	}
	return renewals
}

// dropGone removes what holds code that the new version has no match for, and no name either.
func (m *mover) dropGone(changes *globalChanges) {
	for object, methods := range changes.goneMethods {
		if cell := m.edit.Global(object); cell != nil && cell.V.Table() != nil {
			for _, name := range methods {
				if cell.V.Table().Field(name).Func() != nil && !slices.Contains(m.choices.FinishOld, name) {
					cell.V.Table().Delete(value.Text(name))
				}
			}
		}
	}
	for _, name := range changes.gone {
		cell := m.edit.Global(name)
		if cell != nil && len(m.choices.FinishOld) == 0 && (cell.V.Func() != nil || cell.V.Table().Name() == name) {
			cell.V = value.Missing()
		}
	}
}

func (m *mover) renewFields(changes *globalChanges) error {
	for i := range changes.fields {
		q := &changes.fields[i]
		cell := m.edit.Global(q.owner)
		if cell == nil {
			continue // it is made from the new code when it is first needed
		}
		if current, has := cell.V.Table().Get(value.Text(q.name)); has {
			v, err := m.renew(m.examine(q, current), current)
			if err != nil {
				return err
			}
			cell.V.Table().SetField(q.name, v)
		}
	}
	return nil
}

// settleGlobals gives each global its value, in the order of the declarations.
func (m *mover) settleGlobals(changes *globalChanges, renewals map[string]renewal) error {
	top := m.topLevelCall()
	for i := range changes.variables {
		g := &changes.variables[i]
		r, has := renewals[g.Name]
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
	if top == nil {
		for _, s := range changes.skipped {
			if declaration, ok := s.(*syntax.VarDecl); !ok || !m.choices.settle(declaration.Name) {
				m.report.skip(s)
			}
		}
	}
	return nil
}

func (m *mover) renewGlobal(g *globalRoute, r renewal) error {
	if g.initial == nil && g.isIn(m.choices.Reset) {
		m.renewed = append(m.renewed, g.Name)
		m.report.Renewed = appendNew(m.report.Renewed, g.Name)
		return m.upgrade.Initialise(m.ctx, g.Global)
	}
	v, err := m.renew(r, m.edit.Global(g.from).V)
	m.edit.SetGlobal(g.Name, v)
	return err
}

func (m *mover) declareGlobal(g *globalRoute) error {
	q := g.question
	if _, given := m.choices.Values[g.Name]; g.initial == nil && !given {
		return m.upgrade.Initialise(m.ctx, g.Global)
	}
	if m.edit.Global(g.Name) != nil && m.edit.Global(g.Name).V.Func() == nil && !m.choices.settle(g.Name) {
		return nil // a request has made it, or an earlier version had it
	}
	for _, call := range m.calls {
		if statement := call.route.setBehind[g.Name]; statement != nil {
			q.doubt = where(statement) + " would have set it by now"
		}
		if slices.Contains(call.route.dropped, g.Name) {
			q.doubt = "it may stand for the old local variable of that name"
		}
	}
	v, err := m.first(&q)
	m.edit.SetGlobal(g.Name, v)
	return err
}
