package store

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/store/scriptsql"
	schema "github.com/bose-workflow/bose/sql"
)

// A schemaState is how far a store's schema has come.
type schemaState struct {
	version int // 0 when it has no tables
	// begun is the newest migration that MySQL has started on, of whose statements done have run.
	begun, done int
}

// prepare checks the schema's version, and migrates it if it is behind.
func (s *Store) prepare(ctx context.Context, migrations []schema.Migration, create bool) error {
	var state schemaState
	err := s.read(ctx, func(q *query) {
		if create {
			q.checkServer()
		}
		state = q.readMeta()
		if s.dialect.remote && q.first("SELECT @@max_allowed_packet").scan(&s.maxValue) {
			s.maxValue = max(s.maxValue-packetRoom, s.maxValue/2)
		}
	})
	switch {
	case errorNumber(err) == errUnknownDatabase:
		return fmt.Errorf("%w\n  make it:  bose init", err)
	case errors.As(err, new(*Refusal)):
		return err
	case err != nil:
		return fmt.Errorf("%w\n  check --db, BOSE_DB, or [db] in %s", err, s.cfg.File())
	case max(state.version, state.begun) > len(migrations):
		return fmt.Errorf("the store %s has schema version %d, and this program knows only up to %d: use a newer bose",
			s.cfg.DB, max(state.version, state.begun), len(migrations))
	case state.version == len(migrations):
		return nil
	case state.version == 0 && !create:
		return fmt.Errorf("the store %s has no BOSE tables\n  make them:  bose init", s.cfg.DB)
	}
	if err := s.migrate(ctx, migrations); err != nil {
		return fmt.Errorf("cannot bring the schema from version %d to %d: %w\n  once that is mended:  bose init", state.version, len(migrations), err)
	}
	return s.prepare(ctx, migrations, false)
}

// readMeta notes the store's id, and gives the state of its schema.
func (q *query) readMeta() (state schemaState) {
	// An earlier statement's missing table must not be taken for this one's.
	if q.err != nil || !q.store.dialect.remote && !q.first("SELECT 1 FROM sqlite_schema WHERE name = 'bose_meta'").scan(new(int)) {
		return state
	}
	for r := range q.rows("SELECT name, value FROM bose_meta") {
		var name, value string
		var err error
		r.scan(&name, &value)
		switch name {
		case "schema":
			state.version, err = strconv.Atoi(value)
		case "migration":
			_, err = fmt.Sscan(value, &state.begun, &state.done)
		case "store_id":
			q.store.id = value
		}
		if err != nil || state.version < 0 {
			q.fail(refuse(Invalid, name, "the store %s has %q as %s in bose_meta, which this program cannot read: use a newer bose, or restore a backup", q.store.cfg.DB, value, name))
		}
	}
	if errorNumber(q.err) == errNoSuchTable {
		q.err = nil
	}
	return state
}

var (
	createdTable  = regexp.MustCompile(`(?m)^CREATE TABLE (?:IF NOT EXISTS )?(\w+) \($`)
	createdColumn = regexp.MustCompile(`(?m)^  (\w+) +(?:BIGINT|INT|TEXT|BLOB|LONG|VARCHAR|DATETIME)`)
)

// ownTables lists the tables that the migrations make.
func ownTables(dialect string) (names scriptsql.OwnTables) {
	for _, migration := range schema.Migrations(dialect) {
		for _, statement := range migration {
			table := createdTable.FindStringSubmatch(statement)
			if table != nil {
				names = append(names, table[1])
			}
		}
	}
	return names
}

// checkTables finds a table or a column that is missing, or that the user may not read.
// It is for start-up: later such a fault would be taken for an outage, and waited for.
func (s *Store) checkTables(ctx context.Context) error {
	return s.read(ctx, func(q *query) {
		q.checkServer()
		for _, migration := range schema.Migrations(s.dialect.name) {
			for _, statement := range migration {
				if table := createdTable.FindStringSubmatch(statement); table != nil && q.err == nil {
					q.checkTable(table[1], createdColumn.FindAllStringSubmatch(statement, -1))
				}
			}
		}
	})
}

func (q *query) checkTable(table string, columns [][]string) {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column[1]
	}
	q.first("SELECT " + strings.Join(names, ", ") + " FROM " + table + " LIMIT 0").scan()
	if q.err != nil && classify(q.store.dialect, q.err) == malformed {
		q.err = refuse(Invalid, table, "the store %s has no usable table %s: %v\n  restore a backup, or name an empty database and run:  bose init", q.store.cfg.DB, table, q.err)
	}
}
