package store

import (
	"context"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	schema "github.com/bose-workflow/bose/sql"
)

// migrations gives a dialect's migrations in order; the first makes schema version 1.
func migrations(d *dialect) []string {
	names, _ := fs.Glob(schema.Migrations, d.name+"/*.sql") // the pattern is well formed
	scripts := make([]string, len(names))
	for i, name := range names {
		text, _ := schema.Migrations.ReadFile(name) // embedded, and just listed
		scripts[i] = string(text)
	}
	return scripts
}

// prepare checks the schema's version, and migrates it if it is behind.
func (s *Store) prepare(ctx context.Context, create bool) error {
	steps := migrations(s.dialect)
	var version int
	err := s.read(ctx, func(q *query) {
		version = q.readMeta()
		if s.dialect.remote && q.first("SELECT @@max_allowed_packet").scan(&s.maxValue) {
			s.maxValue = max(s.maxValue-packetRoom, s.maxValue/2)
		}
	})
	switch {
	case errorNumber(err) == errUnknownDatabase:
		return fmt.Errorf("%w\n  make it:  bose init", err)
	case err != nil:
		return fmt.Errorf("%w\n  check --db, BOSE_DB, or [db] in %s", err, s.cfg.File())
	case version == len(steps):
		return nil
	case version > len(steps):
		return fmt.Errorf("the store %s has schema version %d, and this program knows only up to %d: use a newer bose", s.cfg.DB, version, len(steps))
	case version == 0 && !create:
		return fmt.Errorf("the store %s has no BOSE tables\n  make them:  bose init", s.cfg.DB)
	}
	if err := s.migrate(ctx, steps); err != nil {
		return err
	}
	return s.read(ctx, func(q *query) { q.readMeta() })
}

// readMeta notes the store's id, and gives its schema version: 0 when it has no tables.
func (q *query) readMeta() (version int) {
	if !q.store.dialect.remote && !q.first("SELECT 1 FROM sqlite_schema WHERE name = 'bose_meta'").scan(new(int)) {
		return 0
	}
	for r := range q.rows("SELECT name, value FROM bose_meta") {
		var name, value string
		r.scan(&name, &value)
		switch name {
		case "schema":
			version, _ = strconv.Atoi(value) // anything else counts as no schema
		case "store_id":
			q.store.id = value
		}
	}
	if errorNumber(q.err) == errNoSuchTable {
		q.err = nil
	}
	return version
}

func (s *Store) migrate(ctx context.Context, steps []string) error {
	apply := func(q *query) {
		for version := q.readMeta(); version < len(steps); version++ {
			for statement := range strings.SplitSeq(strings.TrimSuffix(steps[version], ";\n"), ";\n") {
				q.exec(statement)
			}
			q.exec("INSERT INTO bose_meta (name, value) VALUES ('schema', ?)"+q.orUpdate("name", "value"), strconv.Itoa(version+1))
		}
	}
	if s.dialect.remote { // MySQL commits each change of the schema by itself
		return s.read(ctx, apply)
	}
	return s.write(ctx, func(t *tx) { apply(&t.query) })
}
