package store

import (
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

// markMended is the mark of a row that was mended, whose cause says what it held.
const markMended model.Mark = "mended"

// The columns of bose_event that are read as times, and as integers.
var (
	eventTimes    = []string{"due_at", "failed_at"}
	eventIntegers = []string{"process_key", "grant_key", "deaths", "version", "slots", "wait_id"}
)

// A mend replaces one value.
type mend struct {
	event        model.EventID
	column, held string
	value        any
	cause        string // "" if the row can go on as it is
}

// mendQueue replaces the values in bose_event that cannot be read, and says whether there were any.
func (s *Store) mendQueue(ctx context.Context) (found bool, err error) {
	var mends []mend
	err = s.read(ctx, func(q *query) { mends = q.findMends() })
	if err != nil || len(mends) == 0 {
		return false, err
	}
	err = s.write(ctx, func(t *tx) {
		found = false
		for _, m := range mends {
			changed := t.exec("UPDATE bose_event SET "+m.column+" = ? WHERE event_id = ? AND COALESCE(CAST("+m.column+" AS CHAR), '') = ?", m.value, m.event, m.held)
			found = found || changed > 0
			if changed > 0 && m.cause != "" {
				t.exec("UPDATE bose_event SET mark = ?, cause = ? WHERE event_id = ? AND ACTIVATE_FG <> 'E'", string(markMended), orNull(m.cause), m.event)
			}
		}
		t.ring = found
	})
	return found, err
}

// findMends reads the whole table, as text. It is for after a failure, and for the purge.
func (q *query) findMends() (mends []mend) {
	now := q.now()
	columns := slices.Concat(eventTimes, eventIntegers)
	asText := "CAST(" + strings.Join(columns, " AS CHAR), CAST(") + " AS CHAR)"
	held := make([]string, len(columns))
	for r := range q.rows("SELECT event_id, ACTIVATE_FG, " + asText + " FROM bose_event") {
		var event model.EventID
		var state string
		targets := []any{(*int64)(&event), &state}
		for i := range held {
			targets = append(targets, &held[i])
		}
		r.scan(targets...)
		for i, column := range columns {
			m := mend{event: event, column: column, held: held[i]}
			if m.plan(i < len(eventTimes), state, now) {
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
	meant, understood := parseDue(m.held)
	m.value = meant
	if !understood {
		m.value = now
	}
	if !understood && awaited {
		m.cause = cause + ", so nobody knows when it is due"
	}
	return true
}

// failMended makes an incident of a mended trigger, whose process this transaction has claimed.
func (t *tx) failMended(c *Claim, e eventRow) {
	var cause string
	t.first("SELECT cause FROM bose_event WHERE event_id = ?", e.ID).scan(&cause)
	t.openIncident(model.Settlement{Event: e.ID, Cause: cause, Dump: cause + ": retry to apply it now, or discard it"})
	t.reviewIncidents(e.process, nil, c.Process.Status)
	c.Process.Status = model.Errored
}
