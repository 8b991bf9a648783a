package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/mattn/go-sqlite3"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/testdb"
)

// bloat adds n processes that have ended, and n that sleep for a year.
func (r *rig) bloat(n int) {
	now := timeArg(r.tick())
	r.ok(r.write(r.t.Context(), func(t *tx) {
		var rows []any
		for i := range 2 * n {
			rows = append(rows, fmt.Sprint("old", i), "order.spl", 1, []string{"done", "sleeping"}[i%2], 1, now, now)
		}
		t.insertRows("INSERT INTO bose_process (process_id, script, version, status, turn, created_at, updated_at)", 7, rows, "")
		t.exec("INSERT INTO bose_event (ACTIVATE_FG, due_at, process_key, kind, wait_id) SELECT 'R', ?, process_key, 'timer', 1 FROM bose_process WHERE status = 'sleeping'", r.tick().AddDate(1, 0, 0))
		t.exec("INSERT INTO bose_log (process_key, turn, part, entries) SELECT process_key, 1, 0, x'01' FROM bose_process")
		t.exec("INSERT INTO bose_key (scope, script, trigger_key, process_key, event_id) SELECT 0, script, process_id, process_key, 0 FROM bose_process")
		t.exec("INSERT INTO bose_reply (process_key, event_id) SELECT process_key, 0 FROM bose_process")
		t.exec("INSERT INTO bose_watch (process_key, wait_id, target_key) SELECT process_key, 3, process_key FROM bose_process")
		t.exec("INSERT INTO bose_grant (lock_id, slots, process_key, process_id, subprocess_id, taken_at) SELECT process_id, 1, process_key, process_id, 'main', created_at FROM bose_process")
		t.exec("INSERT INTO bose_command (process_key, wait_id, state, due_at, kind, process_id, subprocess_id, idempotency_key, spec)" +
			" SELECT process_key, 2, 'D', created_at, 'call', process_id, 'main', '', '{}' FROM bose_process")
		t.exec("INSERT INTO bose_task (task_id, state, process_key, wait_id, process_id, subprocess_id, assignee, created_at, title, form)" +
			" SELECT process_id, 'answered', process_key, 4, process_id, 'main', '', created_at, '', '{}' FROM bose_process")
	}))
}

// A recorder is a database driver that notes each statement, with its last arguments.
type recorder struct {
	driver.Conn
	open func(context.Context) (driver.Conn, error)
	seen map[string][]any
}

func (c recorder) Driver() driver.Driver { return nil }

func (c recorder) Connect(ctx context.Context) (_ driver.Conn, err error) {
	c.Conn, err = c.open(ctx)
	return c, err
}

func (c recorder) note(statement string, args []driver.NamedValue) {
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
	c := recorder{seen: map[string][]any{}, open: func(context.Context) (driver.Conn, error) { return new(sqlite3.SQLiteDriver).Open(r.cfg.DB.Path) }}
	if r.dialect.remote {
		settings, err := r.cfg.DB.MySQL()
		r.ok(err)
		settings.InterpolateParams, settings.ClientFoundRows = true, true
		connector, err := mysql.NewConnector(settings)
		r.ok(err)
		c.open = (&sessionConnector{Connector: connector, setup: sessionSetup(r.cfg)}).Connect
	}
	// Only the methods of a connector: the pool would call Close too.
	pool, usual := sql.OpenDB(struct{ driver.Connector }{c}), r.pools
	pool.SetMaxOpenConns(1)
	r.pools.read, r.pools.write = pool, pool
	defer func() { r.pools = usual; pool.Close() }()
	work()
	return c.seen
}

var (
	// Only a list of arguments, or a table with a row for each dispatcher or schedule, may be read whole.
	harmlessScan = regexp.MustCompile(`^SCAN (json_each|CONSTANT ROW|\d+ CONSTANT ROWS|\d+-ROW VALUES|bose_dispatcher|bose_schedule|\(subquery)`)
	hasPlan      = regexp.MustCompile(`(?s)^(SELECT|UPDATE|DELETE|INSERT .* SELECT) `)
)

