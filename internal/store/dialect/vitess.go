package dialect

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/store/scriptsql"
	schema "github.com/bose-workflow/bose/sql"
)

// Each shard of Vitess is a MySQL database, which a session reaches by the name KEYSPACE:SHARD.
// vtgate passes such a session's statements on as they are. It does not check that their rows belong there.

// Vitess is the dialect of one shard. A MySQL URL turns out to need it when the store is opened.
var Vitess = func() *Dialect {
	d := mysqlDialect
	d.Name, d.Tables, d.Classify, d.Rewrite = "vitess", schema.VitessTables, classifyVitess, rewriteForVitess
	d.MaxValue = func(context.Context, *sql.Conn) (int, error) { return vitessMaxValue, nil }
	d.Unfit = func(context.Context, *sql.Conn) (string, error) { return "", nil } // Vitess sets MySQL up itself
	// The migration's conditional writes decide, as between Galera's nodes.
	d.LockSchema = func(context.Context, *sql.Conn, config.DB) error { return nil }
	return &d
}()

// Unsharded is the dialect of a store that format 1 made in a keyspace without a VSchema, as if that were MySQL.
var Unsharded = func() *Dialect {
	d := mysqlDialect
	d.MaxValue, d.Rewrite = Vitess.MaxValue, rewriteForVitess
	return &d
}()

const (
	// vitessPacket is the max_allowed_packet of Vitess's own MySQL settings. To ask would need a shard that is up.
	vitessPacket = 64 << 20
	// vitessMaxValue leaves room for a value to double when it is escaped.
	vitessMaxValue = 24 << 20
	// errOfVitess is the number of nearly every error that comes from Vitess and not from MySQL.
	errOfVitess = 1105
)

var errIsVitess = errors.New("the server is Vitess")

// MayBeVitess says whether a store that could not be opened as MySQL should be tried as Vitess.
func MayBeVitess(err error) bool {
	return errors.Is(err, errIsVitess) || errorNumber(err) == errOfVitess
}

// rewriteForVitess gives a DELETE its index by an optimizer hint, since vtgate turns MySQL's other form into one that takes none.
func rewriteForVitess(statement string) string {
	rest, deletes := strings.CutPrefix(statement, "DELETE FROM ")
	table, after, _ := strings.Cut(rest, " ")
	if !deletes || !strings.HasPrefix(after, "/*+") {
		return rewriteForMySQL(statement)
	}
	hint, where, _ := strings.Cut(after, " */")
	index := hints{byKey: "PRIMARY"}.rewrite(hint + " */")
	return "DELETE /*+ INDEX(" + table + " " + index + ") */ FROM " + table + rewriteForMySQL(where)
}

func classifyVitess(err error) Fault {
	switch number := errorNumber(err); {
	case number == errOfVitess && strings.Contains(err.Error(), "syntax error"):
		return Malformed
	case number == errOfVitess, number == 3024: // no tablet serves the shard, or it timed out
		return Unavailable
	}
	return classifyMySQL(err)
}

// A Router asks vtgate about the shards of a keyspace. Its questions need no shard to be up.
type Router struct {
	cfg  *config.Config
	pool *sql.DB
}

// NewRouter connects to the keyspace that cfg names.
func NewRouter(cfg *config.Config) (*Router, error) {
	connector, err := vitessConnector(cfg.DB, silence)
	if err != nil {
		return nil, err
	}
	return &Router{cfg: cfg, pool: newPool(cfg, connector, 16)}, nil
}

// Close ends the router's own connections.
func (r *Router) Close() error { return r.pool.Close() }

func vitessConnector(db config.DB, timeout time.Duration) (driver.Connector, error) {
	settings, err := mysqlSettings(db, timeout)
	if err != nil {
		return nil, err
	}
	settings.MaxAllowedPacket = vitessPacket
	return mysql.NewConnector(settings)
}

// Connect opens the connections of one shard. Reads have a pool of their own, so
// that a transaction may read any shard without waiting for other transactions.
func (r *Router) Connect(shard string) (Pools, error) {
	keyspace, db := r.cfg.DB.Database, r.cfg.DB
	db.Database += ":" + shard
	// Vitess insists on a strict sql_mode, so the server's own serves the store and scripts alike.
	setup := []string{fmt.Sprintf("SET transaction_mode = 'single', transaction_isolation = 'READ-COMMITTED', innodb_lock_wait_timeout = %d", LockWait/time.Second)}
	connect := func(u use) (driver.Connector, error) {
		connector, err := vitessConnector(db, u.timeout)
		return setupConnector{connector, setup}, err
	}
	p, err := serverPools(r.cfg, connect)
	if err != nil {
		return p, err
	}
	// Its statements commit one by one and need no settings, for which each session would keep one of the tablet's few connections.
	reads, _ := vitessConnector(db, silence) // the same call has just succeeded
	p.Read = newPool(r.cfg, reads, 16)
	p.Close = func() error { return errors.Join(p.Read.Close(), p.Write.Close(), p.Script.Close()) }
	p.Begin, p.Scripts = "START TRANSACTION", scriptsql.Vitess(namesOf(schema.VitessTables), p.Read, keyspace, shard)
	return p, nil
}

