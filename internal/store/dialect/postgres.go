package dialect

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/lazy"
	"github.com/bose-workflow/bose/internal/sqlconn"
	"github.com/bose-workflow/bose/internal/store/scriptsql"
)

var postgresDialect = Dialect{
	Name:       config.Postgres,
	Tables:     serverTables,
	Clock:      "clock_timestamp()",
	Connect:    func(cfg *config.Config, _ bool) (Pools, error) { return connectPostgres(cfg) },
	Create:     createPostgres,
	Unfit:      unfitPostgres,
	MaxValue:   func(context.Context, *sql.Conn) (int, error) { return postgresMaxValue, nil },
	Classify:   classifyPostgres,
	Cause:      causeInPostgres,
	Rewrite:    remembered(rewriteForPostgres),
	List:       listForPostgres,
	Bytes:      func(text string) any { return text }, // postgresConn escapes what a TEXT cannot hold
	Batch:      batchForServer,
	Rows:       rowsForPostgres,
	Update:     updateForPostgres,
	UpdateKeys: math.MaxInt,
	NextKeys:   postgresNextKeys,
	Returning:  true,
	onConflict: onConflict,
	newValue:   excluded,
	FindTable:  "SELECT 1 FROM pg_tables WHERE tablename = ? AND schemaname = ANY (current_schemas(false))",
	Counter:    postgresCounter,
	ListTables: "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1",
	LockSchema: lockPostgresSchema,
}

// postgresMaxValue keeps a row under the GiB that a message may have, although escaping may treble a value.
const postgresMaxValue = 300_000_000

// postgresNextKeys gives none to a role that may insert rows, but not use their sequence itself.
const postgresNextKeys = "SELECT nextval(id) FROM (SELECT pg_get_serial_sequence(?, ?)::regclass AS id OFFSET 0) s, generate_series(1, ?)" +
	" WHERE has_sequence_privilege(id, 'USAGE')"

const postgresBegin = "BEGIN ISOLATION LEVEL READ COMMITTED"

// The server's error codes.
const (
	errNoSuchDatabase    = "3D000"
	errDuplicateDatabase = "42P04"
	errUniqueViolation   = "23505"
)

var castToText = lazy.Regexp(`CAST\((\w+) AS CHAR\)`)

