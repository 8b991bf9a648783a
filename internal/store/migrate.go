package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/store/dialect"
	schema "github.com/bose-workflow/bose/sql"
)

// A migrator is the connection on which migrations run.
type migrator struct{ *Query }

// migrate runs the migrations that the store lacks. It may be interrupted anywhere,
// and run by several programs at once.
func (s opener) migrate(ctx context.Context, migrations []schema.Migration) error {
	if s.Dialect.OneWriter {
		return s.Write(ctx, func(t *Tx) { migrator{t.Query}.migrateAll(migrations) })
	}
	return unlimited(ctx, s.Store, func(q *Query) {
		q.Fail(s.Dialect.LockSchema(ctx, q.Conn, s.Config.DB))
		if !s.Dialect.StepwiseSchema {
			migrator{q}.migrateAll(migrations)
			q.Exec("COMMIT")
			return
		}
		for state := readMeta(q); q.Err == nil && state.version < len(migrations); state = readMeta(q) {
			migrator{q}.migrateOneStep(state, migrations[state.version])
		}
	})
}

// unlimited runs work on a connection that has no time limit. Closing it gives up the lock, and undoes what is unfinished.
func unlimited(ctx context.Context, s *Store, work func(*Query)) error {
	if s.routes() {
		return s.route(ctx, func(shard *Store) error { return unlimited(ctx, shard, work) })
	}
	pool, err := s.pools.Unlimited()
	if err != nil {
		return err
	}
	defer pool.Close()
	pool.SetMaxIdleConns(0)
	return s.use(ctx, pool, work)
}

// changeSchema makes one change on every shard, unless it is there already. A migration's other
// statements run on the main shard alone: a store on Vitess begins empty, at version 2.
func (q migrator) changeSchema(statement string) {
	change := func(q *Query) {
		q.Exec(statement)
		if q.Store.Dialect.Cause(q.Err) == dialect.AlreadyDone {
			q.Err = nil
		}
	}
	if !q.Store.Sharded() {
		change(q.Query)
		return
	}
	if q.Err == nil {
		q.Fail(q.Store.Whole().Each(q.ctx, func(shard *Store) error { return unlimited(q.ctx, shard, change) }))
	}
}

// migrateAll runs the migrations inside a transaction that is open.
func (q migrator) migrateAll(migrations []schema.Migration) {
	for version := readMeta(q.Query).version; version < len(migrations); version++ {
		for _, statement := range migrations[version] {
			q.Exec(statement)
		}
		q.rewriteRows(version + 1)
		q.Exec("INSERT INTO bose_meta (name, value) VALUES ('schema', ?)"+q.OrUpdate("name", "value"), strconv.Itoa(version+1))
	}
}

// migrateOneStep runs one statement and records it, where each change of the schema commits by itself.
func (q migrator) migrateOneStep(state meta, migration schema.Migration) {
	next := state.version + 1
	const advance = "UPDATE bose_meta SET value = ? WHERE name = ? AND value = ?"
	progress := func(version, done int) string { return fmt.Sprint(version, " ", done) }
	switch {
	case next == 1:
		for _, statement := range migration {
			if changesSchema(statement) {
				q.changeSchema(statement)
			} else {
				q.Exec(statement)
			}
		}
		q.Exec("INSERT IGNORE INTO bose_meta (name, value) VALUES ('schema', '1')")
	case state.begun < next: // from here on, older programs refuse the store
		q.Exec("INSERT IGNORE INTO bose_meta (name, value) VALUES ('migration', '0 0')")
		q.Exec(advance, progress(next, 0), "migration", progress(state.begun, state.done))
	case state.done >= len(migration):
		q.Exec("START TRANSACTION")
		if q.Change(advance, strconv.Itoa(next), "schema", strconv.Itoa(state.version)) == 1 {
			q.rewriteRows(next)
		}
		q.Exec("COMMIT")
	case changesSchema(migration[state.done]):
		q.changeSchema(migration[state.done])
		q.Exec(advance, progress(next, state.done+1), "migration", progress(next, state.done))
	default: // after an error, closing the connection undoes it
		q.Exec("START TRANSACTION")
		if q.Change(advance, progress(next, state.done+1), "migration", progress(next, state.done)) == 1 {
			q.Exec(migration[state.done])
		}
		q.Exec("COMMIT")
	}
}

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
