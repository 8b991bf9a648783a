package store

import (
	"context"
	"fmt"

	"github.com/bose-workflow/bose/internal/model"
)

// A LogCursor is a place in a process's log. The zero cursor is its beginning.
type LogCursor struct {
	turn, next int64 // the first part of that turn that has not been read
}

// String gives the cursor in a form that ParseLogCursor reads.
func (c LogCursor) String() string { return fmt.Sprintf("%d.%d", c.turn, c.next) }

// ParseLogCursor reads what LogCursor.String wrote.
func ParseLogCursor(text string) (c LogCursor, ok bool) {
	_, err := fmt.Sscanf(text, "%d.%d", &c.turn, &c.next)
	return c, err == nil && c.String() == text
}

// logPage is how many bytes one call of Log reads, give or take a row.
const logPage = 4 << 20

// Log gives a process's entries from a cursor on, and the cursor after them. It
// gives a few MiB at a time: call it until it gives none.
func (s *Store) Log(ctx context.Context, key model.ProcessKey, from LogCursor) (entries []model.Entry, next LogCursor, err error) {
	var damage error
	err = s.read(ctx, func(q *query) {
		entries, next, damage = nil, from, nil
		size := 0
		for r := range q.rows("SELECT turn, part, entries FROM bose_log WHERE process_key = ? AND turn >= ? AND (turn > ? OR part >= ?)"+
			" ORDER BY turn, part LIMIT 2000", key, from.turn, from.turn, from.next) {
			var packed []byte
			r.scan(&next.turn, &next.next, &packed)
			next.next++
			if entries, damage = unpackEntries(entries, packed); damage != nil {
				return
			}
			if size += len(packed); size > logPage {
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
func (t *tx) logArgs(args []any, key model.ProcessKey, turn, firstPart int64, entries []model.Entry) []any {
	for i, packed := range packEntries(entries, min(maxPart, t.store.maxValue/2)) {
		args = append(args, int64(key), turn, firstPart+int64(i), packed)
	}
	return args
}

// appendLog adds entries after the process's last turn, if the process still exists.
func (t *tx) appendLog(key model.ProcessKey, entries []model.Entry) {
	var turn, part int64
	if len(entries) == 0 || !t.first("SELECT turn FROM bose_process WHERE process_key = ?"+t.forUpdate(), key).scan(&turn) {
		return
	}
	t.first("SELECT MAX(part) + 1 FROM bose_log WHERE process_key = ? AND turn = ?", key, turn).scan(&part)
	t.insertRows(insertLog, 4, t.logArgs(nil, key, turn, part, entries), "")
}

func (t *tx) noteEntry(format string, args ...any) model.Entry {
	return model.Entry{At: t.now(), Kind: model.Note, Text: fmt.Sprintf(format, args...)}
}

// note adds a remark to a process's log.
func (t *tx) note(key model.ProcessKey, format string, args ...any) {
	t.appendLog(key, []model.Entry{t.noteEntry(format, args...)})
}

// Note adds a remark to a process's log.
func (s *Store) Note(ctx context.Context, processID, text string) error {
	return s.write(ctx, func(t *tx) {
		p, found := t.lockProcess(processID)
		if !found {
			t.fail(unknownProcess(processID))
		}
		t.note(p.key, "%s", text)
	})
}

// byWhom ends a note with the one who acted, if that is known.
func byWhom(name string) string {
	if name == "" {
		return ""
	}
	return " by " + name
}
