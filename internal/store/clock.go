package store

import "time"

// A query reads the database's clock once, when it is first asked for the time. On a server,
// the same statement finds out whether applications have inserted rows.
type clockState struct {
	real    time.Time // the database's clock, once it has been read
	askedAt time.Time // this host's, just before that
	due     time.Time
	hasNew  *bool // whether there were rows to admit, once that has been asked
}

// A Clock is the times that a query goes by.
type Clock struct{ q *Query }

// Clock gives the query's clock.
func (q *Query) Clock() Clock { return Clock{q} }

// Now is the clock of due times and logs: the database's, unless it was replaced.
func (q *Query) Now() time.Time {
	if q.clock.due.IsZero() {
		q.clock.due = q.Store.dueClock(q.Clock().Real())
	}
	return q.clock.due
}

// Real is the database's clock, which leases follow.
func (c Clock) Real() time.Time {
	state := &c.q.clock
	switch {
	case !state.real.IsZero():
	case c.q.Store.Dialect.Clock == "":
		state.askedAt = time.Now()
		state.real = time.Now().UTC().Truncate(time.Microsecond)
	default:
		c.ask()
		c.q.Flush()
	}
	return state.real
}

// ask has a server's clock read by the next round trip, which also answers AnyNew.
func (c Clock) ask() {
	state := &c.q.clock
	state.hasNew, state.askedAt = new(bool), time.Now()
	c.q.Later(func(r Row) bool { r.Scan(&state.real, state.hasNew); return true }, "SELECT "+c.q.Store.Dialect.Clock+", "+ExistsNew)
}

// Forget makes the query read the clock again when it is next asked for the time.
func (c Clock) Forget() { c.q.clock.real, c.q.clock.due = time.Time{}, time.Time{} }

// NotBefore moves the clock of due times on to a time that was read earlier, if it has been set back since.
func (c Clock) NotBefore(earlier time.Time) {
	if c.q.Now().Before(earlier) {
		c.q.clock.due = earlier
	}
}

// AtLatest gives the latest that the clock of due times can have shown at a past moment of this host's.
func (c Clock) AtLatest(moment time.Time) time.Time {
	now := c.q.Now()
	if c.q.Store.ClockReplaced() {
		return now
	}
	return now.Add(min(0, moment.Sub(c.q.clock.askedAt)+time.Microsecond)) // now was cut to whole microseconds
}

// ExistsNew is the condition that an application has inserted a row which nobody has admitted yet.
const ExistsNew = "EXISTS (SELECT 1 FROM bose_event /*+ INDEX bose_event_due */ WHERE ACTIVATE_FG = 'N')"

// AnyNew says whether there were rows to admit when the query first asked.
func (q *Query) AnyNew() bool {
	q.Clock().Real() // on a server, this asks too
	if q.clock.hasNew == nil {
		q.clock.hasNew = new(bool)
		q.First("SELECT " + ExistsNew).Scan(q.clock.hasNew)
	}
	return *q.clock.hasNew
}

// SkipNew makes AnyNew say false from now on.
func (t *Tx) SkipNew() {
	t.AnyNew()
	*t.clock.hasNew = false
}
