package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"

	"github.com/bose-workflow/bose/internal/store/copymark"
	"github.com/bose-workflow/bose/internal/store/dialect"
	schema "github.com/bose-workflow/bose/sql"
)

// A meta is what bose_meta says of a store.
type meta struct {
	id      string
	ofTest  bool // CreateForTest made it
	version int  // 0 when it has no tables
	// begun is the newest migration that MySQL has started on, of whose statements done have run.
	begun, done int
	copy        copymark.Mark
}

// prepare checks the schema's version, and migrates it if it is behind.
func (s opener) prepare(ctx context.Context, migrations []schema.Migration, create bool) (state meta, err error) {
	err = s.Read(ctx, func(q *Query) {
		// This comes first, since it also finds out that a MySQL server is Vitess.
		maxValue, err := s.Dialect.MaxValue(q.ctx, q.Conn)
		s.MaxValue = maxValue
		q.Fail(err)
		if create {
			checkServer(q, s.Dialect.Unfit)
		}
		state = readMeta(q)
		if why := state.copy.Obstacle(s.Config.DB); why != "" && !s.options.Copying {
			q.Fail(Refuse(Invalid, "copy", "%s", why))
		}
	})
	switch {
	case s.Dialect.Cause(err) == dialect.NoDatabase:
		return state, fmt.Errorf("%w\n  make it:  bose init", err)
	case errors.As(err, new(*Refusal)):
		return state, err
	case err != nil:
		return state, fmt.Errorf("%w\n  check --db, BOSE_DB, or [db] in %s", err, s.Config.File())
	case max(state.version, state.begun) > len(migrations):
		return state, fmt.Errorf("the store %s has schema version %d, and this program knows only up to %d: use a newer bose",
			s.Config.DB, max(state.version, state.begun), len(migrations))
	case state.version == len(migrations):
		return state, nil
	case state.version == 0 && !create:
		return state, fmt.Errorf("the store %s has no BOSE tables\n  make them:  bose init", s.Config.DB)
	}
	if err := s.migrate(ctx, migrations); err != nil {
		return state, fmt.Errorf("cannot bring the schema from version %d to %d: %w\n  once that is mended:  bose init", state.version, len(migrations), err)
	}
	return s.prepare(ctx, migrations, false)
}

// readMeta is the one reader of the schema's version.
func readMeta(q *Query) meta { return readMetaFrom(q, "bose_meta") }

// ReadCopyMark reads the store's mark, which is empty if it has none.
func ReadCopyMark(q *Query) copymark.Mark { return readMeta(q).copy }

func readMetaFrom(q *Query, table string) (state meta) {
	// An earlier statement's missing table must not be taken for this one's.
	find := q.Store.Dialect.FindTable
	if q.Err != nil || find != "" && !q.Exists(find, table) {
		return state
	}
	for r := range q.Rows("SELECT name, value FROM " + table) {
		var name, value string
		var err error
		r.Scan(&name, &value)
		switch name {
		case "schema":
			state.version, err = strconv.Atoi(value)
		case "migration":
			_, err = fmt.Sscan(value, &state.begun, &state.done)
		case "store_id":
			state.id = value
		case "copy":
			state.copy = copymark.Parse(value)
		case "test":
			state.ofTest = true
		}
		if err != nil || state.version < 0 {
			q.Fail(Refuse(Invalid, name, "the store %s has %q as %s in bose_meta, which this program cannot read: use a newer bose, or restore a backup", q.Store.Config.DB, value, name))
		}
	}
	if q.Store.Dialect.Cause(q.Err) == dialect.NoTable {
		q.Err = nil
	}
	return state
}

// checkServer refuses a server on which the store's writes would fail.
func checkServer(q *Query, unfit func(context.Context, *sql.Conn) (why string, err error)) {
	why, err := unfit(q.ctx, q.Conn)
	q.Fail(err)
	if why != "" {
		q.Fail(Refuse(Invalid, "server", "the server of %s %s", q.Store.Config.DB, why))
	}
}

