package transfer

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/store"
	schema "github.com/bose-workflow/bose/sql"
)

// One commit of the target takes this many rows, or about this many bytes.
const (
	batchRows  = 2000
	batchBytes = 4 << 20
)

// A tally sums up a table's rows in a way that depends on neither their order nor their database.
type tally struct {
	rows int
	sum  uint64
}

func (t *tally) add(row []sql.NullString) {
	hash := sha256.New()
	for _, cell := range row {
		_, _ = fmt.Fprintf(hash, "%t %d %s", cell.Valid, len(cell.String), cell.String) // a hash takes any write
	}
	t.rows++
	t.sum += binary.BigEndian.Uint64(hash.Sum(nil))
}

// copyTable copies a table, unless an earlier run has, and checks the copy.
func (t *transfer) copyTable(ctx context.Context, table schema.Table) (Table, error) {
	before := t.done
	have, err := readRows(ctx, t.to, table, "", nil)
	if err != nil {
		return Table{}, err
	}
	var want tally
	if have.rows > 0 {
		want, err = readRows(ctx, t.from, table, movedSuffix, nil)
	}
	if err == nil && (have.rows == 0 || have != want) {
		want, err = t.copyRows(ctx, table)
		if err == nil {
			have, err = readRows(ctx, t.to, table, "", nil)
		}
	}
	switch {
	case err != nil:
		return Table{}, err
	case have != want:
		return Table{}, fmt.Errorf("the source has %d rows with the checksum %016x, and the copy %d with %016x", want.rows, want.sum, have.rows, have.sum)
	}
	t.done = before + want.rows
	t.progress(t.done, t.total)
	return Table{table.Name, want.rows, fmt.Sprintf("%016x", want.sum)}, t.copyCounter(ctx, table)
}

// readRows reads a whole table, with its times in one spelling. If batch is not nil, it gets
// the rows a few at a time; first is set for the first few, which may come again after an outage.
func readRows(ctx context.Context, s *store.Store, table schema.Table, suffix string, batch func(rows [][]sql.NullString, first bool) error) (sum tally, err error) {
	columns := strings.Split(table.Columns, ", ")
	var failed error // the error of batch, which is none of this store's
	err = s.Read(ctx, func(q *store.Query) {
		sum, failed = tally{}, nil
		var rows [][]sql.NullString
		size, first := 0, true
		for r := range q.Rows("SELECT " + table.Columns + " FROM " + table.Name + suffix) {
			row := scanRow(q, r, columns)
			sum.add(row)
			if batch == nil || q.Err != nil {
				continue
			}
			for _, cell := range row {
				size += len(cell.String)
			}
			rows = append(rows, row)
			if len(rows) == batchRows || size >= batchBytes {
				failed = batch(rows, first)
				if failed != nil {
					return
				}
				rows, size, first = nil, 0, false
			}
		}
		if batch != nil && q.Err == nil {
			failed = batch(rows, first)
		}
	})
	if err == nil {
		err = failed
	}
	return sum, err
}

func isTime(column string) bool { return strings.HasSuffix(column, "_at") || column == "lease_until" }

func scanRow(q *store.Query, r store.Row, columns []string) []sql.NullString {
	row, times, targets := make([]sql.NullString, len(columns)), make([]time.Time, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		targets[i] = &row[i]
		if isTime(column) {
			targets[i] = &times[i]
		}
	}
	r.Scan(targets...)
	for i, at := range times {
		if !at.IsZero() {
			row[i] = sql.NullString{String: fmt.Sprint(q.Time(at)), Valid: true}
		}
	}
	return row
}

func (t *transfer) copyRows(ctx context.Context, table schema.Table) (tally, error) {
	types, err := columnTypes(ctx, t.to, table)
	if err != nil {
		return tally{}, err
	}
	before := t.done
	return readRows(ctx, t.from, table, movedSuffix, func(rows [][]sql.NullString, first bool) error {
		err := t.to.Write(ctx, func(tx *store.Tx) {
			changeMark(tx, t.arriving, t.arriving)
			if first {
				tx.Exec("DELETE FROM " + table.Name)
			}
			var args []any
			for _, row := range rows {
				for i, cell := range row {
					args = append(args, argument(cell, types[i]))
				}
			}
			tx.InsertRows("INSERT INTO "+table.Name+" ("+table.Columns+")", len(types), args, "")
		})
		if first {
			t.done = before
		}
		t.done += len(rows)
		t.progress(t.done, t.total)
		return err
	})
}

// columnTypes gives the names that a store's database has for the types of a table's columns.
func columnTypes(ctx context.Context, s *store.Store, table schema.Table) (names []string, err error) {
	err = s.Read(ctx, func(q *store.Query) {
		rows, err := q.Conn.QueryContext(ctx, "SELECT "+table.Columns+" FROM "+table.Name+" LIMIT 0")
		if err != nil {
			q.Fail(err)
			return
		}
		defer rows.Close()
		types, err := rows.ColumnTypes()
		names = nil
		for _, t := range types {
			names = append(names, t.DatabaseTypeName())
		}
		q.Fail(err)
		q.Fail(rows.Err())
	})
	return names, err
}

// argument gives a cell as a column of that type takes it.
func argument(cell sql.NullString, columnType string) any {
	switch {
	case !cell.Valid:
		return nil
	case strings.Contains(columnType, "BLOB") || columnType == "BYTEA":
		return []byte(cell.String)
	case strings.Contains(columnType, "INT"):
		if n, err := strconv.ParseInt(cell.String, 10, 64); err == nil {
			return n
		}
	}
	return cell.String
}

// copyCounter makes the target go on from the last key that the source gave out.
// Snapshots and commands remember the keys of rows that are gone, so none may be used again.
func (t *transfer) copyCounter(ctx context.Context, table schema.Table) error {
	key, _, _ := strings.Cut(table.Columns, ", ")
	var last int64
	err := t.from.Read(ctx, func(q *store.Query) {
		var err error
		last, err = t.from.Dialect.Counter.Read(ctx, q.Conn, table.Name+movedSuffix, key)
		q.Fail(err)
	})
	if err != nil || last == 0 {
		return err
	}
	return t.to.WriteEach(ctx, func(q *store.Query) { q.Fail(t.to.Dialect.Counter.Set(ctx, q.Conn, table.Name, key, last)) })
}
