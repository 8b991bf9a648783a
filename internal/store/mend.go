package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// Somebody may write a value into bose_event that its column cannot hold, which
// SQLite allows, and MySQL for a zero date. Whoever then fails to read a row mends the
// queue: the value is replaced and the row is marked. Its process's next claim makes it an incident.

// An unreadableError is a stored value that is not of its column's kind.
type unreadableError struct{ error }

// MarkMended is the mark of a row that was mended, whose cause says what it held.
const MarkMended model.Mark = "mended"

// The columns of bose_event that are read as times, and as integers.
var (
	triggerTimes    = []string{"due_at", "failed_at"}
	triggerIntegers = []string{"process_key", "grant_key", "deaths", "version", "slots", "wait_id"}
)

// A mend replaces one value.
type mend struct {
	trigger      model.TriggerID
	column, held string
	value        any
	cause        string // "" if the row can go on as it is
}

// MendQueue replaces the values in bose_event that cannot be read, and says whether there were any.
func MendQueue(ctx context.Context, s *Store) (found bool, err error) {
	mends, err := Fetch(ctx, s, findMends)
	if err != nil || len(mends) == 0 {
		return false, err
	}
	err = s.Write(ctx, func(t *Tx) {
		found = false
		for _, m := range mends {
			changed := t.Change("UPDATE bose_event SET "+m.column+" = ? WHERE event_id = ? AND COALESCE(CAST("+m.column+" AS CHAR), '') = ?", m.value, m.trigger, m.held)
			found = found || changed > 0
			if changed > 0 && m.cause != "" {
				t.Exec("UPDATE bose_event SET mark = ?, cause = ? WHERE event_id = ? AND ACTIVATE_FG <> 'E'", string(MarkMended), OrNull(m.cause), m.trigger)
			}
		}
		t.Wake = found
	})
	return found, err
}

// findMends reads the whole table, as text. It is for after a failure, and for the purge.
func findMends(q *Query) (mends []mend) {
	now := q.Now()
	columns := slices.Concat(triggerTimes, triggerIntegers)
	asText := "CAST(" + strings.Join(columns, " AS CHAR), CAST(") + " AS CHAR)"
	held := make([]string, len(columns))
	for r := range q.ManyRows("SELECT event_id, ACTIVATE_FG, " + asText + " FROM bose_event") {
		var trigger model.TriggerID
		var state string
		targets := []any{(*int64)(&trigger), &state}
		for i := range held {
			targets = append(targets, &held[i])
		}
		r.Scan(targets...)
		for i, column := range columns {
			m := mend{trigger: trigger, column: column, held: held[i]}
			if m.plan(i < len(triggerTimes), state, now) {
				mends = append(mends, m)
			}
		}
	}
	return mends
}

// plan fills in the new value, and says whether one is needed.
func (m *mend) plan(isTime bool, state string, now time.Time) bool {
	cause := fmt.Sprintf("its %s in bose_event was %.100q, which BOSE did not write", m.column, m.held)
	if !isTime {
		m.value, m.cause = 0, cause+", and is 0 now"
		return new(intColumn).Scan(m.held) != nil
	}
	if state == "N" { // its admission checks the time
		return false
	}
	awaited := m.column == "due_at" && state == "R" // in any other state its time has come already
	if new(timeColumn).Scan(m.held) == nil && (m.held != "" || !awaited) {
		return false
	}
	meant, understood := ParseDue(m.held)
	m.value = meant
	if !understood {
		m.value = now
	}
	if !understood && awaited {
		m.cause = cause + ", so nobody knows when it is due"
	}
	return true
}

// dueLayouts are the ways to write due_at that SQLite's own date functions take.
var dueLayouts = []string{"2006-01-02 15:04:05", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04", "2006-01-02 15:04Z07:00", "2006-01-02"}

// ParseDue reads a due_at that somebody else wrote.
func ParseDue(text string) (due time.Time, ok bool) {
	for _, layout := range dueLayouts {
		parsed, err := time.Parse(layout, strings.Replace(text, "T", " ", 1))
		if err == nil {
			return cmp.Or(parsed.UTC(), model.First), true // the zero time would be stored as NULL, and never fall due
		}
	}
	return due, false
}
