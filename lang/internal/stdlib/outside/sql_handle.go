package outside

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/internal/sqlconn"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

const (
	sqlHandleType = "sql handle"
	sqlPoolType   = "sql pool"
	// maxConnections is how many one machine keeps open. SPL has no way to close one.
	maxConnections = 32
	probeTimeout   = 30 * time.Second
)

// An sqlHandle is one connection from its first use until the next wait. Every
// wait closes it, so that a script behaves alike whether or not a snapshot
// fell in between.
type sqlHandle struct {
	// name is that of a [sql.NAME] section, looked up at each connection so that
	// no snapshot holds its password. Without a name, database says it all.
	name     string
	database builtin.Database
	// secretURL stands in for the database's Source, and is read at each connection.
	secretURL    value.Value
	changes      int64
	manualCommit bool
	gone         bool // a temporary database that a wait has ended
	conn         sqlconn.Conn
}

func sqlConnect(c *builtin.Call) (value.Value, error) {
	name, err := c.Reveal(c.Arg(0))
	if err != nil {
		return value.Undef, err
	}
	h := &sqlHandle{name: name.Text()}
	if _, named := c.Host().Databases[h.name]; len(c.Args) > 1 || !named && h.name == config.SQLite {
		h = newSQLHandle(h.name, c.Arg(1))
	}
	if h.database.Driver == config.SQLite { // the next turn may run in another folder
		source, err := c.Reveal(c.Arg(1))
		if err != nil {
			return value.Undef, err
		}
		path, err := sqlitePath(c.Host(), source.Text())
		if err != nil {
			return value.Undef, err
		}
		h = newSQLHandle(config.SQLite, value.Text(path))
	}
	return value.NewNative(h), poolOf(c).use(c, h)
}

func newSQLHandle(driver string, source value.Value) *sqlHandle {
	h := &sqlHandle{database: builtin.Database{Driver: driver, Source: source.Text()}}
	if source.IsSecret() {
		h.secretURL = source
	}
	return h
}

// sqlitePath gives an absolute path, or "" for a temporary database. That
// serves :memory: too, as it spills to disk instead of passing the memory limit.
func sqlitePath(host *builtin.Host, source string) (string, error) {
	if source == "" || source == ":memory:" {
		return "", nil
	}
	return filepath.Abs(resolve(host, source))
}

func restoreSQLHandle(_ *builtin.Host, saved []value.Value) (value.Native, error) {
	h := newSQLHandle(saved[1].Text(), saved[2])
	h.name, h.changes, h.manualCommit, h.gone = saved[0].Text(), saved[3].Int(), saved[4].Truth(), saved[5].Truth()
	return h, nil
}

func (h *sqlHandle) TypeName() string { return sqlHandleType }

func (h *sqlHandle) Text() string { return "[sql " + h.describe() + "]" }

// describe names the database without its password.
func (h *sqlHandle) describe() string {
	switch {
	case h.name != "":
		return h.name
	case h.secretURL.Defined():
		return h.database.Driver + " with " + secret.Placeholder(h.secretURL.Template().FirstName())
	case h.database.Driver == config.SQLite:
		return "sqlite:" + h.database.Source
	}
	db, _ := config.ParseURL(h.database.Source) // sql_connect has checked it
	return db.String()
}

func (h *sqlHandle) Save() ([]value.Value, error) {
	state, err := h.state()
	if err == nil && state.InTransaction {
		err = h.transactionError()
	}
	source := h.secretURL
	if !source.Defined() {
		source = value.Text(h.database.Source)
	}
	return []value.Value{
		value.Text(h.name), value.Text(h.database.Driver), source,
		value.Int(h.changes), value.Flag(state.ManualCommit), value.Flag(state.Temporary),
	}, err
}

