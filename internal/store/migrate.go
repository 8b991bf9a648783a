package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	schema "github.com/bose-workflow/bose/sql"
)

// migrate runs the migrations that the store lacks. It may be interrupted anywhere,
// and run by several programs at once.
func (s *Store) migrate(ctx context.Context, migrations []schema.Migration) error {
	if s.dialect.remote {
		return s.migrateServer(ctx, migrations)
	}
	return s.write(ctx, func(t *tx) {
		for version := t.readMeta().version; version < len(migrations); version++ {
			for _, statement := range migrations[version] {
				t.exec(statement)
			}
			t.rewriteRows(version + 1)
			t.exec("INSERT INTO bose_meta (name, value) VALUES ('schema', ?)"+t.orUpdate("name", "value"), strconv.Itoa(version+1))
		}
	})
}

// migrateServer goes one statement at a time, since MySQL commits each change of the schema by itself.
func (s *Store) migrateServer(ctx context.Context, migrations []schema.Migration) error {
	// Its own connection has no time limit, and takes the lock with it when it is closed.
	pool, err := openMySQL(s.cfg.DB, 0, sessionSetup(s.cfg))
	if err != nil {
		return err
	}
	defer pool.Close()
	pool.SetMaxIdleConns(0)
	return s.retry(ctx, func() error {
		q, err := s.connection(ctx, pool)
		if err != nil {
			return err
		}
		defer q.release()
		q.lockSchema()
		for state := q.readMeta(); q.err == nil && state.version < len(migrations); state = q.readMeta() {
			q.migrateOneStep(state, migrations[state.version])
		}
		return q.err
	})
}

// lockSchema waits for others on this server, and for a statement that a dead one left running.
// Galera's nodes do not share the lock: between them, the conditional writes below decide.
func (q *query) lockSchema() {
	for got := int64(0); got == 0 && q.err == nil; {
		q.first("SELECT GET_LOCK(?, 5)", fmt.Sprintf("bose.%.19s", strings.ToValidUTF8(q.store.cfg.DB.Database, "?"))).scan(&got)
	}
	if errorNumber(q.err) == errNotSupported {
		q.err = nil
	}
}

func (q *query) migrateOneStep(state schemaState, migration schema.Migration) {
	next := state.version + 1
	const advance = "UPDATE bose_meta SET value = ? WHERE name = ? AND value = ?"
	progress := func(version, done int) string { return fmt.Sprint(version, " ", done) }
	switch {
	case next == 1:
		for _, statement := range migration {
			q.exec(statement)
		}
		q.exec("INSERT IGNORE INTO bose_meta (name, value) VALUES ('schema', '1')")
	case state.begun < next: // from here on, older programs refuse the store
		q.exec("INSERT IGNORE INTO bose_meta (name, value) VALUES ('migration', '0 0')")
		q.exec(advance, progress(next, 0), "migration", progress(state.begun, state.done))
	case state.done >= len(migration):
		q.exec("START TRANSACTION")
		if q.exec(advance, strconv.Itoa(next), "schema", strconv.Itoa(state.version)) == 1 {
			q.rewriteRows(next)
		}
		q.exec("COMMIT")
	case changesSchema(migration[state.done]):
		if q.exec(migration[state.done]); slices.Contains(alreadyDone, errorNumber(q.err)) {
			q.err = nil
		}
		q.exec(advance, progress(next, state.done+1), "migration", progress(next, state.done))
	default: // after an error, closing the connection undoes it
		q.exec("START TRANSACTION")
		if q.exec(advance, progress(next, state.done+1), "migration", progress(next, state.done)) == 1 {
			q.exec(migration[state.done])
		}
		q.exec("COMMIT")
	}
}

// alreadyDone are the server's errors for a table, a column or an index that exists, or is gone.
var alreadyDone = []uint16{1050, 1051, 1060, 1061, 1091}

// withoutComments passes the lines of comment above one of our statements.
func withoutComments(statement string) string {
	statement = strings.TrimSpace(statement)
	for strings.HasPrefix(statement, "--") {
		_, rest, _ := strings.Cut(statement, "\n")
		statement = strings.TrimSpace(rest)
	}
	return statement
}

func changesSchema(statement string) bool {
	verb, _, _ := strings.Cut(withoutComments(statement), " ")
	return slices.Contains([]string{"CREATE", "ALTER", "DROP"}, verb)
}
