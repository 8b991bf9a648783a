package store

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// A DispatcherView is a dispatcher whose lease has not run out.
type DispatcherView struct {
	Host    string
	PID     int
	Started time.Time
}

// Dispatchers lists the live dispatchers, oldest first.
func (s *Store) Dispatchers(ctx context.Context) (views []DispatcherView, err error) {
	err = s.read(ctx, func(q *query) {
		views = nil
		for r := range q.rows("SELECT host, pid, started_at FROM bose_dispatcher WHERE lease_until > ? ORDER BY dispatcher_key", q.realNow()) {
			var v DispatcherView
			r.scan(&v.Host, &v.PID, &v.Started)
			views = append(views, v)
		}
	})
	return views, err
}

// Totals count what the store holds.
type Totals struct {
	Processes                map[model.Status]int // by stored status, so none is Running
	Due, Later, Parked, Kept int                  // triggers; those that are held count as kept
	Incidents, Failed        int                  // failed triggers, with and without an incident
	Lag                      time.Duration        // since the oldest due trigger fell due
	Launchable, Launched     int                  // commands
}

// Totals counts processes, triggers and commands.
func (s *Store) Totals(ctx context.Context) (t Totals, err error) {
	err = s.read(ctx, func(q *query) {
		t = Totals{Processes: map[model.Status]int{}}
		for r := range q.rows("SELECT status, COUNT(*) FROM bose_process" + q.index("bose_process_status") + " GROUP BY status") {
			var status string
			var n int
			r.scan(&status, &n)
			t.Processes[model.Status(status)] = n
		}
		events := "bose_event" + q.index("bose_event_due") + " WHERE "
		t.Due = q.count(events+"ACTIVATE_FG = 'R' AND due_at <= ?", q.now())
		t.Later = q.count(events+"ACTIVATE_FG = 'R' AND due_at > ?", q.now())
		t.Parked = q.count(events + "ACTIVATE_FG = 'P'")
		t.Kept = q.count(events + "ACTIVATE_FG IN ('K', 'H')")
		t.Incidents, t.Failed = q.count(events+withIncident), q.count(events+loneFailure)
		t.Launchable, t.Launched = q.count("bose_command WHERE state = 'Q'"), q.count("bose_command WHERE state = 'R'")
		t.Lag = q.lag()
	})
	return t, err
}

// lag is how long the oldest due trigger has waited. A due time from before its
// process existed only orders the trigger, which has waited since the last turn.
func (q *query) lag() time.Duration {
	var oldest time.Time
	q.first("SELECT MIN(CASE WHEN e.due_at < p.created_at THEN p.updated_at ELSE e.due_at END)"+
		" FROM (SELECT process_key, due_at FROM bose_event"+q.index("bose_event_due")+
		" WHERE ACTIVATE_FG = 'R' AND due_at <= ? ORDER BY due_at LIMIT 5000) e"+
		" CROSS JOIN bose_process p ON p.process_key = e.process_key", q.now()).scan(&oldest)
	if oldest.IsZero() {
		return 0
	}
	return max(0, q.now().Sub(oldest))
}

// Failures gives the newest incidents, and the newest triggers that failed alone.
func (s *Store) Failures(ctx context.Context, limit int) (incidents, alone []EventView, err error) {
	err = s.read(ctx, func(q *query) {
		newest := func(condition string) []EventView {
			const order = " ORDER BY failed_at DESC, event_id DESC"
			ids := column[model.EventID](q, "SELECT event_id FROM bose_event"+q.index("bose_event_due")+" WHERE "+condition+order+" LIMIT ?", limit)
			return q.eventViews(q.byKey()+" WHERE event_id IN (?) AND "+condition+order, ints(ids))
		}
		incidents, alone = newest(withIncident), newest(loneFailure)
	})
	return incidents, alone, err
}