func (h *sqlHandle) state() (sqlconn.State, error) {
	if h.conn == nil {
		return sqlconn.State{ManualCommit: h.manualCommit, Temporary: h.gone}, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	state, err := h.conn.State(ctx)
	if err != nil {
		err = fmt.Errorf("%s: %w", h.describe(), err)
	}
	return state, err
}

func (h *sqlHandle) transactionError() error {
	return fmt.Errorf("cannot wait inside an open transaction on %s: COMMIT or ROLLBACK first", h.describe())
}

// suspend closes the connection, and keeps what a later one needs of its state.
func (h *sqlHandle) suspend(state sqlconn.State) {
	_ = h.conn.Close() // nothing is pending on it
	h.conn, h.manualCommit, h.gone = nil, state.ManualCommit, state.Temporary
}

func (h *sqlHandle) run(c *builtin.Call, query string, params []driver.Value, visit sqlconn.Visitor) (err error) {
	h.changes = 0
	if err := poolOf(c).use(c, h); err != nil {
		return err
	}
	h.changes, err = h.conn.Run(c.Context, query, params, visit)
	return err
}

func (h *sqlHandle) connect(c *builtin.Call) (sqlconn.Conn, error) {
	if h.gone {
		return nil, errors.New("this was a temporary database, and its data ended at the last wait; connect to a file to keep it")
	}
	database, err := h.lookUp(c.Host())
	if err != nil {
		return nil, err
	}
	// The password has a reader of its own, so that it is not masked in the rows of this call alone.
	reader := secret.Reader{Source: c.Secrets().Source, Limit: c.MaxText()}
	if h.secretURL.Defined() {
		database.Source, err = reader.Read(h.secretURL.Template())
		if err != nil {
			return nil, err
		}
	}
	conn, err := h.open(c, database)
	return conn, reader.Mask.Error(err)
}

// lookUp finds the handle's database in the settings. Its error quotes the name only if it cannot be a URL with a
// password.
func (h *sqlHandle) lookUp(host *builtin.Host) (builtin.Database, error) {
	if h.database.Driver != "" {
		return h.database, nil
	}
	if database, found := host.Databases[h.name]; found {
		return database, nil
	}
	if h.name == "" || strings.ContainsAny(h.name, ":@=") {
		return builtin.Database{}, errors.New(`write sql_connect("NAME"), sql_connect("sqlite", path), sql_connect("mysql", url) or sql_connect("postgres", url)`)
	}
	return builtin.Database{}, fmt.Errorf("env/db.ini has no section [sql.%.40s]%s", h.name, spell.Hint(h.name, slices.Sorted(maps.Keys(host.Databases))))
}

func (h *sqlHandle) open(c *builtin.Call, database builtin.Database) (conn sqlconn.Conn, err error) {
	switch database.Driver {
	case config.SQLite:
		path, err := sqlitePath(c.Host(), database.Source)
		if err != nil {
			return nil, err
		}
		conn, err = sqlconn.OpenSQLite(path, c.MaxText())
		if err != nil {
			return nil, fmt.Errorf("cannot open %.500s: %w", path, err)
		}
		return conn, nil
	case config.MySQL, config.Postgres:
		db, err := config.ParseURL(database.Source)
		if db.Driver != database.Driver && !strings.HasPrefix(database.Source, database.Driver+"://") {
			return nil, fmt.Errorf("the %s driver takes a URL such as %[1]s://user:password@host:port/name", database.Driver)
		}
		if err != nil {
			return nil, err
		}
		conn, err = h.openServer(c.Context, db)
		if err != nil {
			return nil, fmt.Errorf("cannot connect to %s: %w", db, err)
		}
		return conn, nil
	}
	return nil, errors.New("the first argument is not a driver; the drivers are sqlite, mysql and postgres")
}

func (h *sqlHandle) openServer(ctx context.Context, db config.DB) (sqlconn.Conn, error) {
	if db.Driver == config.Postgres {
		connector, err := db.Postgres(nil)
		if err != nil {
			return nil, err
		}
		return sqlconn.OpenPostgres(ctx, connector)
	}
	settings, err := db.MySQL()
	if err != nil {
		return nil, err
	}
	return sqlconn.OpenMySQL(ctx, settings, h.manualCommit)
}

// An sqlPool is a machine's open connections, the longest unused first. It is
// a value only so that the machine can keep it; a snapshot restores it empty.
type sqlPool struct {
	open []*sqlHandle
	held bool
}

func poolOf(c *builtin.Call) *sqlPool {
	state := c.State("sql")
	pool, ok := state.Field("pool").Native().(*sqlPool)
	if !ok {
		pool = &sqlPool{}
		state.SetField("pool", value.NewNative(pool))
	}
	if !pool.held {
		c.Hold(pool)
		pool.held = true
	}
	return pool
}

func (p *sqlPool) TypeName() string             { return sqlPoolType }
func (p *sqlPool) Text() string                 { return "" }
func (p *sqlPool) Save() ([]value.Value, error) { return nil, nil }

// use connects h if need be, and marks it as the most recently used.
func (p *sqlPool) use(c *builtin.Call, h *sqlHandle) (err error) {
	if h.conn == nil {
		if len(p.open) >= maxConnections && !p.closeOneIdle() {
			return fmt.Errorf("%d connections are open, each with a transaction or a temporary database; connect once and keep the handle", len(p.open))
		}
		h.conn, err = h.connect(c)
		if err != nil {
			return err
		}
	}
	p.open = append(slices.DeleteFunc(p.open, func(other *sqlHandle) bool { return other == h }), h)
	return nil
}

func (p *sqlPool) closeOneIdle() bool {
	for i, h := range p.open {
		if state, err := h.state(); err == nil && !state.InTransaction && !state.Temporary {
			h.suspend(state)
			p.open = slices.Delete(p.open, i, i+1)
			return true
		}
	}
	return false
}

func (p *sqlPool) BeforeWait() error {
	for len(p.open) > 0 {
		h := p.open[0]
		state, err := h.state()
		if err != nil {
			return err
		}
		if state.InTransaction {
			return h.transactionError()
		}
		h.suspend(state)
		p.open = p.open[1:]
	}
	return nil
}

func (p *sqlPool) Close() error {
	var errs []error
	for _, h := range p.open {
		errs = append(errs, h.conn.Close())
		h.conn = nil
	}
	p.open = nil
	return errors.Join(errs...)
}
