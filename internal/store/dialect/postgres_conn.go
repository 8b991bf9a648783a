package dialect

import (
	"context"
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"net"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/bose-workflow/bose/internal/config"
)

// postgresConnector makes connections that give up on a server which is silent for timeout; 0 is never.
func postgresConnector(db config.DB, timeout time.Duration) (driver.Connector, error) {
	connector, err := db.Postgres(func(settings *pgx.ConnConfig) {
		dial := settings.DialFunc
		settings.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
			socket, err := dial(ctx, network, address)
			if err != nil || timeout == 0 {
				return socket, err
			}
			return impatientSocket{socket, timeout}, nil
		}
	})
	return storeConnector{connector}, err
}

// An impatientSocket closes when a read or a write takes too long. Its deadlines are left to pgx.
type impatientSocket struct {
	net.Conn
	timeout time.Duration
}

func (s impatientSocket) Read(b []byte) (int, error) {
	defer time.AfterFunc(s.timeout, func() { _ = s.Close() }).Stop()
	return s.Conn.Read(b)
}

func (s impatientSocket) Write(b []byte) (int, error) {
	defer time.AfterFunc(s.timeout, func() { _ = s.Close() }).Stop()
	return s.Conn.Write(b)
}

type storeConnector struct{ driver.Connector }

// Connect sets the time zone with a statement, which PgBouncer remembers for this client.
// As a parameter of the connection it would also become the DEFAULT that scripts go back to.
func (c storeConnector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn := postgresConn{opened.(*pgxConn)}
	if _, err := conn.ExecContext(ctx, "SET TimeZone = 'UTC'", nil); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

type pgxConn = stdlib.Conn

// A postgresConn takes and gives values as the other databases do: text with any
// byte in it, times as text in UTC, and truth as 1 or 0.
type postgresConn struct{ *pgxConn }

func (c postgresConn) IsValid() bool { return !c.Conn().IsClosed() }

func (c postgresConn) CheckNamedValue(arg *driver.NamedValue) (err error) {
	arg.Value, err = driver.DefaultParameterConverter.ConvertValue(arg.Value)
	switch value := arg.Value.(type) {
	case string:
		arg.Value = escapeText(value)
	case bool:
		arg.Value = truth(value)
	}
	return err
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func (c postgresConn) ExecContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Result, error) {
	if statement == "COMMIT" && c.Conn().PgConn().TxStatus() != 'T' { // the server would roll back, or do nothing, and report a success
		return nil, errors.New("the transaction failed before its commit")
	}
	return c.pgxConn.ExecContext(ctx, statement, args)
}

func (c postgresConn) QueryContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Rows, error) {
	rows, err := c.pgxConn.QueryContext(ctx, statement, args)
	if err != nil {
		return nil, err
	}
	return postgresRows{rows.(*stdlib.Rows)}, nil
}

type postgresRows struct{ *stdlib.Rows }

func (r postgresRows) Next(cells []driver.Value) error {
	if err := r.Rows.Next(cells); err != nil {
		return err
	}
	for i, cell := range cells {
		switch cell := cell.(type) {
		case string:
			cells[i] = unescapeText(cell)
		case bool:
			cells[i] = truth(cell)
		case time.Time:
			cells[i] = cell.UTC().Format(TimeLayout)
		}
	}
	return nil
}

// escapedText starts the stored form of a text that holds NUL or is not UTF-8, neither of which
// a TEXT column takes. After it, each such byte and each % is written as % and two hex digits.
// It is a character that Unicode keeps for a program's own use, and all other text is stored as it is.
const escapedText = "\uFDD0%"

func escapeText(text string) string {
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") && !strings.HasPrefix(text, escapedText) {
		return text
	}
	escaped := []byte(escapedText)
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == '%' || r == utf8.RuneError && size == 1 {
			escaped = hex.AppendEncode(append(escaped, '%'), []byte(text[:1]))
		} else {
			escaped = append(escaped, text[:size]...)
		}
		text = text[size:]
	}
	return string(escaped)
}

// unescapeText leaves alone what escapeText cannot have written, such as text that SUBSTR has cut inside an escape.
func unescapeText(stored string) string {
	rest, isEscaped := strings.CutPrefix(stored, escapedText)
	if !isEscaped {
		return stored
	}
	text, err := url.PathUnescape(rest)
	if err != nil {
		return stored
	}
	return text
}
