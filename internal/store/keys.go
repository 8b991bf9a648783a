package store

import (
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/store/dialect"
)

// A Numbered is a table whose rows get their keys from the database, with the columns that an INSERT gives.
type Numbered struct {
	Table, Key string
	Columns    []string
}

func (n *Numbered) head(columns []string) string {
	return "INSERT INTO " + n.Table + " (" + strings.Join(columns, ", ") + ")"
}

// ReserveKeys has the next [Query.Flush] fetch keys for so many new rows, if the database gives them out ahead.
// Their INSERT then needs no answer. Keys that stay unused are lost, as are those of a transaction that is undone.
func (t *Tx) ReserveKeys(n *Numbered, rows int) {
	next := t.Store.Dialect.NextKeys
	if next == "" {
		return
	}
	if t.reserved == nil {
		t.reserved = map[*Numbered][]int64{}
	}
	t.Later(func(r Row) bool {
		var key int64
		r.Scan(&key)
		t.reserved[n] = append(t.reserved[n], key)
		return true
	}, next, n.Table, n.Key, rows)
}

// InsertNumbered inserts rows, whose keys rise in their order. It gives those, unless that would take a round trip.
func (t *Tx) InsertNumbered(n *Numbered, args []any) (keys []int64) {
	width := len(n.Columns)
	rows, reserved := len(args)/width, t.reserved[n]
	if rows == 0 {
		return nil
	}
	if rows <= len(reserved) {
		keyed := make([]any, 0, len(args)+rows)
		for i, key := range reserved[:rows] {
			keyed = append(append(keyed, key), args[i*width:][:width]...)
		}
		t.InsertRows(n.head(slices.Concat([]string{n.Key}, n.Columns)), width+1, keyed, "")
		t.reserved[n] = reserved[rows:]
		return reserved[:rows]
	}
	delete(t.reserved, n) // they are lower than those that the database now chooses
	t.InsertRows(n.head(n.Columns), width, args, "")
	var last int64
	if t.Store.Dialect.LastKey == "" || !t.First(t.Store.Dialect.LastKey).Scan(&last) {
		return nil
	}
	keys = make([]int64, rows)
	for i := range keys {
		keys[i] = last - int64(rows-1-i)
	}
	return keys
}

// InsertOne is InsertNumbered for one row, whose key it always gives.
func (t *Tx) InsertOne(n *Numbered, args ...any) (key int64) {
	if len(t.reserved[n]) > 0 {
		return t.InsertNumbered(n, args)[0]
	}
	return t.Insert(n.Key, n.head(n.Columns)+" VALUES ("+dialect.Placeholders(len(args))+")", args...)
}
