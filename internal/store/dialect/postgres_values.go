package dialect

import (
	"cmp"
	"database/sql/driver"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// postgresArguments gives bytes as they are, and all else as text, whose type the server takes from the statement.
func postgresArguments(args []any) (values [][]byte, formats []int16, err error) {
	values, formats = make([][]byte, len(args)), make([]int16, len(args))
	texts := make([]byte, 0, 16*len(args))
	for i, arg := range args {
		if array, is := arg.(postgresArray); is {
			values[i], formats[i] = array.encoded, array.format
			if array.err != nil {
				return nil, nil, array.err
			}
			continue
		}
		value, err := driver.DefaultParameterConverter.ConvertValue(arg)
		if err != nil {
			return nil, nil, err
		}
		start := len(texts)
		switch value := value.(type) {
		case nil:
			continue
		case []byte:
			values[i], formats[i] = value, pgtype.BinaryFormatCode
			continue
		case string:
			texts = append(texts, escapeText(value)...)
		default:
			texts = appendNumber(texts, value)
		}
		values[i] = texts[start:]
	}
	return values, formats, nil
}

// appendNumber writes a value that needs no escaping, alone or in an array.
func appendNumber(text []byte, value driver.Value) []byte {
	switch value := value.(type) {
	case int64:
		return strconv.AppendInt(text, value, 10)
	case bool:
		return strconv.AppendInt(text, truth(value), 10)
	}
	return fmt.Append(text, value)
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// postgresRows reads the results of a call, and passes over the statements that select nothing.
type postgresRows struct {
	results *pgconn.MultiResultReader
	current *pgconn.ResultReader // nil after the last
}

func (r *postgresRows) Close() error { return r.results.Close() }

// HasNextResultSet cannot be known in advance.
func (r *postgresRows) HasNextResultSet() bool { return r.current != nil }

func (r *postgresRows) NextResultSet() error {
	for {
		if r.current != nil {
			_, _ = r.current.Close() // the error comes again below
		}
		if !r.results.NextResult() {
			r.current = nil
			return cmp.Or(r.results.Close(), io.EOF)
		}
		r.current = r.results.ResultReader()
		if len(r.current.FieldDescriptions()) > 0 {
			return nil
		}
	}
}

func (r *postgresRows) Columns() (names []string) {
	if r.current == nil {
		return nil
	}
	for _, field := range r.current.FieldDescriptions() {
		names = append(names, field.Name)
	}
	return names
}

// ColumnTypeDatabaseTypeName names the one type whose arguments cannot be text.
func (r *postgresRows) ColumnTypeDatabaseTypeName(column int) string {
	if r.current.FieldDescriptions()[column].DataTypeOID == pgtype.ByteaOID {
		return "BYTEA"
	}
	return "TEXT"
}

func (r *postgresRows) Next(cells []driver.Value) (err error) {
	if r.current == nil {
		return io.EOF
	}
	if !r.current.NextRow() {
		_, err = r.current.Close()
		return cmp.Or(err, io.EOF)
	}
	fields := r.current.FieldDescriptions()
	for i, text := range r.current.Values() {
		cells[i], err = postgresCell(fields[i].DataTypeOID, text)
		if err != nil {
			return err
		}
	}
	return nil
}

func postgresCell(typeOID uint32, text []byte) (driver.Value, error) {
	if text == nil {
		return nil, nil
	}
	switch typeOID {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return strconv.ParseInt(string(text), 10, 64)
	case pgtype.BoolOID:
		return truth(text[0] == 't'), nil
	case pgtype.ByteaOID:
		return pgtype.ByteaCodec{}.DecodeValue(nil, typeOID, pgtype.TextFormatCode, text)
	case pgtype.TimestamptzOID:
		if at, err := time.Parse("2006-01-02 15:04:05Z07", string(text)); err == nil { // an application may have written 'infinity'
			return at.UTC().Format(TimeLayout), nil
		}
	}
	return unescapeText(string(text)), nil
}
