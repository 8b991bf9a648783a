package dialect

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/store/scriptsql"
)

var mysqlDialect = Dialect{
	Name:           config.MySQL,
	Tables:         serverTables,
	Clock:          "UTC_TIMESTAMP(6)",
	Connect:        func(cfg *config.Config, _ bool) (Pools, error) { return connectMySQL(cfg) },
	Create:         createMySQL,
	Unfit:          unfitMySQL,
	MaxValue:       maxValueOfMySQL,
	Classify:       classifyMySQL,
	Cause:          func(err error) Cause { return mysqlCauses[errorNumber(err)] },
	Rewrite:        rewriteForMySQL,
	List:           List.inFull,
	Bytes:          func(text string) any { return []byte(text) }, // MySQL checks text against its character set
	Batch:          batchForServer,
	Rows:           plainRows,
	Update:         updateForMySQL,
	UpdateKeys:     1,
	onConflict:     func(string) string { return " ON DUPLICATE KEY UPDATE " },
	newValue:       func(column string) string { return "VALUES(" + column + ")" },
	Counter:        mysqlCounter,
	ListTables:     "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() ORDER BY 1",
	LockSchema:     lockMySQLSchema,
	StepwiseSchema: true,
}

func rewriteForMySQL(statement string) string {
	rest, deletes := strings.CutPrefix(statement, "DELETE FROM ")
	table, after, _ := strings.Cut(rest, " ")
	if deletes && strings.HasPrefix(after, "/*+") { // only this form of DELETE takes an index
		statement = "DELETE " + table + " FROM " + rest
	}
	return hints{beforeIndex: "FORCE INDEX (", afterIndex: ")", byKey: "FORCE INDEX (PRIMARY)"}.rewrite(statement)
}

// The server's error numbers.
const (
	errDatabaseExists  = 1007
	errUnknownDatabase = 1049
	errDuplicateKey    = 1062
	errUnknownVariable = 1193
	errNotSupported    = 1235
)

var mysqlCauses = map[uint16]Cause{
	errUnknownDatabase: NoDatabase, 1146: NoTable,
	1050: AlreadyDone, 1051: AlreadyDone, 1060: AlreadyDone, 1061: AlreadyDone, 1091: AlreadyDone,
}

// storeSettings are those of the store's sessions that a script's statements run without.
var storeSettings = fmt.Sprintf("sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', innodb_lock_wait_timeout = %d", LockWait/time.Second)

func sessionSetup(cfg *config.Config) []string {
	return []string{
		"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
		fmt.Sprintf("SET autocommit = 1, wait_timeout = %d, %s", idleLimit(cfg)/time.Second, storeSettings),
		"SET wsrep_sync_wait = 7", // a Galera node shows all that any node has committed
	}
}

func connectMySQL(cfg *config.Config) (Pools, error) {
	galera := new(atomic.Bool)
	p, err := serverPools(cfg, func(u use) (driver.Connector, error) {
		connector, err := mysqlConnector(cfg.DB, u)
		if u.own {
			connector = galeraSpotter{connector, galera}
		}
		return setupConnector{connector, sessionSetup(cfg)}, err
	})
	p.Begin, p.Scripts = "START TRANSACTION", scriptsql.MySQL(namesOf(serverTables), p.Read, storeSettings)
	p.Join, p.galera = joinForMySQL, galera
	return p, err
}

func joinForMySQL(statements []Statement) (call Statement) {
	texts := make([]string, len(statements))
	for i, s := range statements {
		texts[i], call.Args = s.Text, append(call.Args, s.Args...)
	}
	call.Text = strings.Join(texts, "; ")
	return call
}

// A setupConnector runs statements on each new connection.
type setupConnector struct {
	driver.Connector
	setup []string
}

