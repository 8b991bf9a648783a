package store_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/store/purge"
	"github.com/bose-workflow/bose/internal/store/schedules"
	"github.com/bose-workflow/bose/internal/testkit"
)

// bloat adds n processes that have ended, and n that sleep for a year.
func (r *rig) bloat(n int) {
	ids := make([]int, 2*n)
	for i := range ids {
		ids[i] = i
	}
	r.ok(store.Split(r.t.Context(), r.Store, ids, oldID, func(shard *store.Store, some []int) error {
		return shard.Write(r.t.Context(), func(t *store.Tx) { r.bloatShard(t, some) })
	}))
}

func oldID(i int) string { return fmt.Sprint("old", i) }

func (r *rig) bloatShard(t *store.Tx, numbers []int) {
	now := r.tick()
	var rows []any
	for _, i := range numbers {
		rows = append(rows, oldID(i), "old.spl", 1, []string{"done", "sleeping"}[i%2], 1, now, now)
	}
	t.InsertRows("INSERT INTO bose_process (process_id, script, version, status, turn, created_at, updated_at)", 7, rows, "")
	forEach := func(table, columns, values string, args ...any) {
		if r.Sharded() {
			columns, values = columns+", home", values+", process_id"
		}
		t.Exec("INSERT INTO "+table+" ("+columns+") SELECT "+values+" FROM bose_process", args...)
	}
	t.Exec("INSERT INTO bose_event (ACTIVATE_FG, due_at, process_key, process_id, kind, wait_id) SELECT 'R', ?, process_key, process_id, 'timer', 1 FROM bose_process WHERE status = 'sleeping'", r.tick().AddDate(1, 0, 0))
	forEach("bose_log", "process_key, turn, part, entries", "process_key, 1, 0, ?", []byte{1})
	forEach("bose_key", "scope, script, trigger_key, process_key, event_id", "0, script, process_id, process_key, 0")
	forEach("bose_reply", "process_key, event_id", "process_key, 0")
	forEach("bose_part", "process_key, part, records", "process_key, 1, ?", []byte{1})
	forEach("bose_watch", "process_key, wait_id, target_id", "process_key, 3, process_id")
	forEach("bose_fact", "process_key, kind, name, term", "process_key, 'D', '', process_id")
	forEach("bose_child", "process_key, child_id, tied, started_at", "process_key, process_id, 0, created_at")
	t.Exec("INSERT INTO bose_grant (lock_id, slots, process_key, process_id, subprocess_id, taken_at) SELECT process_id, 1, process_key, process_id, 'main', created_at FROM bose_process")
	t.Exec("INSERT INTO bose_command (process_key, wait_id, state, due_at, kind, process_id, subprocess_id, idempotency_key, spec)" +
		" SELECT process_key, 2, 'D', created_at, 'call', process_id, 'main', '', '{}' FROM bose_process")
	t.Exec("INSERT INTO bose_task (task_id, state, process_key, wait_id, process_id, subprocess_id, assignee, created_at, title, form)" +
		" SELECT process_id, 'answered', process_key, 4, process_id, 'main', '', created_at, '', '{}' FROM bose_process")
}

// A recording has each statement that was run, with its last arguments.
type recording struct {
	sync.Mutex
	seen map[string][]any
}

// A recorder is a database driver that lends out the connections of the store's own pool, which have the store's settings.
type recorder struct {
	driver.Conn
	*recording
	pool *sql.DB
	lent *sql.Conn
}

func (c recorder) Driver() driver.Driver { return nil }

func (c recorder) Connect(ctx context.Context) (_ driver.Conn, err error) {
	c.lent, err = c.pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	err = c.lent.Raw(func(raw any) error {
		c.Conn = raw.(driver.Conn)
		return nil
	})
	return c, err
}

// Close leaves the connection to the pool that lent it.
func (c recorder) Close() error { return c.lent.Close() }

func (c recorder) CheckNamedValue(arg *driver.NamedValue) error {
	checker, checks := c.Conn.(driver.NamedValueChecker)
	if !checks {
		return driver.ErrSkip
	}
	return checker.CheckNamedValue(arg)
}

