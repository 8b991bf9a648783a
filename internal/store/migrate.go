package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/schedule"
	"github.com/bose-workflow/bose/internal/store/dialect"
	schema "github.com/bose-workflow/bose/sql"
)

// migrate runs the migrations that the store lacks. It may be interrupted anywhere,
// and run by several programs at once.
func (s *Store) migrate(ctx context.Context, migrations []schema.Migration) error {
	if s.Dialect.OneWriter {
		return s.Write(ctx, func(t *Tx) { t.migrateAll(migrations) })
	}
	return s.unlimited(ctx, func(q *Query) {
		q.Fail(s.Dialect.LockSchema(ctx, q.Conn, s.Config.DB))
		if !s.Dialect.StepwiseSchema {
			q.migrateAll(migrations)
			q.Exec("COMMIT")
			return
		}
		for state := q.readMeta(); q.Err == nil && state.version < len(migrations); state = q.readMeta() {
			q.migrateOneStep(state, migrations[state.version])
		}
	})
}

// unlimited runs work on a connection that has no time limit. Closing it gives up the lock, and undoes what is unfinished.
func (s *Store) unlimited(ctx context.Context, work func(*Query)) error {
	if s.routes() {
		return s.route(ctx, func(shard *Store) error { return shard.unlimited(ctx, work) })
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
func (q *Query) changeSchema(statement string) {
	change := func(q *Query) {
		q.Exec(statement)
		if q.Store.Dialect.Cause(q.Err) == dialect.AlreadyDone {
			q.Err = nil
		}
	}
	if !q.Store.Sharded() {
		change(q)
		return
	}
	if q.Err == nil {
		q.Fail(q.Store.Whole().Each(q.ctx, func(shard *Store) error { return shard.unlimited(q.ctx, change) }))
	}
}

// migrateAll runs the migrations inside a transaction that is open.
func (q *Query) migrateAll(migrations []schema.Migration) {
	for version := q.readMeta().version; version < len(migrations); version++ {
		for _, statement := range migrations[version] {
			q.Exec(statement)
		}
		q.rewriteRows(version + 1)
		q.Exec("INSERT INTO bose_meta (name, value) VALUES ('schema', ?)"+q.OrUpdate("name", "value"), strconv.Itoa(version+1))
	}
}

// migrateOneStep runs one statement and records it, where each change of the schema commits by itself.
func (q *Query) migrateOneStep(state meta, migration schema.Migration) {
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

// rewriteRows makes the changes of a migration that SQL cannot express. It runs after
// the migration's statements, in the transaction that records the new version.
func (q *Query) rewriteRows(version int) {
	if version == 2 {
		q.rewriteCronLines()
		q.groupIncidents()
		q.tieRunsToSchedules()
	}
}

// rewriteCronLines keeps the times of the schedules whose lines format 2 reads differently.
func (q *Query) rewriteCronLines() {
	rewritten := map[int64]string{}
	for r := range q.Rows("SELECT schedule_key, rule FROM bose_schedule") {
		var key int64
		var rule string
		r.Scan(&key, &rule)
		same := schedule.FromFormat1(rule)
		if same != rule {
			rewritten[key] = same
		}
	}
	for key, rule := range rewritten {
		q.Exec("UPDATE bose_schedule SET rule = ?, revision = revision + 1 WHERE schedule_key = ?", rule, key)
	}
}