func (c setupConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	for _, statement := range c.setup {
		_, err := conn.(driver.ExecerContext).ExecContext(ctx, statement, nil)
		if err != nil && errorNumber(err) != errUnknownVariable {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}

func mysqlConnector(db config.DB, u use) (driver.Connector, error) {
	settings, err := mysqlSettings(db, u.timeout)
	if err != nil {
		return nil, err
	}
	settings.MultiStatements = u.own
	return mysql.NewConnector(settings)
}

func mysqlSettings(db config.DB, timeout time.Duration) (*mysql.Config, error) {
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
	return settings, nil
}

func createMySQL(ctx context.Context, db config.DB) error {
	err := runOnce(ctx, mysqlConnector, db, "DO 1")
	if errorNumber(err) != errUnknownDatabase {
		return nil // any other fault is reported by the Open that follows
	}
	name := db.Database
	db.Database = ""
	err = runOnce(ctx, mysqlConnector, db, "CREATE DATABASE `"+strings.ReplaceAll(name, "`", "``")+"` CHARACTER SET utf8mb4")
	if err != nil && errorNumber(err) != errDatabaseExists {
		return fmt.Errorf("cannot make the database %q: %w\n  ask its administrator for:  mysqladmin create %s", name, err, name)
	}
	return nil
}

func unfitMySQL(ctx context.Context, conn *sql.Conn) (string, error) {
	var unfit bool
	err := conn.QueryRowContext(ctx, "SELECT @@log_bin AND @@binlog_format = 'STATEMENT'").Scan(&unfit)
	if !unfit {
		return "", err
	}
	return "has binlog_format = STATEMENT, under which it refuses writes at READ COMMITTED, as BOSE's are" +
		"\n  set binlog_format = ROW or MIXED in the server's settings", nil
}

func maxValueOfMySQL(ctx context.Context, conn *sql.Conn) (packet int, err error) {
	const restOfRow = 128 << 10
	var version string
	err = conn.QueryRowContext(ctx, "SELECT @@max_allowed_packet, @@version").Scan(&packet, &version)
	if strings.Contains(version, "Vitess") {
		err = errIsVitess
	}
	return max(packet-restOfRow, packet/2), err
}

// lockMySQLSchema waits for others on this server, and for a statement that a dead program left running.
// Galera's nodes do not share the lock: between them, the migration's conditional writes decide.
func lockMySQLSchema(ctx context.Context, conn *sql.Conn, db config.DB) (err error) {
	name := fmt.Sprintf("bose.%.19s", strings.ToValidUTF8(db.Database, "?"))
	for got := (sql.NullInt64{}); got.Int64 == 0 && err == nil; {
		err = conn.QueryRowContext(ctx, "SELECT GET_LOCK(?, 5)", name).Scan(&got)
	}
	if errorNumber(err) == errNotSupported {
		return nil
	}
	return err
}

// errorNumber is the server's number for err, or 0 if it did not come from the server.
func errorNumber(err error) uint16 {
	var e *mysql.MySQLError
	if errors.As(err, &e) {
		return e.Number
	}
	return 0
}

func classifyMySQL(err error) Fault {
	if errors.Is(err, mysql.ErrPktTooLarge) {
		return Rejected
	}
	switch errorNumber(err) {
	case 1020, 1205, 1213: // record changed, lock wait timeout, deadlock or Galera conflict
		return Contended
	case errDuplicateKey: // another writer got there between our look and our insert
		return Raced
	case 1105, 1118, 1153, 1162, 1264, 1292, 1301, 1366, 1406: // a value too large or unfit for its column
		return Rejected
	case 0, // the connection
		3, 4, 1021, 1026, 1030, 1114, 1598, // a full or failing disk
		1036, 1223, 1290, 1792, 1836, // read-only
		1037, 1038, 1040, 1041, 1135, 1203, 1226, // out of memory or connections
		1044, 1045, errUnknownDatabase, 1129, 1130, // not let in
		1047, 1053, 1152, 1158, 1159, 1160, 1161, 1180, 1184, 1317, 1927, 4031: // not ready, stopping or cut off
		return Unavailable
	}
	return Malformed
}
