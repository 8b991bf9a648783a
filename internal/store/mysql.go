package store

import (
	"cmp"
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
)

var mysqlDialect = dialect{
	name:      config.MySQL,
	connect:   connectMySQL,
	scripts:   mysqlScripts,
	classify:  classifyMySQL,
	begin:     "START TRANSACTION",
	forUpdate: " FOR UPDATE",
	remote:    true,
}

// The server's error numbers.
const (
	errDatabaseExists  = 1007
	errUnknownDatabase = 1049
	errDuplicateKey    = 1062
	errNoSuchTable     = 1146
	errUnknownVariable = 1193
	errNotSupported    = 1235
)

const (
	// lockWait is how long a statement waits for a row before its transaction starts over.
	lockWait = 3 * time.Second
	// silence is how long a server may leave a statement unanswered before it counts as away.
	silence = time.Minute
	// hostLoyalty is how long a connection is kept where there are several hosts. A
	// program that only reads gets no error from a host that has become a replica.
	hostLoyalty = 5 * time.Second
	// packetRoom is the part of max_allowed_packet that is kept for the rest of a row.
	packetRoom = 128 << 10
)

// idleLimit is how long the server lets a session be silent. With half a lease, the
// row locks of a frozen dispatcher are gone by the time that its claims may be taken.
func idleLimit(cfg *config.Config) time.Duration { return max(time.Second, cfg.Dispatcher.Lease/2) }

// storeSettings are those of the store's sessions that a script's statements run without.
var storeSettings = fmt.Sprintf("sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', innodb_lock_wait_timeout = %d", lockWait/time.Second)

func sessionSetup(cfg *config.Config) []string {
	return []string{
		"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
		fmt.Sprintf("SET autocommit = 1, wait_timeout = %d, %s", idleLimit(cfg)/time.Second, storeSettings),
		"SET wsrep_sync_wait = 7", // a Galera node shows all that any node has committed
	}
}

func mysqlScripts(cfg *config.Config, p pools) scripts {
	return scripts{
		database: scriptsql.MySQL(ownTables(config.MySQL), p.read, storeSettings),
		lanes:    newLanes(serverLanes, serverSidings),
		limit:    cmp.Or(cfg.Limits.Transaction, 10*time.Second),
	}
}

func connectMySQL(cfg *config.Config) (pools, error) {
	own, err := newConnector(cfg.DB, silence, sessionSetup(cfg))
	if err != nil {
		return pools{}, err
	}
	script, err := newConnector(cfg.DB, silence+cfg.Limits.Transaction, sessionSetup(cfg))
	if err != nil {
		return pools{}, err
	}
	p := pools{write: newPool(cfg, own, 16), script: newPool(cfg, script, serverLanes+serverSidings)}
	p.read = p.write
	p.close = func() error { return errors.Join(p.write.Close(), p.script.Close()) }
	if len(cfg.DB.Hosts) > 1 {
		p.reconnect = func() {
			own.retire()
			script.retire()
		}
	}
	return p, nil
}

func newPool(cfg *config.Config, connector driver.Connector, size int) *sql.DB {
	pool := sql.OpenDB(connector)
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	pool.SetConnMaxIdleTime(idleLimit(cfg) / 2)
	if len(cfg.DB.Hosts) > 1 {
		pool.SetConnMaxLifetime(hostLoyalty)
	}
	return pool
}

// openMySQL makes a pool whose statements may take the given time; 0 is for ever.
func openMySQL(db config.DB, timeout time.Duration, setup []string) (*sql.DB, error) {
	connector, err := newConnector(db, timeout, setup)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func newConnector(db config.DB, timeout time.Duration, setup []string) (*sessionConnector, error) {
	settings, err := db.MySQL()
	if err != nil {
		return nil, err
	}
	settings.InterpolateParams = true // one round trip for a statement, not three
	settings.ClientFoundRows = true   // an UPDATE counts the rows that it matched, as on SQLite
	settings.ParseTime = false
	settings.MaxAllowedPacket = 0 // ask the server
	settings.ReadTimeout, settings.WriteTimeout = timeout, timeout
	settings.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(settings)
	if err != nil {
		return nil, err
	}
	return &sessionConnector{Connector: connector, setup: setup}, nil
}

// createDatabase makes the database itself, if the server says that it is missing.
func createDatabase(ctx context.Context, db config.DB) error {
	pool, err := openMySQL(db, silence, nil)
	if err != nil {
		return err
	}
	if err := errors.Join(pool.PingContext(ctx), pool.Close()); errorNumber(err) != errUnknownDatabase {
		return nil // any other fault is reported by the Open that follows
	}
	name := db.Database
	db.Database = ""
	if pool, err = openMySQL(db, silence, nil); err != nil {
		return err
	}
	_, err = pool.ExecContext(ctx, "CREATE DATABASE `"+strings.ReplaceAll(name, "`", "``")+"` CHARACTER SET utf8mb4")
	if err != nil && errorNumber(err) != errDatabaseExists {
		return errors.Join(fmt.Errorf("cannot make the database %q: %w\n  ask its administrator for:  mysqladmin create %s", name, err, name), pool.Close())
	}
	return pool.Close()
}

// checkServer refuses a server on which the store's writes would fail.
func (q *query) checkServer() {
	if !q.store.dialect.remote {
		return
	}
	settings := map[string]string{}
	for r := range q.rows("SHOW VARIABLES WHERE Variable_name IN ('log_bin', 'binlog_format')") {
		var name, value string
		r.scan(&name, &value)
		settings[name] = value
	}
	if settings["log_bin"] == "ON" && settings["binlog_format"] == "STATEMENT" {
		q.fail(refuse(Invalid, "binlog_format", "the server of %s has binlog_format = STATEMENT, under which it refuses writes at READ COMMITTED, as BOSE's are"+
			"\n  set binlog_format = ROW or MIXED in the server's settings", q.store.cfg.DB))
	}
}

// errorNumber is the server's number for err, or 0 if it did not come from the server.
func errorNumber(err error) uint16 {
	var e *mysql.MySQLError
	if errors.As(err, &e) {
		return e.Number
	}
	return 0
}

func classifyMySQL(err error) fault {
	if errors.Is(err, mysql.ErrPktTooLarge) {
		return rejected
	}
	switch errorNumber(err) {
	case 1020, 1205, 1213: // record changed, lock wait timeout, deadlock or Galera conflict
		return contended
	case errDuplicateKey: // another writer got there between our look and our insert
		return raced
	case 1105, 1118, 1153, 1162, 1264, 1292, 1301, 1366, 1406: // a value too large or unfit for its column
		return rejected
	case 0, // the connection
		3, 4, 1021, 1026, 1030, 1114, 1598, // a full or failing disk
		1036, 1223, 1290, 1792, 1836, // read-only
		1037, 1038, 1040, 1041, 1135, 1203, 1226, // out of memory or connections
		1044, 1045, errUnknownDatabase, 1129, 1130, // not let in
		1047, 1053, 1152, 1158, 1159, 1160, 1161, 1180, 1184, 1317, 1927, 4031: // not ready, stopping or cut off
		return unavailable
	}
	return malformed
}