func (c recorder) note(statement string, args []driver.NamedValue) {
	c.Lock()
	defer c.Unlock()
	c.seen[statement] = nil
	for _, arg := range args {
		c.seen[statement] = append(c.seen[statement], arg.Value)
	}
}

func (c recorder) ExecContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Result, error) {
	c.note(statement, args)
	return c.Conn.(driver.ExecerContext).ExecContext(ctx, statement, args)
}

func (c recorder) QueryContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Rows, error) {
	c.note(statement, args)
	return c.Conn.(driver.QueryerContext).QueryContext(ctx, statement, args)
}

// record gives the statements that work runs.
func (r *rig) record(work func()) map[string][]any {
	all := &recording{seen: map[string][]any{}}
	shards, err := r.Shards(r.t.Context())
	r.ok(err)
	for _, shard := range shards {
		join := shard.Pools().Join
		shard.Pools().Join = nil // so that each statement comes by itself
		defer func() { shard.Pools().Join = join }()
		for _, pool := range []**sql.DB{&shard.Pools().Read, &shard.Pools().Write} {
			usual := *pool
			// Only the methods of a connector: the pool would call Close too.
			*pool = sql.OpenDB(struct{ driver.Connector }{recorder{recording: all, pool: usual}})
			defer func() { (*pool).Close(); *pool = usual }()
		}
	}
	work()
	return all.seen
}

var (
	// Only a list of arguments, or a table with a row for each dispatcher or schedule, may be read whole.
	harmlessScan = regexp.MustCompile(`^SCAN (json_each|CONSTANT ROW|\d+ CONSTANT ROWS|\d+-ROW VALUES|bose_dispatcher|bose_schedule|\(subquery)`)
	hasPlan      = regexp.MustCompile(`(?s)^(SELECT|UPDATE|DELETE|INSERT .* SELECT) `)
)

// findsEnded starts the statement by which a purge walks all ended processes, as it must.
const findsEnded = "SELECT p.process_key, p.turn FROM"

// scans gives the steps of a statement's plan that read a whole table, or much of an index.
func (r *rig) scans(statement string, args []any) (found []string) {
	if r.Dialect.Name == config.Postgres {
		return r.postgresScans(statement, args)
	}
	statement = strings.Replace(statement, "/*+ ", "/*+\n", 1) // MySQL's own hint, which must not be rewritten as one of the store's
	explain := "EXPLAIN QUERY PLAN "
	if r.onServer() {
		explain = "EXPLAIN FORMAT=TRADITIONAL "
	}
	r.ok(r.Read(r.t.Context(), func(q *store.Query) {
		for row := range q.Rows(explain+statement, args...) {
			names, values := row.Texts()
			step := map[string]*string{}
			for i, name := range names {
				step[name] = &values[i]
			}
			if detail := step["detail"]; detail != nil {
				if strings.HasPrefix(*detail, "SCAN") && !harmlessScan.MatchString(*detail) {
					found = append(found, *detail)
				}
			} else if len(*step["rows"]) > 2 {
				found = append(found, *step["table"]+": "+*step["type"]+" of "+*step["rows"]+" rows")
			}
		}
		// For a forced index MySQL may give the average key's rows, and not this key's. A query can be asked itself.
		if len(found) > 0 && !r.Dialect.OneWriter && (testkit.ServerKind() == testkit.OracleMySQL || r.Sharded()) && strings.HasPrefix(statement, "SELECT") {
			q.Exec("START TRANSACTION") // which keeps Vitess on one session
			defer q.Exec("ROLLBACK")
			before := rowsRead(q)
			q.Exec(statement, args...)
			if rowsRead(q)-before < 100 {
				found = nil
			}
		}
	}))
	return found
}

var postgresScan = regexp.MustCompile(`Seq Scan on bose_\w+|Scan.* rows=\d{3,}`)

