package scriptsql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// An inspection follows a statement through views, triggers and routines to every
// table that it may change. MySQL has no way to ask that, nor to forbid a write.
type inspection struct {
	*mysqlSession
	seen map[visit]bool
}

// A visit is a table with the events that reach it, or a routine with none.
type visit struct {
	name
	events string
}

func (in inspection) first(v visit) bool {
	seen := in.seen[v]
	in.seen[v] = true
	return !seen
}

// code inspects SQL whose bare names are those of schema.
func (in inspection) code(ctx context.Context, c code, schema string) error {
	for _, w := range c.writes() {
		w.table.schema = cmp.Or(w.table.schema, schema)
		if err := in.write(ctx, w); err != nil {
			return err
		}
	}
	for _, called := range c.calls() {
		called.schema = cmp.Or(called.schema, schema)
		if err := in.routine(ctx, called); err != nil {
			return err
		}
	}
	return nil
}

func (in inspection) write(ctx context.Context, w write) error {
	if in.own.has(w.table.local) {
		return in.own.checkWrite(w)
	}
	if !in.first(visit{w.table, strings.Join(w.events, " ")}) {
		return nil
	}
	parts, err := in.catalog.table(ctx, in.conn, w.table)
	if err != nil {
		return err
	}
	for _, part := range parts {
		switch {
		case part.kind == engineWithoutRollback:
			return fmt.Errorf("the table %s uses the engine %s, which cannot roll back: ALTER TABLE %[1]s ENGINE=InnoDB, or write it with sql()", w.table.local, part.name)
		case part.kind == view:
			err = in.view(ctx, in.syntax().read(part.body), w)
		case slices.Contains(w.events, part.kind):
			part.kind, err = "trigger", in.code(ctx, in.syntax().read(part.body), w.table.schema)
		}
		if err != nil {
			return fmt.Errorf("through the %s %s: %w", part.kind, part.name, err)
		}
	}
	return nil
}

func (in inspection) view(ctx context.Context, definition code, w write) error {
	for _, source := range definition.sources() {
		table := name{cmp.Or(source.schema, w.table.schema), source.local}
		if err := in.write(ctx, write{table: table, events: w.events}); err != nil {
			return err
		}
	}
	return nil
}

func (in inspection) routine(ctx context.Context, called name) error {
	routines, err := in.catalog.routines(ctx, in.conn, called.schema)
	if err != nil {
		return err
	}
	if !in.first(visit{name: called}) {
		return nil
	}
	for _, routine := range routines {
		if !strings.EqualFold(routine.name, called.local) {
			continue
		}
		if err := in.code(ctx, in.syntax().read(routine.body), called.schema); err != nil {
			return fmt.Errorf("through the routine %s: %w", routine.name, err)
		}
	}
	return nil
}
