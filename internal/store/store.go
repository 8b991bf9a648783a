// Package store opens BOSE's database, and runs transactions in it for the packages
// below this folder, each of which keeps one kind of thing.
//
// The database is the only coordinator. A function that takes a Store is one transaction,
// which is run again after a deadlock and applied at most once, even when the reply to its
// commit is lost. A function that takes a Tx or a Query is a part of its caller's.
// Correctness rests on conditional writes and on writing a row before deciding about it,
// as those also hold between Galera nodes. The store runs no script: the engine decides,
// and the store makes its outcome durable.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/bell"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/store/dialect"
	"github.com/bose-workflow/bose/internal/store/scriptsql"
	"github.com/bose-workflow/bose/internal/store/virtualclock"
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
	// Copying opens a store that a copy has marked, which is refused otherwise.
	Copying bool
	// Couriers says that the program runs a courier for each shard, so its calls need not deliver their own letters.
	Couriers bool
}

// A Store is an open database. It is safe for concurrent use.
type Store struct {
	Config  *config.Config
	options Options
	Dialect *dialect.Dialect
	ID      string // the same for every program that opens this database
	address string // tells it from any other database
	Bell    *bell.Bell
	// MaxValue is the size of the largest value that the server takes in one statement.
	MaxValue int

	// Life ends when the store is closed. Work that callers share runs under it.
	Life context.Context
	end  context.CancelFunc

	*link
	// On Vitess, statements go to the single shard if there is one, and else to where id lives.
	keyspace *keyspace
	shard    *shard
	id       string
}

// A link is what a program keeps for one database or shard.
type link struct {
	pools   dialect.Pools
	gate    *gate // where the dialect has one writer
	writers writers
	Outage  Outage
	close   sync.Once
}

// Open connects to the store that cfg names, and brings its schema up to date.
// An SQLite store is made if it is missing; a server's store needs Init first.
func Open(ctx context.Context, cfg *config.Config, options Options) (*Store, error) {
	return open(ctx, cfg, options, dialect.Of(cfg.DB).Create == nil, false)
}

// Create is Open for a store that may have to be made, on a server too.
func Create(ctx context.Context, cfg *config.Config, options Options) (*Store, error) {
	create := dialect.Of(cfg.DB).Create
	if create != nil {
		if err := create(ctx, cfg.DB); err != nil {
			return nil, err
		}
	}
	return open(ctx, cfg, options, true, false)
}

// Init makes the store that cfg names, or brings it up to date.
func Init(ctx context.Context, cfg *config.Config) error {
	s, err := Create(ctx, cfg, Options{})
	if err != nil {
		return err
	}
	return errors.Join(CheckTables(ctx, s), Spread(ctx, s), s.Close())
}

// CreateForTest makes a new SQLite store that follows the virtual clock. It is thrown away
// afterwards, so while it is open this program's commits to it do not wait for the disk.
func CreateForTest(ctx context.Context, cfg *config.Config, now func() time.Time) (*Store, error) {
	_, err := os.Lstat(cfg.DB.Path)
	if cfg.DB.Driver != config.SQLite || !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot use %s for a test: it needs an SQLite file that does not exist yet", cfg.DB)
	}
	s, err := open(ctx, cfg, Options{Now: now}, true, true)
	if err != nil {
		return nil, err
	}
	err = s.Write(ctx, func(t *Tx) {
		t.Exec("INSERT INTO bose_meta (name, value) VALUES ('test', '')")
		// An application's INSERT without a due_at gets the real time, which is decades from the
		// virtual one. 'now' stands still within a statement, so only that default equals it.
		t.Exec("CREATE TRIGGER bose_event_virtual AFTER INSERT ON bose_event" +
			" WHEN NEW.ACTIVATE_FG = 'N' AND NEW.due_at = strftime('%Y-%m-%d %H:%M:%f', 'now')" +
			" BEGIN UPDATE bose_event SET due_at = NULL WHERE event_id = NEW.event_id; END")
	})
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// An opener is a store that is not ready yet. It finds out what the database is, and brings its schema up to date.
type opener struct{ *Store }

func open(ctx context.Context, cfg *config.Config, options Options, create, throwaway bool) (*Store, error) {
	s := opener{&Store{Config: cfg, Dialect: dialect.Of(cfg.DB), options: Options{Copying: options.Copying}}}
	err := s.connect(throwaway)
	if err != nil {
		return nil, fmt.Errorf("cannot open the store %s: %w", cfg.DB, err)
	}
	meta, err := s.prepare(ctx, schema.Migrations(s.Dialect.Name), create)
	if dialect.MayBeVitess(err) {
		meta, err = s.prepareVitess(ctx, create, err)
	}
	if err != nil {
		_ = s.pools.Close()
		return nil, err
	}
	// The other options are set only now, so that a wrong address or password is an error and not an outage.
	s.ID, s.address, s.options = meta.id, meta.id+" "+cfg.DB.String(), options
	if meta.ofTest && options.Now == nil {
		s.options.Now = virtualclock.Of(cfg.DB)
	}
	s.Bell = bell.Client(s.ID)
	s.Life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	if s.Sharded() {
		s.keyspace.open()
	}
	return s.Store, nil
}

func (s opener) connect(throwaway bool) (err error) {
	s.link = new(link)
	s.pools, err = s.Dialect.Connect(s.Config, throwaway)
	if err == nil && s.Dialect.OneWriter {
		s.gate = gateOf(s.pools.Write, s.Config.DB.Path)
	}
	return err
}

// Scripts gives what guards and bounds the statements of flow_transaction.
func (s *Store) Scripts() scriptsql.Database { return s.pools.Scripts }

// ClockReplaced says that due times do not follow the database's clock.
func (s *Store) ClockReplaced() bool { return s.options.Now != nil }

// Close ends the store's connections. Calls in progress fail.
func (s *Store) Close() (err error) {
	s.close.Do(func() {
		s.end()
		s.Bell.Close()
		err = s.pools.Close()
	})
	return err
}

// MaxSnapshot is the size of the largest snapshot that may be stored: the
// setting, or less if the server cannot take that much.
func (s *Store) MaxSnapshot() int { return min(s.Config.Limits.Snapshot, s.MaxValue) }

// Now reads the clock of due times.
func (s *Store) Now(ctx context.Context) (now time.Time, err error) {
	if s.ClockReplaced() || s.Dialect.Clock == "" {
		return s.dueClock(time.Now()), nil
	}
	err = s.ReadAny(ctx, func(q *Query) { now = q.Now() })
	return now, err
}

// dueClock gives the time by which things fall due, when the database's clock shows real.
func (s *Store) dueClock(real time.Time) time.Time {
	if s.options.Now != nil {
		real = s.options.Now()
	}
	return real.UTC().Truncate(time.Microsecond)
}