// Shards lists the shards that serve the keyspace.
func (r *Router) Shards(ctx context.Context) (shards []string, err error) {
	rows, err := r.texts(ctx, "SHOW VITESS_SHARDS")
	for _, row := range rows {
		shard, ours := strings.CutPrefix(row[0], r.cfg.DB.Database+"/")
		if ours {
			shards = append(shards, shard)
		}
	}
	if err == nil && len(shards) == 0 {
		err = fmt.Errorf("vtgate knows no shard of the keyspace %q", r.cfg.DB.Database)
	}
	return shards, err
}

// Place gives the key range of the shard where each id lives.
func (r *Router) Place(ctx context.Context, ids []string) ([]string, error) {
	args := make([]any, len(ids))
	for i, id := range ids {
		args[i] = id
	}
	rows, err := r.texts(ctx, "SELECT shard FROM "+schema.Vindex+" WHERE id IN ("+Placeholders(len(ids))+")", args...)
	if err == nil && len(rows) != len(ids) {
		err = fmt.Errorf("the vindex %s placed %d of %d ids", schema.Vindex, len(rows), len(ids))
	}
	ranges := make([]string, len(rows))
	for i, row := range rows {
		ranges[i] = row[0]
	}
	return ranges, err
}

// HasVindex says whether the keyspace has been given BOSE's VSchema at all.
func (r *Router) HasVindex(ctx context.Context) (bool, error) {
	rows, err := r.texts(ctx, "SHOW VSCHEMA VINDEXES")
	for _, row := range rows {
		if row[0] == r.cfg.DB.Database && row[1] == schema.Vindex {
			return true, nil
		}
	}
	return false, err
}

// Misplaced gives a table that the keyspace's VSchema does not place as BOSE does, or "".
func (r *Router) Misplaced(ctx context.Context) (string, error) {
	for _, table := range schema.VitessTables {
		_, want := table.Home()
		rows, err := r.texts(ctx, "SHOW VSCHEMA VINDEXES ON "+table.Name)
		if err != nil && errorNumber(err) == 0 {
			return "", err
		}
		if err != nil || want == "" && len(rows) > 0 || want != "" && (len(rows) == 0 || rows[0][0] != want || rows[0][1] != schema.Vindex) {
			return table.Name, nil
		}
	}
	return "", nil
}

// HoldsUnshardedStore says whether a keyspace that has no VSchema has BOSE's tables.
func (r *Router) HoldsUnshardedStore(ctx context.Context) bool {
	_, err := r.texts(ctx, "SELECT name FROM bose_meta LIMIT 1")
	return err == nil
}

// texts runs a statement that gives few rows.
func (r *Router) texts(ctx context.Context, statement string, args ...any) (all [][]string, err error) {
	rows, err := r.pool.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	for err == nil && rows.Next() {
		row, targets := make([]string, len(columns)), make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		all, err = append(all, row), rows.Scan(targets...)
	}
	return all, errors.Join(err, rows.Err())
}

// TabletLimits says which of a shard's limits are too low for BOSE, or gives "". Under Vitess's
// defaults, a full mailbox or a claim of large snapshots could never be read.
func TabletLimits(ctx context.Context, conn *sql.Conn) (string, error) {
	const digits = "(SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5)"
	probes := []struct{ statement, complaint, advice string }{
		{"WITH d AS " + digits + " SELECT 1 FROM d a, d b, d c, d e, d f, d g", "count exceeded",
			"gives no more than 10,000 rows at once\n  start vttablet with --queryserver-config-max-result-size 10000000"},
		{"SELECT REPEAT('x', 17000000)", "larger than max",
			"takes no message above 16 MiB\n  start vttablet and vtgate with --grpc-max-message-size 134217728"},
	}
	for _, probe := range probes {
		_, err := conn.ExecContext(ctx, probe.statement)
		if err != nil && strings.Contains(err.Error(), probe.complaint) {
			return probe.advice, nil
		}
		if err != nil {
			return "", err
		}
	}
	return "", nil
}
