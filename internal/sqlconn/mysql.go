package sqlconn

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-sql-driver/mysql"
)

const connectTimeout = 30 * time.Second

// errLost is given for ever once a connection has broken.
var errLost = errors.New("the connection to the server was lost, and any open transaction with it; call sql_connect again")

type mysqlConn struct {
	conn   mysqlDriverConn
	socket net.Conn // nil for the connection of a pool
	manual bool     // autocommit was off at the start
	// mayHoldState is set once any statement but a plain read or write has run.
	mayHoldState bool
}

type mysqlDriverConn interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.Validator
}

// OpenMySQL connects to a MySQL or MariaDB server.
func OpenMySQL(ctx context.Context, config *mysql.Config, manualCommit bool) (Conn, error) {
	c := &mysqlConn{manual: manualCommit, mayHoldState: manualCommit}
	config = config.Clone()
	config.ClientFoundRows = true // count the rows matched, as SQLite does
	config.ParseTime, config.InterpolateParams, config.MultiStatements = false, false, false
	config.Logger = &mysql.NopLogger{}
	config.DialFunc = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		c.socket, err = new(net.Dialer).DialContext(ctx, network, address)
		return c.socket, err
	}
	config.Params = map[string]string{"autocommit": "1"} // whatever the server's default
	if manualCommit {
		config.Params["autocommit"] = "0"
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	c.conn = conn.(mysqlDriverConn)
	return c, nil
}

func (c *mysqlConn) Close() error { return c.conn.Close() }

func (c *mysqlConn) State(ctx context.Context) (State, error) {
	if !c.mayHoldState || !c.conn.IsValid() { // Run has reported the loss
		return State{ManualCommit: c.manual}, nil
	}
	// MySQL has no @@in_transaction, but both servers refuse this inside one.
	_, err := c.conn.ExecContext(ctx, "SET TRANSACTION READ WRITE", nil)
	if _, refused := errors.AsType[*mysql.MySQLError](err); refused {
		return State{InTransaction: true}, nil
	}
	if err != nil {
		return State{}, errLost
	}
	autocommit, err := queryInt(ctx, c.conn, "SELECT @@autocommit + 0")
	return State{ManualCommit: autocommit == 0}, err
}

func (c *mysqlConn) Run(ctx context.Context, query string, params []driver.Value, visit Visitor) (int64, error) {
	if !c.conn.IsValid() {
		return 0, errLost
	}
	// The driver stops watching ctx while it skips what is left of a result.
	defer context.AfterFunc(ctx, func() { _ = c.socket.Close() })()
	changes, err := c.run(ctx, query, params, visit)
	if errors.Is(err, mysql.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn) {
		err = errLost
	}
	return changes, err
}

func (c *mysqlConn) run(ctx context.Context, query string, params []driver.Value, visit Visitor) (int64, error) {
	query, params = inlineDecimals(query, params)
	exec := func() (driver.Result, error) { return c.conn.ExecContext(ctx, query, nil) }
	fetch := func() (driver.Rows, error) { return c.conn.QueryContext(ctx, query, nil) }
	if len(params) > 0 {
		stmt, err := c.conn.PrepareContext(ctx, query)
		if err != nil {
			return 0, err
		}
		defer func() { _ = stmt.Close() }() // a broken connection shows at its next use
		if stmt.NumInput() != len(params) {
			return 0, parameterCountError(stmt.NumInput(), len(params))
		}
		args := namedValues(params)
		exec = func() (driver.Result, error) { return stmt.(driver.StmtExecContext).ExecContext(ctx, args) }
		fetch = func() (driver.Rows, error) { return stmt.(driver.StmtQueryContext).QueryContext(ctx, args) }
	}
	lower := strings.ToLower(strings.TrimSpace(query))
	verb := lower[:len(lower)-len(strings.TrimLeftFunc(lower, unicode.IsLetter))]
	writes := slices.Contains([]string{"insert", "update", "delete", "replace"}, verb)
	c.mayHoldState = c.mayHoldState || !writes && verb != "select"
	// The driver gives a write's count only to Exec, and rows only to Query.
	if writes && !strings.Contains(lower, "returning") {
		result, err := exec()
		if err != nil {
			return 0, err
		}
		return result.RowsAffected()
	}
	rows, err := fetch()
	if err != nil {
		return 0, err
	}
	if len(rows.Columns()) > 0 {
		return c.readResults(rows, visit)
	}
	if err := rows.Close(); err != nil {
		return 0, err
	}
	changes, err := queryInt(ctx, c.conn, "SELECT ROW_COUNT()")
	return max(changes, 0), err
}

// readResults visits every result: a stored procedure may give several.
func (c *mysqlConn) readResults(rows driver.Rows, visit Visitor) (total int64, err error) {
	for err == nil {
		var count int64
		count, err = readRows(rows, func(columns []string, cells []driver.Value) error {
			err := visit(columns, cells)
			if err != nil && c.socket != nil {
				_ = c.socket.Close() // closing rows would read to the end of a result of any size
			}
			return err
		})
		total += count
		if err == nil {
			err = rows.(driver.RowsNextResultSet).NextResultSet()
		}
	}
	if closeErr := rows.Close(); errors.Is(err, io.EOF) {
		return total, closeErr
	}
	return 0, err
}
