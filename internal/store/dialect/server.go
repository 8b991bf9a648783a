package dialect

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	schema "github.com/bose-workflow/bose/sql"
)

const (
	// LockWait is how long a statement waits for a row before its transaction starts over.
	LockWait = 3 * time.Second
	// ScriptConnections is how many flow_transactions may hold a connection to a server at once.
	ScriptConnections = 32
	// silence is how long a server may leave a statement unanswered before it counts as away.
	silence = time.Minute
	// hostLoyalty is how long a connection is kept where there are several hosts. A
	// program that only reads gets no error from a host that has become a replica.
	hostLoyalty = 5 * time.Second
)

var serverTables = slices.Concat(schema.Tables, schema.ServerTables)

// idleLimit is how long the server lets a session be silent. With half a lease, the
// row locks of a frozen dispatcher are gone by the time that its claims may be taken.
func idleLimit(cfg *config.Config) time.Duration { return max(time.Second, cfg.Dispatcher.Lease/2) }

// A use says what a connection to a server is for.
type use struct {
	timeout time.Duration // how long a statement may go unanswered; 0 is for ever
	own     bool          // it runs only the store's everyday statements, and never a script's or a migration's
}

// serverPools makes a server's pools.
func serverPools(cfg *config.Config, connect func(use) (driver.Connector, error)) (Pools, error) {
	own, ownErr := connect(use{timeout: silence, own: true})
	script, scriptErr := connect(use{timeout: silence + cfg.Limits.Transaction})
	if ownErr != nil || scriptErr != nil {
		return Pools{}, cmp.Or(ownErr, scriptErr)
	}
	era := new(atomic.Int64)
	// The quick flow_transactions, which share a commit, have one more connection.
	p := Pools{Write: newPool(cfg, retiringConnector{own, era}, 16), Script: newPool(cfg, retiringConnector{script, era}, ScriptConnections+1)}
	p.Read = p.Write
	p.Close = func() error { return errors.Join(p.Write.Close(), p.Script.Close()) }
	p.Unlimited = func() (*sql.DB, error) {
		connector, err := connect(use{})
		if err != nil {
			return nil, err
		}
		return sql.OpenDB(connector), nil
	}
	if len(cfg.DB.Hosts) > 1 {
		p.Reconnect = func() { era.Add(1) }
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

// runOnce runs a statement on a connection of its own.
func runOnce(ctx context.Context, connect func(config.DB, use) (driver.Connector, error), db config.DB, statement string) error {
	connector, err := connect(db, use{timeout: silence})
	if err != nil {
		return err
	}
	pool := sql.OpenDB(connector)
	_, err = pool.ExecContext(ctx, statement)
	return errors.Join(err, pool.Close())
}

// batchForServer fills a statement up to about a MiB.
func batchForServer(width int, args []any, maxValue int) int {
	room := min(maxValue, 1<<20) / 2 // escaping may double a value
	for i, arg := range args {
		room -= sizeOf(arg)
		if room < 0 {
			return max(1, i/width)
		}
	}
	return len(args) / width
}

// A retiringConnector makes connections that are not used again once era has changed.
type retiringConnector struct {
	driver.Connector
	era *atomic.Int64
}

func (c retiringConnector) Connect(ctx context.Context) (driver.Conn, error) {
	era := c.era.Load()
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &retiringConn{driverConn: conn.(driverConn), connector: c, era: era}, nil
}

// driverConn is what the store uses of a connection of a server's driver.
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

type retiringConn struct {
	driverConn
	connector retiringConnector
	era       int64
}

// Unwrap gives the driver's own connection.
func (c *retiringConn) Unwrap() driver.Conn { return c.driverConn }

// ResetSession is called by the pool before it uses a connection again.
func (c *retiringConn) ResetSession(ctx context.Context) error {
	if c.era != c.connector.era.Load() {
		return driver.ErrBadConn
	}
	return c.driverConn.ResetSession(ctx)
}
