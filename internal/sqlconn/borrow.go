package sqlconn

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"

	"github.com/mattn/go-sqlite3"
)

// RunOn is Conn.Run on a connection of a pool, inside whatever transaction it has open.
// On a server, a query that ctx or visit ends may go on in the server until it is killed.
func RunOn(ctx context.Context, pooled *sql.Conn, query string, params []driver.Value, visit Visitor) (changes int64, err error) {
	rawErr := pooled.Raw(func(conn any) error {
		switch conn := conn.(type) {
		case *sqlite3.SQLiteConn:
			changes, err = sqliteConn{conn}.Run(ctx, query, params, visit)
		case mysqlDriverConn:
			changes, err = (&mysqlConn{conn: conn}).run(ctx, query, params, visit)
		case PostgresDriverConn:
			changes, err = postgresConn{conn.Conn().PgConn()}.Run(ctx, query, params, visit)
		default:
			err = fmt.Errorf("a connection of the type %T cannot run a script's SQL", conn)
		}
		return nil
	})
	if rawErr != nil {
		return 0, rawErr
	}
	return changes, err
}
