package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"sync/atomic"
)

// A sessionConnector runs statements on each new connection, and can retire all that it has made.
type sessionConnector struct {
	driver.Connector
	setup []string
	era   atomic.Int64
}

// retire keeps the connections that exist now from being used again.
func (c *sessionConnector) retire() { c.era.Add(1) }

func (c *sessionConnector) Connect(ctx context.Context) (driver.Conn, error) {
	era := c.era.Load()
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn := opened.(driverConn)
	for _, statement := range c.setup {
		_, err := conn.ExecContext(ctx, statement, nil)
		if err != nil && errorNumber(err) != errUnknownVariable {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return &sessionConn{driverConn: conn, connector: c, era: era}, nil
}

// driverConn is what the store uses of a connection of the MySQL driver.
type driverConn interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type sessionConn struct {
	driverConn
	connector *sessionConnector
	era       int64
}

// ResetSession is called by the pool before it uses a connection again.
func (c *sessionConn) ResetSession(ctx context.Context) error {
	if c.era != c.connector.era.Load() {
		return driver.ErrBadConn
	}
	return c.driverConn.ResetSession(ctx)
}
