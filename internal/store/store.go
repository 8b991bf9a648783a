// Package store holds every SQL statement of BOSE, for SQLite and MySQL.
//
// The database is the only coordinator. Each method is one transaction, which is
// run again after a deadlock and applied at most once, even when the reply to its
// commit is lost. Correctness rests on conditional writes and on writing a row
// before deciding about it, as those also hold between Galera nodes. The store
// runs no script: the engine decides, and the store makes its outcome durable.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/bell"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/store/scriptsql"
	schema "github.com/bose-workflow/bose/sql"
)

// Options are the choices of one user of a store.
type Options struct {
	// Now replaces the clock of due times and logs. Leases always follow the database's.
	Now func() time.Time
	// Outage makes every call wait for a database that is away, full or read-only,
	// until its context ends. It is told the cause when such a spell begins, and nil
	// when it is over. Without it, calls fail with the cause.
	Outage func(cause error)
}

// A Store is an open database. It is safe for concurrent use.
type Store struct {
	cfg     *config.Config
	options Options
	dialect *dialect
	pools   pools
	id      string // the same for every program that opens this database
	bell    *bell.Bell
	// maxValue is the size of the largest value that the server takes in one statement.
	maxValue int

	// life ends when the store is closed. Work that callers share runs under it.
	life context.Context
	end  context.CancelFunc

	scripts scripts
	writers writers
	outage  outage
	inbox   inbox
	waiters waiters
	close   sync.Once
}

// pools are a store's connections.
type pools struct {
	read, write *sql.DB
	script      *sql.DB // on a server, for the commits that run a script's statements
	gate        *gate   // for SQLite
	// reconnect, if there are several hosts, makes each later call choose its host anew.
	reconnect func()
	close     func() error
}

// scripts is how the statements of flow_transaction are run.
type scripts struct {
	database scriptsql.Database
	lanes    *lanes
	limit    time.Duration // for those of one call
}

// A dialect is all that differs between the databases.
type dialect struct {
	name      string
	connect   func(*config.Config) (pools, error)
	scripts   func(*config.Config, pools) scripts
	classify  func(error) fault
	begin     string
	forUpdate string // ends a SELECT that locks its rows
	// remote says that the database is a server: it has its own clock, each
	// statement costs a round trip, and the reply to a commit can be lost.
	remote bool
}

func dialectOf(db config.DB) *dialect {
	if db.Driver == config.MySQL {
		return &mysqlDialect
	}
	return &sqliteDialect
}

// Open connects to the store that cfg names, and brings its schema up to date.
// An SQLite store is made if it is missing; a MySQL store needs Init first.
func Open(ctx context.Context, cfg *config.Config, options Options) (*Store, error) {
	return open(ctx, cfg, options, cfg.DB.Driver == config.SQLite)
}

// Init makes the store that cfg names, or brings it up to date.
func Init(ctx context.Context, cfg *config.Config) error {
	if cfg.DB.Driver == config.MySQL {
		if err := createDatabase(ctx, cfg.DB); err != nil {
			return err
		}
	}
	s, err := open(ctx, cfg, Options{}, true)
	if err != nil {
		return err
	}
	return errors.Join(s.checkTables(ctx), s.Close())
}

func open(ctx context.Context, cfg *config.Config, options Options, create bool) (*Store, error) {
	if options.Now == nil {
		options.Now = virtualClock(cfg.DB)
	}
	// Options.Outage is set last, so that a wrong address or password is an error at start-up.
	s := &Store{cfg: cfg, options: Options{Now: options.Now}, dialect: dialectOf(cfg.DB), maxValue: sqliteMaxValue}
	var err error
	if s.pools, err = s.dialect.connect(cfg); err != nil {
		return nil, fmt.Errorf("cannot open the store %s: %w", cfg.DB, err)
	}
	s.scripts = s.dialect.scripts(cfg, s.pools)
	if err := s.prepare(ctx, schema.Migrations(s.dialect.name), create); err != nil {
		_ = s.pools.close()
		return nil, err
	}
	s.options = options
	s.bell = bell.Client(s.id)
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	return s, nil
}

// Close ends the store's connections. Calls in progress fail.
func (s *Store) Close() (err error) {
	s.close.Do(func() {
		s.end()
		s.bell.Close()
		err = s.pools.close()
	})
	return err
}

// MaxSnapshot is the size of the largest snapshot that may be stored: the
// setting, or less if the server cannot take that much.
func (s *Store) MaxSnapshot() int { return min(s.cfg.Limits.Snapshot, s.maxValue) }

// Now reads the clock of due times.
func (s *Store) Now(ctx context.Context) (now time.Time, err error) {
	if s.options.Now != nil || !s.dialect.remote {
		return s.dueClock(time.Now()), nil
	}
	err = s.read(ctx, func(q *query) { now = q.now() })
	return now, err
}

// dueClock gives the time by which things fall due, when the database's clock shows real.
func (s *Store) dueClock(real time.Time) time.Time {
	if s.options.Now != nil {
		real = s.options.Now()
	}
	return real.UTC().Truncate(time.Microsecond)
}