// CheckTables finds a table or a column that is missing, or that the user may not read.
// It is for start-up: later such a fault would be taken for an outage, and waited for.
func CheckTables(ctx context.Context, s *Store) error {
	if s.Sharded() {
		if err := (opener{s}).checkKeyspace(ctx, false); err != nil {
			return err
		}
	}
	return s.ReadAny(ctx, func(q *Query) {
		checkServer(q, s.Dialect.Unfit)
		for _, table := range s.Dialect.Tables {
			if q.Err != nil {
				return
			}
			q.Exists("SELECT " + table.Columns + " FROM " + table.Name + " LIMIT 0")
			if q.Err != nil && s.Classify(q.Err) == dialect.Malformed {
				q.Err = Refuse(Invalid, table.Name, "the store %s has no usable table %s: %v\n  restore a backup, or name an empty database and run:  bose init", s.Config.DB, table.Name, q.Err)
			}
		}
	})
}

// prepareVitess is prepare for a MySQL URL that may lead to vtgate. If it does not, the error is asMySQL.
func (s opener) prepareVitess(ctx context.Context, create bool, asMySQL error) (meta, error) {
	router, err := dialect.NewRouter(s.Config)
	if err != nil {
		return meta{}, err
	}
	sharded, err := router.HasVindex(ctx)
	if !sharded {
		defer router.Close()
	}
	switch {
	case err != nil:
		return meta{}, asMySQL
	case !sharded && router.HoldsUnshardedStore(ctx):
		s.Dialect = dialect.Unsharded
		return s.prepare(ctx, schema.Migrations(s.Dialect.Name), create)
	case !sharded:
		return meta{}, s.lacksVSchema("has no VSchema for BOSE's tables")
	}
	_ = s.pools.Close() // nothing was written
	s.Dialect, s.keyspace = dialect.Vitess, &keyspace{router: router, whole: s.Store}
	s.pools = dialect.Pools{Close: s.keyspace.close}
	s.MaxValue, _ = s.Dialect.MaxValue(ctx, nil) // it is a constant
	migrations := schema.Migrations(s.Dialect.Name)
	if create {
		err = s.checkKeyspace(ctx, true)
	} else if state := s.metaOfAnyShard(ctx); state.version == len(migrations) {
		return state, nil
	}
	if err != nil {
		return meta{}, err
	}
	return s.prepare(ctx, migrations, create)
}

// metaOfAnyShard reads bose_meta or, if the main shard is down, another's copy of it. So a program can still
// start, and use the shards that are up. It gives nothing for a store that prepare has to look at.
func (s opener) metaOfAnyShard(ctx context.Context) meta {
	ctx = WithoutPatience(ctx)
	state, err := Fetch(ctx, s.Store, readMeta)
	if err != nil {
		copies, _ := Gather(ctx, s.Store, func(q *Query) []meta { return []meta{readMetaFrom(q, "bose_meta_copy")} }) // some are down
		for _, copied := range copies {
			if copied.version > state.version || copied.copy.State != "" {
				state = copied
			}
		}
	}
	if state.begun > state.version || state.copy.Obstacle(s.Config.DB) != "" {
		return meta{}
	}
	return state
}

func (s opener) lacksVSchema(what string) error {
	return fmt.Errorf("the keyspace of %s %s\n  print it:  bose init --vschema > vschema.json"+
		"\n  apply it:  vtctldclient ApplyVSchema --vschema-file vschema.json %s"+
		"\n  that replaces the keyspace's VSchema, so first add any tables of your own to the file", s.Config.DB, what, s.Config.DB.Database)
}

// checkKeyspace refuses a VSchema under which a Reshard would lose rows and, when asked, tablets whose limits are too low.
func (s opener) checkKeyspace(ctx context.Context, limits bool) error {
	var table string
	err := s.Retry(ctx, func() (err error) {
		table, err = s.keyspace.router.Misplaced(ctx)
		return err
	})
	switch {
	case table != "":
		return s.lacksVSchema("does not place the table " + table + " as BOSE's VSchema does")
	case err != nil || !limits:
		return err
	}
	return s.Read(ctx, func(q *Query) { checkServer(q, dialect.TabletLimits) })
}
