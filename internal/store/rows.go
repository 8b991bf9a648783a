package store

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/store/dialect"
)

// InsertRows runs "head VALUES (...), (...) tail" over args, which holds rows of
// width values each, in as few statements as the database takes well.
func (q *Query) InsertRows(head string, width int, args []any, tail string) {
	row := dialect.Placeholders(width)
	if q.Store.Sharded() {
		head, row, width, args = placeRows(head, width, args)
	}
	for batch := range batches(q, width, args) {
		rows, passed := q.Store.Dialect.Rows(head, row, width, batch)
		q.Exec(head+" "+rows+tail, passed...)
	}
}

// UpdateRows changes rows that the transaction has locked.
func (t *Tx) UpdateRows(u dialect.Update, args []any) {
	columns, d := u.Columns(), t.Store.Dialect
	switch {
	case len(args) == len(columns):
		t.Exec("UPDATE "+u.Table+" SET "+strings.Join(u.Set, " = ?, ")+" = ? WHERE "+strings.Join(u.Key, " = ? AND ")+" = ?",
			slices.Concat(args[len(args)-len(u.Set):], args[:len(u.Key)])...)
	case len(u.Key) > d.UpdateKeys:
		t.InsertRows("INSERT INTO "+u.Table+" ("+strings.Join(columns, ", ")+")", len(columns), args, t.OrUpdate(strings.Join(u.Key, ", "), u.Set...))
	default:
		for batch := range batches(t.Query, len(columns), args) {
			for _, s := range d.Update(u, batch) {
				t.Exec(s.Text, s.Args...)
			}
		}
	}
}

// batches gives the rows of each statement. It first turns their times into what the database takes.
func batches(q *Query, width int, args []any) iter.Seq[[]any] {
	var last time.Time // most rows have the same one
	var written any
	for i, arg := range args {
		if at, isTime := arg.(time.Time); isTime {
			if !at.Equal(last) {
				last, written = at, q.Time(at)
			}
			args[i] = written
		}
	}
	return func(yield func([]any) bool) {
		for rest := args; len(rest) > 0 && q.Err == nil; {
			n := width * q.Store.Dialect.Batch(width, rest, q.Store.MaxValue)
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// OrUpdate ends an INSERT so that a row whose key exists gets these columns instead.
func (q *Query) OrUpdate(key string, columns ...string) string {
	return q.Store.Dialect.OrUpdate(key, columns...)
}
