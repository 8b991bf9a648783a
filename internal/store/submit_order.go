package store

import "time"

// keepPlace moves a due time in the past up to that of the last trigger that is
// due for the same process or lock. The queue is in the order of due times, so
// it would otherwise overtake what was sent before it.
func (t *tx) keepPlace(p *placement) {
	due := &p.Trigger.Due
	if due.IsZero() || !due.Before(t.now()) || t.store.check(&p.Submission) != nil {
		return
	}
	behind := func(where string, key any) {
		var last time.Time
		t.first("SELECT MAX(due_at) FROM bose_event"+where+" AND ACTIVATE_FG IN ('R', 'P', 'H', 'K') AND due_at <= ?", key, t.now()).scan(&last)
		if last.After(*due) {
			*due = last
		}
	}
	if process, found := t.processesByID([]string{p.Process})[p.Process]; found {
		behind(t.ofProcess(), process.key)
	}
	if p.Trigger.Lock != "" {
		behind(t.index("bose_event_lock")+" WHERE lock_id = ?", p.Trigger.Lock)
	}
}
