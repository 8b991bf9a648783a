package store

import (
	"fmt"
	"strconv"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// timeLayout is how both databases hold a time, always in UTC.
const timeLayout = "2006-01-02 15:04:05.000000"

// lastTime is the latest time that both databases can hold.
var lastTime = time.Date(9999, 12, 31, 23, 59, 59, 999999000, time.UTC)

func timeArg(t time.Time) any {
	switch {
	case t.IsZero():
		return nil
	case t.Before(model.First):
		t = model.First
	case t.After(lastTime):
		t = lastTime
	}
	return t.UTC().Format(timeLayout)
}

// textColumn scans text, and NULL as the empty text.
type textColumn string

func (c *textColumn) Scan(value any) error {
	switch value := value.(type) {
	case nil:
		*c = ""
	case string:
		*c = textColumn(value)
	case []byte:
		*c = textColumn(value)
	default:
		*c = textColumn(fmt.Sprint(value))
	}
	return nil
}

// intColumn scans an integer, and NULL as 0, without database/sql's detour through text.
type intColumn int64

func (c *intColumn) Scan(value any) error {
	switch value := value.(type) {
	case nil:
		*c = 0
	case int64:
		*c = intColumn(value)
	default:
		var text textColumn
		_ = text.Scan(value) // takes anything
		n, err := strconv.ParseInt(string(text), 10, 64)
		*c = intColumn(n)
		if err != nil {
			return &unreadableError{err}
		}
	}
	return nil
}

// timeColumn scans a time, and NULL as the zero time.
type timeColumn time.Time

func (c *timeColumn) Scan(value any) error {
	var text textColumn
	_ = text.Scan(value) // takes anything
	if text == "" {
		*c = timeColumn{}
		return nil
	}
	t, err := time.Parse(time.DateTime, string(text))
	*c = timeColumn(t)
	if err != nil {
		return &unreadableError{err}
	}
	return nil
}

// realNow is the database's clock, which leases follow. It is read once for each
// transaction, when first asked for.
func (q *query) realNow() time.Time {
	if q.dbTime.IsZero() {
		if q.store.dialect.remote {
			q.hasNew = new(bool)
			q.first("SELECT UTC_TIMESTAMP(6), "+q.existsNew()).scan(&q.dbTime, q.hasNew)
		} else {
			q.dbTime = time.Now().UTC().Truncate(time.Microsecond)
		}
	}
	return q.dbTime
}

// now is the clock of due times and logs: the database's, unless it was replaced.
func (q *query) now() time.Time {
	if q.dueTime.IsZero() {
		q.dueTime = q.store.dueClock(q.realNow())
	}
	return q.dueTime
}
