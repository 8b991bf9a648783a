package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"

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
	copy        CopyMark
}

// prepare checks the schema's version, and migrates it if it is behind.
func (s *Store) prepare(ctx context.Context, migrations []schema.Migration, create bool) (state meta, err error) {
	err = s.Read(ctx, func(q *Query) {
		// This comes first, since it also finds out that a MySQL server is Vitess.
		maxValue, err := s.Dialect.MaxValue(q.ctx, q.Conn)
		s.MaxValue = maxValue
		q.Fail(err)
		if create {
			q.checkServer()
		}
		state = q.readMeta()
		if !s.options.Copying {
			q.Fail(state.copy.refusal(s.Config.DB))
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
func (q *Query) readMeta() meta { return q.readMetaFrom("bose_meta") }

func (q *Query) readMetaFrom(table string) (state meta) {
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
			state.copy = parseCopyMark(value)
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
func (q *Query) checkServer() {
	why, err := q.Store.Dialect.Unfit(q.ctx, q.Conn)
	q.Fail(err)
	if why != "" {
		q.Fail(Refuse(Invalid, "server", "the server of %s %s", q.Store.Config.DB, why))
	}
}

// CheckTables finds a table or a column that is missing, or that the user may not read.
// It is for start-up: later such a fault would be taken for an outage, and waited for.
func (s *Store) CheckTables(ctx context.Context) error {
	if s.Sharded() {
		if err := s.checkKeyspace(ctx, false); err != nil {
			return err
		}
	}
	return s.ReadAny(ctx, func(q *Query) {
		q.checkServer()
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