// rewriteForPostgres leaves most hints as the comments that they are. PostgreSQL takes none, and its scans lock nothing.
func rewriteForPostgres(statement string) string {
	statement = strings.ReplaceAll(statement, "/*+ NO INDEX */", "'' ||")
	statement = strings.ReplaceAll(statement, "NOT = ANY", "<> ALL")
	statement = strings.ReplaceAll(statement, " CROSS JOIN ", " JOIN ")
	statement = strings.ReplaceAll(statement, "INSTR(", "STRPOS(")
	if strings.Contains(statement, " AS CHAR)") { // a time then ends with the session's zone, which is UTC
		statement = castToText().ReplaceAllString(statement, "REPLACE(CAST($1 AS TEXT), '+00', '')")
	}
	statement, _ = sqlconn.NumberPlaceholders(statement)
	return statement
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// listForPostgres passes the list as one array, so that one prepared statement serves lists of every length.
func listForPostgres(l List) (string, []any) {
	const among = "= ANY (?)"
	if len(l.Texts) == 0 {
		return among, []any{"{" + l.digits() + "}"}
	}
	members := make([]string, len(l.Texts))
	for i, text := range l.Texts {
		members[i] = arrayEscapes.Replace(escapeText(text))
	}
	return among, []any{`{"` + strings.Join(members, `","`) + `"}`}
}

// connectPostgres gives each transaction its settings as it begins, since behind PgBouncer a connection keeps none.
// A session that is the store's own keeps most of them.
func connectPostgres(cfg *config.Config) (Pools, error) {
	settings := fmt.Sprintf("SET LOCAL TimeZone = 'UTC'; SET LOCAL lock_timeout = %d", LockWait.Milliseconds())
	// The first limit ends a frozen program's transaction between two statements, and the second while it is sent rows.
	// That one is never kept, since it would also cut off a slow reader, such as a copy.
	idle := idleLimit(cfg).Milliseconds()
	kept := fmt.Sprintf("%s; SET LOCAL idle_in_transaction_session_timeout = %d", settings, idle)
	p, err := serverPools(cfg, func(u use) (driver.Connector, error) { return postgresConnector(cfg.DB, u, kept) })
	p.Begin = fmt.Sprintf("%s; %s; SET LOCAL tcp_user_timeout = %d", postgresBegin, kept, idle)
	p.Scripts = scriptsql.Postgres(namesOf(serverTables), p.Read, settings)
	p.Join = joinForPostgres
	return p, err
}

func createPostgres(ctx context.Context, db config.DB) error {
	connect := func(db config.DB, u use) (driver.Connector, error) { return postgresConnector(db, u, "") }
	err := runOnce(ctx, connect, db, "SELECT 1")
	if errorCode(err) != errNoSuchDatabase {
		return nil // any other fault is reported by the Open that follows
	}
	name := db.Database
	db.Database = "postgres"
	err = runOnce(ctx, connect, db, "CREATE DATABASE "+pgx.Identifier{name}.Sanitize()+" TEMPLATE template0 ENCODING 'UTF8'")
	if err != nil && errorCode(err) != errDuplicateDatabase && errorCode(err) != errUniqueViolation {
		return fmt.Errorf("cannot make the database %q: %w\n  ask its administrator for:  createdb --owner %s %s", name, err, cmp.Or(db.User, "USER"), name)
	}
	return nil
}

func unfitPostgres(ctx context.Context, conn *sql.Conn) (string, error) {
	var encoding, bytea string
	err := conn.QueryRowContext(ctx, "SELECT current_setting('server_encoding'), current_setting('bytea_output')").Scan(&encoding, &bytea)
	switch {
	case err != nil:
		return "", err
	case encoding != "UTF8":
		return "keeps this database in the encoding " + encoding + ", and BOSE needs UTF8\n  make one:  createdb --template template0 --encoding UTF8 NAME", nil
	case bytea != "hex":
		return "has bytea_output = " + bytea + ", which BOSE cannot read\n  set it for BOSE alone:  ALTER ROLE CURRENT_USER SET bytea_output = hex", nil
	}
	return "", nil
}

// lockPostgresSchema begins the migration's transaction, in which no other program migrates this store.
func lockPostgresSchema(ctx context.Context, conn *sql.Conn, _ config.DB) error {
	_, err := conn.ExecContext(ctx, postgresBegin+"; SET LOCAL statement_timeout = 0;"+
		" SELECT pg_advisory_xact_lock(hashtext('bose'), hashtext(current_schema()))")
	return err
}

// errorCode is the server's code for err, or "" if it did not come from the server.
func errorCode(err error) string {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return ""
	}
	return e.Code
}

func causeInPostgres(err error) Cause {
	if errorCode(err) == errNoSuchDatabase {
		return NoDatabase
	}
	return Other
}

func classifyPostgres(err error) Fault {
	code := errorCode(err)
	switch code {
	case "40001", "40P01", "55P03": // serialization failure, deadlock, lock timeout
		return Contended
	case errUniqueViolation: // another writer got there between our look and our insert
		return Raced
	case "", "25006", "25P03", errNoSuchDatabase: // the connection, read-only, idle for too long
		return Unavailable
	}
	switch code[:2] {
	case "22", "23", "54": // a value that is unfit for its column, breaks a constraint, or is too large
		return Rejected
	case "08", "28", "53", "55", "57", "58", "XX": // cut off, not let in, out of room or connections, not ready, stopping, or a failing disk
		return Unavailable
	}
	return Malformed
}

var postgresCounter = Counter{
	Read: func(ctx context.Context, conn *sql.Conn, table, column string) (last int64, err error) {
		err = conn.QueryRowContext(ctx, "SELECT COALESCE(pg_sequence_last_value(pg_get_serial_sequence($1, $2)), 0)", table, column).Scan(&last)
		return last, err
	},
	Set: func(ctx context.Context, conn *sql.Conn, table, column string, last int64) error {
		_, err := conn.ExecContext(ctx, "SELECT setval(pg_get_serial_sequence($1, $2), $3)", table, column, last)
		return err
	},
}
