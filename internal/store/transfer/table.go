package transfer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/lazy"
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
	source, target := reading{t.from, table, movedSuffix, t.homeOf(table)}, reading{t.to, table, "", "''"}
	have, err := target.all(ctx, nil)
	if err != nil {
		return Table{}, err
	}
	var want tally
	if have.rows > 0 {
		want, err = source.all(ctx, nil)
	}
	if err == nil && (have.rows == 0 || have != want) {
		want, err = t.copyRows(ctx, source)
		if err == nil {
			have, err = target.all(ctx, nil)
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

// homeOf gives the SQL for the id that places a row r of the source on a shard of the target.
func (t *transfer) homeOf(table schema.Table) string {
	switch home, column := table.Home(); {
	case t.to.Sharded() && home == schema.ByColumn:
		return column
	case t.to.Sharded() && home == schema.ByProcessKey:
		return "(SELECT p.process_id FROM bose_process" + movedSuffix + " p WHERE p.process_key = r.process_key)"
	}
	return "''"
}

// A reading is one table of one store.
type reading struct {
	store  *store.Store
	table  schema.Table
	suffix string
	home   string // see homeOf
}

// A row has its times in one spelling.
type row struct {
	cells []sql.NullString
	home  string
}

// errCutOff says that some rows had been given out when the connection was lost.
var errCutOff = errors.New("the source's connection was lost in the middle of the table")

// all reads the whole table. If batch is not nil, it gets the rows a few at a time.
func (r reading) all(ctx context.Context, batch func([]row) error) (sum tally, err error) {
	err = r.store.Each(ctx, func(shard *store.Store) error {
		part, err := r.onShard(ctx, shard, batch)
		sum.rows, sum.sum = sum.rows+part.rows, sum.sum+part.sum
		return err
	})
	return sum, err
}

func (r reading) onShard(ctx context.Context, shard *store.Store, batch func([]row) error) (sum tally, err error) {
	isTime := timesOf(r.table)
	var failed error // one that is none of this store's
	var given bool
	err = shard.Read(ctx, func(q *store.Query) {
		if given {
			failed = cmp.Or(failed, errCutOff)
			return
		}
		sum = tally{}
		var rows []row
		size := 0
		for found := range q.ManyRows("SELECT " + r.table.Columns + ", " + r.home + " FROM " + r.table.Name + r.suffix + " r") {
			next := scanRow(q, found, isTime)
			sum.add(next.cells)
			if batch == nil || q.Err != nil {
				continue
			}
			for _, cell := range next.cells {
				size += len(cell.String)
			}
			rows = append(rows, next)
			if len(rows) == batchRows || size >= batchBytes {
				given, failed = true, batch(rows)
				if failed != nil {
					return
				}
				rows, size = nil, 0
			}
		}
		if len(rows) > 0 && q.Err == nil {
			given, failed = true, batch(rows)
		}
	})
	return sum, cmp.Or(failed, err)
}

var (
	changedTable = lazy.Regexp(`(?m)^(?:CREATE|ALTER) TABLE (?:IF NOT EXISTS )?(\w+)`)
	timeColumn   = lazy.Regexp(`(\w+) +DATETIME\b`)
)

// timesOf says of each column of a table whether it holds a time. SQLite's types do not tell, so it reads MySQL's migrations.
func timesOf(table schema.Table) (isTime []bool) {
	times := map[string]bool{}
	for _, statement := range slices.Concat(schema.Migrations(config.MySQL)...) {
		changed := changedTable().FindStringSubmatch(statement)
		if changed == nil || changed[1] != table.Name {
			continue
		}
		for _, column := range timeColumn().FindAllStringSubmatch(statement, -1) {
			times[column[1]] = true
		}
	}
	for column := range strings.SplitSeq(table.Columns, ", ") {
		isTime = append(isTime, times[column])
	}
	return isTime
}

func scanRow(q *store.Query, r store.Row, isTime []bool) (found row) {
	cells, times, targets := make([]sql.NullString, len(isTime)), make([]time.Time, len(isTime)), make([]any, len(isTime)+1)
	for i := range cells {
		targets[i] = &cells[i]
		if isTime[i] {
			targets[i] = &times[i]
		}
	}
	targets[len(cells)] = &found.home
	r.Scan(targets...)
	for i, at := range times {
		if !at.IsZero() {
			cells[i] = sql.NullString{String: fmt.Sprint(q.Time(at)), Valid: true}
		}
	}
	found.cells = cells
	return found
}

// copyRows replaces the target's rows. It starts over a few times if the source's connection is lost.
func (t *transfer) copyRows(ctx context.Context, source reading) (sum tally, err error) {
	types, err := columnTypes(ctx, t.to, source.table)
	if err != nil {
		return sum, err
	}
	before := t.done
	for range 3 {
		t.done = before
		err = t.to.Each(ctx, func(shard *store.Store) error { return t.clear(ctx, shard, source.table) })
		if err != nil {
			return sum, err
		}
		sum, err = source.all(ctx, func(rows []row) error {
			t.done += len(rows)
			defer t.progress(t.done, t.total)
			return store.Split(ctx, t.to, rows, func(r row) string { return r.home }, func(shard *store.Store, some []row) error {
				return t.write(ctx, shard, func(tx *store.Tx) { insert(tx, source.table, types, some) })
			})
		})
		if !errors.Is(err, errCutOff) {
			break
		}
	}
	return sum, err
}

// write commits work on a shard of the target, unless a later run has taken that over.
func (t *transfer) write(ctx context.Context, shard *store.Store, work func(*store.Tx)) error {
	return shard.Write(ctx, func(tx *store.Tx) {
		updateMark(tx, tx.Copy("bose_meta"), t.arriving, t.arriving)
		work(tx)
	})
}

// clear removes what an earlier run has copied of a table.
func (t *transfer) clear(ctx context.Context, shard *store.Store, table schema.Table) (err error) {
	statement := "DELETE FROM " + table.Name
	if shard.Sharded() { // Vitess limits the time of a transaction
		statement += " LIMIT " + strconv.Itoa(batchRows)
	}
	for removed := 1; removed > 0 && err == nil; {
		err = t.write(ctx, shard, func(tx *store.Tx) { removed = tx.Change(statement) })
	}
	return err
}

func insert(tx *store.Tx, table schema.Table, types []string, rows []row) {
	columns, width := table.Columns, len(types)
	home, column := table.Home()
	addsHome := tx.Store.Sharded() && home == schema.ByProcessKey
	if addsHome {
		columns, width = columns+", "+column, width+1
	}
	var args []any
	for _, r := range rows {
		for i, cell := range r.cells {
			args = append(args, argument(cell, types[i]))
		}
		if addsHome {
			args = append(args, r.home)
		}
	}
	tx.InsertRows("INSERT INTO "+table.Name+" ("+columns+")", width, args, "")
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
	counters, err := store.Gather(ctx, t.from, func(q *store.Query) []int64 {
		last, err := t.from.Dialect.Counter.Read(ctx, q.Conn, table.Name+movedSuffix, key)
		q.Fail(err)
		return []int64{last}
	})
	if err != nil {
		return err
	}
	last := slices.Max(counters)
	t.lastKey = max(t.lastKey, last)
	if last == 0 || t.to.Sharded() { // shards get new eras in the end
		return nil
	}
	return t.to.WriteEach(ctx, func(q *store.Query) { q.Fail(t.to.Dialect.Counter.Set(ctx, q.Conn, table.Name, key, last)) })
}
