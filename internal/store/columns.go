package store

import (
	"fmt"
	"strconv"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/dialect"
)

// lastTime is the latest time that every database can hold.
var lastTime = time.Date(9999, 12, 31, 23, 59, 59, 999999000, time.UTC)

// Time gives the argument that a time becomes. A statement with many rows need work it out only once.
func (q *Query) Time(t time.Time) any {
	switch {
	case t.IsZero():
		return nil
	case t.Before(model.First):
		t = model.First
	case t.After(lastTime):
		t = lastTime
	}
	return t.UTC().Format(dialect.TimeLayout)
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

// ParseTime reads a time that was scanned as text.
func (q *Query) ParseTime(text string) (t time.Time) {
	q.Fail((*timeColumn)(&t).Scan(text))
	return t
}

// RealNow is the database's clock, which leases follow. It is read once for each
// transaction, when first asked for.
func (q *Query) RealNow() time.Time {
	clock := q.Store.Dialect.Clock
	switch {
	case !q.dbTime.IsZero():
	case clock == "":
		q.askedAt = time.Now()
		q.dbTime = time.Now().UTC().Truncate(time.Microsecond)
	default:
		q.askTime()
		q.Flush()
	}
	return q.dbTime
}

// askTime has a server's clock read by the next round trip, which also answers AnyNew.
func (q *Query) askTime() {
	q.hasNew, q.askedAt = new(bool), time.Now()
	q.Later(func(r Row) bool { r.Scan(&q.dbTime, q.hasNew); return true }, "SELECT "+q.Store.Dialect.Clock+", "+ExistsNew)
}

// ForgetTime makes the query read the clock again when it is next asked for the time.
func (q *Query) ForgetTime() { q.dbTime, q.dueTime = time.Time{}, time.Time{} }

// NotBefore moves the query's clock of due times on to a time that was read earlier, if it has been set back since.
func (q *Query) NotBefore(earlier time.Time) {
	if q.Now().Before(earlier) {
		q.dueTime = earlier
	}
}

// SkipNew makes AnyNew say false from now on.
func (q *Query) SkipNew() {
	q.AnyNew()
	*q.hasNew = false
}

// Now is the clock of due times and logs: the database's, unless it was replaced.
func (q *Query) Now() time.Time {
	if q.dueTime.IsZero() {
		q.dueTime = q.Store.dueClock(q.RealNow())
	}
	return q.dueTime
}

// AtLatest gives the latest that the clock of due times can have shown at a past moment of this host's.
func (q *Query) AtLatest(moment time.Time) time.Time {
	now := q.Now()
	if q.Store.ClockReplaced() {
		return now
	}
	return now.Add(min(0, moment.Sub(q.askedAt)+time.Microsecond)) // now was cut to whole microseconds
}

// ExistsNew is the condition that an application has inserted a row which nobody has admitted yet.
const ExistsNew = "EXISTS (SELECT 1 FROM bose_event /*+ INDEX bose_event_due */ WHERE ACTIVATE_FG = 'N')"

// AnyNew says whether there were rows to admit when the query first asked.
func (q *Query) AnyNew() bool {
	q.RealNow() // on a server, this asks too
	if q.hasNew == nil {
		q.hasNew = new(bool)
		q.First("SELECT " + ExistsNew).Scan(q.hasNew)
	}
	return *q.hasNew
}