// scans gives the steps of a statement's plan that read a whole table, or much of an index.
func (r *rig) scans(statement string, args []any) (found []string) {
	explain := "EXPLAIN QUERY PLAN "
	if r.dialect.remote {
		explain = "EXPLAIN FORMAT=TRADITIONAL "
	}
	r.ok(r.read(r.t.Context(), func(q *query) {
		for row := range q.rows(explain+statement, args...) {
			names, _ := row.rows.Columns()
			targets, step := make([]any, len(names)), map[string]*string{}
			for i, name := range names {
				step[name] = new(string)
				targets[i] = step[name]
			}
			row.scan(targets...)
			if detail := step["detail"]; detail != nil {
				if strings.HasPrefix(*detail, "SCAN") && !harmlessScan.MatchString(*detail) {
					found = append(found, *detail)
				}
			} else if len(*step["rows"]) > 2 {
				found = append(found, *step["table"]+": "+*step["type"]+" of "+*step["rows"]+" rows")
			}
		}
		// For a forced index MySQL may give the average key's rows, and not this key's. A query can be asked itself.
		if len(found) > 0 && r.dialect.remote && testdb.Kind() == testdb.OracleMySQL && strings.HasPrefix(statement, "SELECT") {
			before := rowsRead(q)
			q.exec(statement, args...)
			if rowsRead(q)-before < 100 {
				found = nil
			}
		}
	}))
	return found
}

// rowsRead gives how many rows the server's session has stepped over so far.
func rowsRead(q *query) (total int) {
	for row := range q.rows("SHOW SESSION STATUS WHERE Variable_name IN ('Handler_read_next', 'Handler_read_prev', 'Handler_read_rnd_next')") {
		var name string
		var n int
		row.scan(&name, &n)
		total += n
	}
	return total
}

func TestNoStatementOfAProcessLifeScansABloatedStore(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.bloat(1000)
		if r.dialect.remote {
			r.ok(r.read(t.Context(), func(q *query) {
				q.exec("ANALYZE TABLE bose_process, bose_event, bose_grant, " + strings.Join(purgedTables, ", "))
			}))
		}
		if len(r.scans("SELECT 1 FROM bose_process WHERE owner = 7", nil)) == 0 {
			t.Fatal("a scan is not seen as one")
		}
		statements := r.record(r.wholeLife)
		checked := 0
		for statement, args := range statements {
			if !hasPlan.MatchString(statement) {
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
	first := r.send(start)
	r.turn("p", model.Outcome{})
	r.sql("INSERT INTO bose_event (kind, process_id, script, lock_id) VALUES ('start', 'next', 'order.spl', 'door')")
	r.due()
	r.poke("p", model.Outcome{
		Queued:   []model.Trigger{{Kind: model.KindTimer, Wait: 1, Due: r.tick().Add(time.Hour)}},
		Commands: []model.Command{{Kind: model.Callback, Wait: 2, Subprocess: "main", Key: "k"}},
		Tasks:    []model.Task{{ID: "t", Wait: 3, Subprocess: "main", Title: "Approve"}},
		Watches:  []model.Watch{{Wait: 4, Process: "next"}},
	})
	due, err := r.DueCommands(ctx, 0, true, 10)
	r.ok(err)
	launches, err := r.TakeCommands(ctx, due)
	r.ok(err)
	_, err = r.Heartbeat(ctx, []model.Token{launches[0].Token})
	r.ok(err)
	r.ok(r.EndLaunch(ctx, launches[0].Token, Ending{Note: "exit 0"}))
	r.poke("p", model.Outcome{Status: model.Done, Unlocks: []model.Unlock{{Lock: "door"}}, Withdrawn: []model.Withdraw{
		{Wait: 1, Has: model.HasTrigger}, {Wait: 2, Has: model.HasCommand}, {Wait: 3, Has: model.HasTask}, {Wait: 4, Has: model.HasWatch},
	}})
	r.turn("next", model.Outcome{Status: model.Cancelled})
	_, _, err = r.DueSchedules(ctx, false)
	r.ok(err)
	_, err = r.session.Idle(ctx)
	r.ok(err)
	r.ok(r.session.Renew(ctx))
	r.ok(r.write(ctx, func(t *tx) { t.purge(Purge{Before: r.tick()}, model.Done, []model.ProcessKey{first.Key}) }))
}
