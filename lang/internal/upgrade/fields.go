package upgrade

import (
	"fmt"
	"slices"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
	"github.com/bose-workflow/bose/lang/internal/syntax"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// compareObjects notes how the fields and methods of the top-level objects have changed.
func (c *comparison) compareObjects() {
	before, after := c.old.declared(bytecode.GlobalObject), c.new.declared(bytecode.GlobalObject)
	c.globals.gone = append(c.globals.gone, missingFrom(after, before)...)
	prints := c.fingerprinter(nil, nil)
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
			if !ok {
				continue
			}
			q := c.question(g.Name, field.Name, field)
			q.initialiser = new.initialiser(field, false)
			if oldFields[field.Name] == nil {
				// The object may still have it from an earlier version.
				q.changed, q.unwritten = q.initial != nil, !field.Static
				if setter := assignmentIn(methods["init"], field.Name); setter != nil {
					q.doubt = where(setter) + " would have set it when they were made"
				}
				c.globals.newFields = append(c.globals.newFields, q)
				continue
			}
			q.compareWith(old.initialiser(oldFields[field.Name], false), prints)
			if q.initial == nil && prints.of(field) != prints.of(oldFields[field.Name]) {
				c.globals.skipped = append(c.globals.skipped, field)
			}
			c.globals.fields = append(c.globals.fields, q)
		}
	}
}

// members gives the last declaration of each variable and function in an object or the top level.
func members(f *function) (variables map[string]*syntax.VarDecl, functions map[string]syntax.Node) {
	variables, functions = map[string]*syntax.VarDecl{}, map[string]syntax.Node{}
	for _, s := range f.Body {
		switch s := s.(type) {
		case *syntax.VarDecl:
			variables[s.Name] = s
		case *syntax.FuncDecl:
			functions[s.Func.Name] = s.Func
		}
	}
	return variables, functions
}

// assignmentIn gives an assignment of a method to a field, as NAME or this.NAME, or nil.
func assignmentIn(method syntax.Node, name string) (found syntax.Node) {
	syntax.Walk(method, func(n syntax.Node) bool {
		if assign, ok := n.(*syntax.Assign); ok {
			member, _ := assign.Target.(*syntax.Member)
			if member != nil && member.Name == name || slices.Contains(roots(assign.Target), name) {
				found = n
			}
		}
		return found == nil
	})
	return found
}

// renewFields gives fields their values in the objects that declare them, from which instances inherit.
func (m *globalMover) renewFields(fields []question) error {
	for i := range fields {
		q := &fields[i]
		cell := m.edit.Global(q.owner)
		if cell == nil {
			continue // it is made from the new code when it is first needed
		}
		class := cell.V.Table()
		current, has := class.Get(value.Text(q.name))
		if !has {
			continue
		}
		if q.doubt != "" && !m.choices.settle(q) && m.hasInstanceWithout(class, q.name) {
			return fmt.Errorf("%s: the process holds instances of %s that lack the new field %s, and %s; give them one value with --value %[5]s=JSON, or its first with --reset %[5]s",
				where(q.node), q.owner, q.name, q.doubt, q.fullName())
		}
		v, err := m.renew(m.examine(q, current), current)
		if err != nil {
			return err
		}
		class.SetField(q.name, v)
	}
	return nil
}

func (m *globalMover) hasInstanceWithout(class *value.Table, field string) bool {
	held, _ := m.edit.Survey()
	return slices.ContainsFunc(held, func(v value.Value) bool {
		instance := v.Table()
		if instance == nil || instance.Name() != "" {
			return false
		}
		_, owner := instance.Lookup(value.Text(field))
		return owner == class
	})
}

// warnOfLocalObject tells that an object which a function has declared keeps the members that it was made with.
func (m *mover) warnOfLocalObject(c *comparison, old, new *function) {
	if !isObject(old) || !isObject(new) || m.to.declared(bytecode.GlobalObject)[new.Code.Name].Func == new.Code.Index {
		return
	}
	if locked(c, func() bool { return c.deedPrints.whole(old.Node) != c.deedPrints.whole(new.Node) }) {
		m.report.warn("%s: %s is not of the top level and has been made, so its methods move but it gets no new members or values", where(new.Node), new.describe())
	}
}
