package scriptsql

import (
	"context"
	"database/sql"
	"sync"
	"time"
)

// catalogLife is how long an answer about the schema is used again. Each takes the server about a millisecond.
const catalogLife = time.Second

// A catalog reads the server's information_schema.
type catalog struct {
	mu    sync.Mutex
	since time.Time
	known map[name][]definition // a name with no local part stands for a schema's routines
}

// A definition is something that decides what a write does.
type definition struct {
	kind       string // one of those below, or the event of a trigger
	name, body string
}

const (
	engineWithoutRollback = "engine"
	view                  = "view"
)

// table gives the triggers of a table and its engine if that cannot roll back, or the definition of a view.
func (c *catalog) table(ctx context.Context, conn *sql.Conn, table name) ([]definition, error) {
	if table.local == "" {
		return nil, nil // the server finds the mistake
	}
	return c.ask(ctx, conn, table,
		"SELECT 'engine', ENGINE, NULL FROM information_schema.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND ENGINE <> 'InnoDB'"+
			" AND ENGINE NOT IN (SELECT ENGINE FROM information_schema.ENGINES WHERE TRANSACTIONS = 'YES')",
		"SELECT 'view', TABLE_NAME, VIEW_DEFINITION FROM information_schema.VIEWS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?",
		"SELECT EVENT_MANIPULATION, TRIGGER_NAME, ACTION_STATEMENT FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = ? AND EVENT_OBJECT_TABLE = ?")
}

func (c *catalog) routines(ctx context.Context, conn *sql.Conn, schema string) ([]definition, error) {
	return c.ask(ctx, conn, name{schema: schema},
		"SELECT ROUTINE_TYPE, ROUTINE_NAME, ROUTINE_DEFINITION FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = ?")
}

// ask runs queries whose parameters are the parts of about, unless it did so a moment ago.
func (c *catalog) ask(ctx context.Context, conn *sql.Conn, about name, queries ...string) ([]definition, error) {
	found, known := c.recall(about)
	if known {
		return found, nil
	}
	args := []any{about.schema}
	if about.local != "" {
		args = append(args, about.local)
	}
	for _, query := range queries {
		more, err := readDefinitions(ctx, conn, query, args)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known[about] = found
	return found, nil
}

func (c *catalog) recall(about name) ([]definition, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.since) > catalogLife {
		c.since, c.known = time.Now(), map[name][]definition{}
	}
	found, known := c.known[about]
	return found, known
}

func (c *catalog) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.since = time.Time{}
}

func readDefinitions(ctx context.Context, conn *sql.Conn, query string, args []any) (found []definition, err error) {
	rows, err := conn.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var d definition
		var body sql.NullString // NULL also where the user may not read it
		if err := rows.Scan(&d.kind, &d.name, &body); err != nil {
			return nil, err
		}
		d.body = body.String
		found = append(found, d)
	}
	return found, rows.Err()
}
