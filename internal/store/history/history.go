// Package history keeps each process's log of steps, output and notes, in bose_log.
package history

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

// A Cursor is a place in a process's log. The zero cursor is its beginning.
type Cursor struct {
	turn, next int64 // the first part of that turn that has not been read
}

// String gives the cursor in a form that ParseCursor reads.
func (c Cursor) String() string { return fmt.Sprintf("%d.%d", c.turn, c.next) }

// ParseCursor reads what Cursor.String wrote.
func ParseCursor(text string) (c Cursor, ok bool) {
	_, err := fmt.Sscanf(text, "%d.%d", &c.turn, &c.next)
	return c, err == nil && c.String() == text
}

// logPage is how many bytes one call of Read reads, give or take a row.
const logPage = 4 << 20

// Read gives a process's entries from a cursor on, and the cursor after them. It
// gives a few MiB at a time: call it until it gives none.
func Read(ctx context.Context, s *store.Store, key model.ProcessKey, from Cursor) (entries []model.Entry, next Cursor, err error) {
	var damage error
	err = s.Read(ctx, func(q *store.Query) {
		entries, next, damage = nil, from, nil
		size := 0
		for r := range q.Rows("SELECT turn, part, entries, (SELECT p.script FROM bose_process p WHERE p.process_key = ?) FROM bose_log"+
			" WHERE process_key = ? AND turn >= ? AND (turn > ? OR part >= ?) ORDER BY turn, part LIMIT 2000", key, key, from.turn, from.turn, from.next) {
			var packed []byte
			var script string
			r.Scan(&next.turn, &next.next, &packed, &script)
			next.next++
			entries, damage = unpackEntries(entries, script, packed)
			size += len(packed)
			if damage != nil || size > logPage {
				return
			}
		}
	})
	if err == nil && damage != nil {
		err = fmt.Errorf("the log of turn %d cannot be read: %w", next.turn, damage)
	}
	return entries, next, err
}

const insertLog = "INSERT INTO bose_log (process_key, turn, part, entries)"

// logArgs adds the rows that hold entries to the arguments of insertLog.
func logArgs(t *store.Tx, args []any, key model.ProcessKey, turn, firstPart int64, entries []model.Entry) []any {
	for i, packed := range packEntries(entries, min(maxPart, t.Store.MaxValue/2)) {
		args = append(args, int64(key), turn, firstPart+int64(i), packed)
	}
	return args
}

// AppendAll adds entries after the last turn of each process that still exists. It locks their rows in the order of their
// keys, as claims and commits do. In any other order it would deadlock with those, which costs a second each time on PostgreSQL.
func AppendAll(t *store.Tx, entries map[model.ProcessKey][]model.Entry) {
	t.Later(func(store.Row) bool { return true }, "SELECT process_key FROM bose_process /*+ BY KEY */ WHERE process_key IN (?) ORDER BY process_key FOR UPDATE",
		store.Ints(slices.Collect(maps.Keys(entries))))
	AppendToLocked(t, entries)
}

// AppendToLocked is AppendAll for processes whose rows the transaction has locked.
func AppendToLocked(t *store.Tx, entries map[model.ProcessKey][]model.Entry) {
	var args []any
	for r := range t.Rows("SELECT p.process_key, p.turn, (SELECT MAX(l.part) + 1 FROM bose_log l WHERE l.process_key = p.process_key AND l.turn = p.turn)"+
		" FROM bose_process p /*+ BY KEY */ WHERE p.process_key IN (?)", store.Ints(slices.Collect(maps.Keys(entries)))) {
		var key model.ProcessKey
		var turn, part int64
		r.Scan(&key, &turn, &part)
		args = logArgs(t, args, key, turn, part, entries[key])
	}
	t.InsertRows(insertLog, 4, args, "")
}

// AppendToNew is AppendAll for processes that the transaction has made, and whose logs are still empty.
func AppendToNew(t *store.Tx, entries map[model.ProcessKey][]model.Entry) {
	var args []any
	for key, first := range entries {
		args = logArgs(t, args, key, 0, 0, first)
	}
	t.InsertRows(insertLog, 4, args, "")
}

// NoteEntry makes the entry for a remark.
func NoteEntry(t *store.Tx, format string, args ...any) model.Entry {
	return model.Entry{At: t.Now(), Kind: model.Note, Text: fmt.Sprintf(format, args...)}
}

// Note adds a remark to a process's log.
func Note(t *store.Tx, key model.ProcessKey, format string, args ...any) {
	AppendAll(t, map[model.ProcessKey][]model.Entry{key: {NoteEntry(t, format, args...)}})
}

// ByWhom ends a note with the one who acted, if that is known.
func ByWhom(name string) string {
	if name == "" {
		return ""
	}
	return " by " + name
}

// Write stores the entries of turns.
func Write(t *store.Tx, turns []store.Turn) {
	args := make([]any, 0, 4*len(turns))
	for _, turn := range turns {
		args = logArgs(t, args, turn.Process.Key, turn.Process.Turn+1, 0, turn.Outcome.Log)
	}
	t.InsertRows(insertLog, 4, args, "")
}
