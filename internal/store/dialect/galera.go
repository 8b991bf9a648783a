package dialect

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"sync/atomic"
)

// A Galera node undoes a transaction as soon as another node commits a change to one of its rows. If that comes between two
// statements of one call, it runs the rest outside any transaction, and reports no error. So there each statement goes by itself.

// A galeraSpotter asks each new connection whether it has reached such a node.
type galeraSpotter struct {
	driver.Connector
	spotted *atomic.Bool
}

func (c galeraSpotter) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil || c.spotted.Load() {
		return conn, err
	}
	rows, err := conn.(driver.QueryerContext).QueryContext(ctx, "SELECT 1 FROM DUAL WHERE @@wsrep_on", nil)
	if err == nil {
		err = errors.Join(rows.Next(make([]driver.Value, 1)), rows.Close())
	}
	switch {
	case err == nil:
		c.spotted.Store(true)
	case !errors.Is(err, io.EOF) && errorNumber(err) != errUnknownVariable:
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}
