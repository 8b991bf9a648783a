package sqlconn

import (
	"bytes"
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

type postgresConn struct{ conn *pgconn.PgConn }

// PostgresClient gives pgx's client inside a driver's connection, or nil if it is another driver's.
func PostgresClient(conn any) *pgconn.PgConn {
	switch conn := conn.(type) {
	case interface{ Conn() *pgx.Conn }:
		return conn.Conn().PgConn()
	case interface{ Unwrap() driver.Conn }:
		return PostgresClient(conn.Unwrap())
	}
	return nil
}

// OpenPostgres connects to a PostgreSQL server, with the connector that the settings give.
func OpenPostgres(ctx context.Context, connector driver.Connector) (Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return postgresConn{PostgresClient(conn)}, nil
}

func (c postgresConn) Close() error { return ClosePostgres(c.conn) }

const closePatience = time.Second

// ClosePostgres closes a client. If a statement was interrupted, it waits a moment for the cancel that pgx sends in
// the background. A program that exits halfway through one leaves the statement running, and crashes PgBouncer 1.18.
func ClosePostgres(client *pgconn.PgConn) error {
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	err := client.Close(ctx)
	select {
	case <-client.CleanupDone():
	case <-ctx.Done():
	}
	return err
}

func (c postgresConn) State(context.Context) (State, error) {
	return State{InTransaction: !c.conn.IsClosed() && c.conn.TxStatus() != 'I'}, nil // Run has reported a loss
}

var errRolledBack = errors.New("a statement of the transaction had failed, so PostgreSQL rolled all of it back: use a SAVEPOINT to go on after an error")

func (c postgresConn) Run(ctx context.Context, query string, params []driver.Value, visit Visitor) (int64, error) {
	if c.conn.IsClosed() {
		return 0, errLost
	}
	if strings.Contains(query, "\x00") {
		return 0, errors.New("the query holds a NUL character")
	}
	numbered, places := NumberPlaceholders(query)
	if len(places) != len(params) {
		return 0, parameterCountError(len(places), len(params))
	}
	values, types := make([][]byte, len(params)), make([]uint32, len(params))
	for i, param := range params {
		values[i], types[i] = postgresParameter(param, isOperand(query, places[i]))
	}
	formats, err := c.formats(ctx, numbered, values, types)
	if err != nil {
		return 0, err
	}
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	failedBefore := c.conn.TxStatus() == 'E'
	result := c.conn.ExecParams(ctx, numbered, values, types, formats, nil)
	visitErr := readPostgresRows(result, visit)
	if visitErr != nil {
		giveUp() // closing the result would read to its end, whatever its size
	}
	tag, err := result.Close()
	if err == nil && failedBefore && commits(query) {
		err = errRolledBack // the server reports this as a success
	}
	return tag.RowsAffected(), cmp.Or(visitErr, err)
}

// commits says whether a statement that a failed transaction has accepted asked for a commit.
func commits(query string) bool {
	for query != "" && !IsWordByte(query[0]) {
		query = query[max(1, PostgresOpaque(query)):]
	}
	return strings.HasPrefix(strings.ToUpper(query), "COMMIT") || strings.HasPrefix(strings.ToUpper(query), "END")
}

// postgresParameter gives a parameter as text, with its type. The type 0 lets the server
// take it from the statement, so that 7 fits a column of text or of booleans too. That
// would be wrong in a sum, where "quantity * ?" would allow only whole numbers.
func postgresParameter(param driver.Value, inSum bool) ([]byte, uint32) {
	if param == nil {
		return nil, 0
	}
	text := fmt.Append([]byte{}, param)
	switch param := param.(type) {
	case int64:
		if inSum && param == int64(int32(param)) { // as a literal would be: a date takes no BIGINT
			return text, pgtype.Int4OID
		}
		if inSum {
			return text, pgtype.Int8OID
		}
	case float64, Decimal:
		if inSum || len(bytes.Trim(text, "-0123456789")) > 0 {
			return text, pgtype.NumericOID
		}
	}
	return text, 0
}

// formats marks the values that go to a BYTEA as binary, since as text their backslashes would be
// read as escapes. It asks the server for the types only if that matters for some value.
func (c postgresConn) formats(ctx context.Context, query string, values [][]byte, types []uint32) ([]int16, error) {
	if !slices.ContainsFunc(values, func(value []byte) bool { return bytes.ContainsAny(value, "\\\x00") || !utf8.Valid(value) }) {
		return nil, nil
	}
	described, err := c.conn.Prepare(ctx, "", query, types)
	if err != nil {
		return nil, err
	}
	formats := make([]int16, len(values))
	for i := range formats {
		if described.ParamOIDs[i] == pgtype.ByteaOID {
			formats[i] = pgtype.BinaryFormatCode
		}
	}
	return formats, nil
}

func readPostgresRows(result *pgconn.ResultReader, visit Visitor) (err error) {
	fields := result.FieldDescriptions()
	columns, cells := make([]string, len(fields)), make([]driver.Value, len(fields))
	for i, field := range fields {
		columns[i] = field.Name
	}
	for result.NextRow() {
		for i, text := range result.Values() {
			cells[i], err = postgresCell(fields[i].DataTypeOID, text)
			if err != nil {
				return fmt.Errorf("cannot read the column %s: %w", columns[i], err)
			}
		}
		if err := visit(columns, cells); err != nil {
			return err
		}
	}
	return nil
}

// postgresCell reads a value from the text that the server has sent. A boolean is 1 or 0, as in the other databases.
func postgresCell(typeOID uint32, text []byte) (driver.Value, error) {
	if text == nil {
		return nil, nil
	}
	switch typeOID {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID:
		return strconv.ParseInt(string(text), 10, 64)
	case pgtype.Float4OID, pgtype.Float8OID:
		return strconv.ParseFloat(string(text), 64)
	case pgtype.NumericOID:
		return decimalCell(text), nil
	case pgtype.BoolOID:
		return int64(bytes.Count(text, []byte("t"))), nil
	case pgtype.ByteaOID:
		raw, err := pgtype.ByteaCodec{}.DecodeValue(nil, typeOID, pgtype.TextFormatCode, text)
		return plainCell(raw), err
	}
	return string(text), nil
}