func (r *rig) postgresScans(statement string, args []any) (found []string) {
	r.ok(r.Read(r.t.Context(), func(q *store.Query) {
		for _, step := range store.Column[string](q, "EXPLAIN "+statement, args...) {
			scan := postgresScan.FindString(step)
			if scan != "" && !slices.Contains([]string{"bose_dispatcher", "bose_schedule", "bose_script", "bose_meta", "bose_lock"}, strings.TrimPrefix(scan, "Seq Scan on ")) {
				found = append(found, step)
			}
		}
	}))
	return found
}

// rowsRead gives how many rows the server's session has stepped over so far.
func rowsRead(q *store.Query) (total int) {
	for row := range q.Rows("SHOW SESSION STATUS WHERE Variable_name IN ('Handler_read_next', 'Handler_read_prev', 'Handler_read_rnd_next')") {
		var name string
		var n int
		row.Scan(&name, &n)
		total += n
	}
	return total
}

func TestNoStatementOfAProcessLifeScansABloatedStore(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.bloat(1000)
		if r.onServer() {
			analyze := map[string]string{config.MySQL: "ANALYZE TABLE ", config.Postgres: "ANALYZE "}[r.Config.DB.Driver]
			r.ok(r.Read(t.Context(), func(q *store.Query) {
				for _, table := range append([]string{"bose_process", "bose_event", "bose_grant"}, purge.Tables...) {
					q.Exec(analyze + table)
				}
			}))
		}
		if len(r.scans("SELECT 1 FROM bose_process WHERE owner = 7", nil)) == 0 {
			t.Fatal("a scan is not seen as one")
		}
		statements := r.record(r.wholeLife)
		checked := 0
		for statement, args := range statements {
			if !hasPlan.MatchString(statement) || strings.HasPrefix(statement, findsEnded) {
				continue
			}
			checked++
			if scans := r.scans(statement, args); len(scans) > 0 {
				t.Errorf("%s\nreads %q", statement, scans)
			}
		}
		if checked < 30 {
			t.Errorf("only %d statements were checked", checked)
		}
	})
}

// wholeLife does all that a dispatcher does in a day's work, polls included.
func (r *rig) wholeLife() {
	ctx := r.t.Context()
	start := starting("p", "door")
	start.Key = "once"
	r.send(start)
	r.turn("p", model.Outcome{})
	r.sql("INSERT INTO bose_event (kind, process_id, script, lock_id) VALUES ('start', 'next', 'order.spl', 'door')")
	r.due()
	r.poke("p", model.Outcome{
		Queued:   []model.Trigger{{Kind: model.KindTimer, Wait: 1, Due: r.tick().Add(time.Hour)}},
		Commands: []model.Command{{Kind: model.Callback, Wait: 2, Subprocess: "main", Key: "k"}},
		Tasks:    []model.Task{{ID: "t", Wait: 3, Subprocess: "main", Title: "Approve"}},
		Watches:  []model.Watch{{Wait: 4, Process: "next"}},
	})
	home := r.At("p")
	due, err := outbox.Due(ctx, home, 0, true, 10, nil)
	r.ok(err)
	launches, err := outbox.Take(ctx, home, due)
	r.ok(err)
	_, err = outbox.Heartbeat(ctx, home, []model.Token{launches[0].Token})
	r.ok(err)
	r.ok(outbox.EndLaunch(ctx, home, launches[0].Token, outbox.Ending{Note: "exit 0"}))
	r.poke("p", model.Outcome{Status: model.Done, Unlocks: []model.Unlock{{Lock: "door"}}, Withdrawn: []model.Withdraw{
		{Wait: 1, Has: model.HasTrigger}, {Wait: 2, Has: model.HasCommand}, {Wait: 3, Has: model.HasTask}, {Wait: 4, Has: model.HasWatch},
	}})
	r.turn("next", model.Outcome{Status: model.Cancelled})
	_, _, err = schedules.Due(ctx, r.Store, false)
	r.ok(err)
	_, err = r.session.Idle(ctx)
	r.ok(err)
	r.ok(r.session.Lease.Renew(ctx, r.Store))
	removed, err := purge.Run(ctx, r.Store, purge.Filter{Before: r.tick(), Script: "order.spl"}, func(int) {})
	r.ok(err)
	equal(r.t, "the processes purged", removed, 2)
}
