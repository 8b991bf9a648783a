package turns

import (
	"maps"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/locks"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// loadTriggers gives each claim the head of its own queue, its locks and its incidents, and lists those that got any trigger, oldest
// first. A trigger that names a lock first takes it, or is parked. Those of a paused process are held. byKey is filled by the next flush.
func loadTriggers(t *store.Tx, keys []model.ProcessKey, byKey map[model.ProcessKey]*Claim, until time.Time, limit int) (claims []*Claim) {
	var grants map[model.ProcessKey][]model.Grant
	for settled := false; !settled; settled = !settleHead(t, claims, until) {
		for _, c := range claims {
			c.Triggers = nil
		}
		grants = locks.HeldBy(t.Query, keys)
		claims = readHead(t, keys, byKey, until, limit)
	}
	for _, c := range claims {
		c.Triggers = slices.DeleteFunc(c.Triggers, func(tr model.Trigger) bool { return failIfMended(t, c, tr) })
		for i, tr := range c.Triggers {
			if tr.Token.Process == c.Process.Key {
				c.Triggers[i].AnsweredBy = outbox.AnsweredBy(t.Query, tr.Token)
			}
		}
	}
	claims = slices.DeleteFunc(claims, func(c *Claim) bool { return len(c.Triggers) == 0 })
	surround(t.Query, claims, grants)
	return claims
}

// readHead deals the oldest due triggers of processes out to their claims, and lists those claims.
func readHead(t *store.Tx, keys []model.ProcessKey, byKey map[model.ProcessKey]*Claim, until time.Time, limit int) (claims []*Claim) {
	var scanner queue.Scanner
	size := 0
	for r := range t.Rows("SELECT "+queue.WithPayload+" FROM bose_event"+queue.OfProcesses+" AND ACTIVATE_FG = 'R' AND due_at <= ?"+
		locks.Answered(t.Query, "bose_event.process_key")+" ORDER BY due_at, event_id LIMIT ?", store.Ints(keys), until, limit) {
		e := scanner.Scan(r)
		if c := byKey[e.Process]; c != nil {
			if len(c.Triggers) == 0 {
				claims = append(claims, c)
			}
			c.Triggers, size = append(c.Triggers, e.Trigger), size+len(e.Code)+len(e.Data)
		}
		if size > claimBytes {
			break
		}
	}
	return claims
}

// settleHead holds back the triggers of paused processes, or else has those that name a lock take it. It says whether there were any.
func settleHead(t *store.Tx, claims []*Claim, until time.Time) (changed bool) {
	var wanted []string
	paused := map[model.ProcessKey]bool{}
	for _, c := range claims {
		for _, tr := range c.Triggers {
			if c.Process.Paused && !tr.Repairs() {
				paused[c.Process.Key] = true
			}
			if tr.Lock != "" && tr.Grant == 0 {
				wanted = append(wanted, tr.Lock)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(paused)) {
		queue.HoldBack(t, key, until)
	}
	if len(paused) == 0 && len(wanted) > 0 {
		t.Clock().NotBefore(until) // a clock that was set back must not leave them ready for ever
		locks.Touch(t, wanted...)
		locks.HandOver(t)
	}
	return len(paused)+len(wanted) > 0 && t.Err == nil
}

// surround gives claims their locks and their incidents.
func surround(q *store.Query, claims []*Claim, grants map[model.ProcessKey][]model.Grant) {
	q.Flush()
	for _, c := range claims {
		c.Grants = grants[c.Process.Key]
		if c.Process.Status == model.Errored {
			loadIncidents(q, c)
		}
	}
}

// failIfMended makes an incident of a mended trigger, whose process this transaction has claimed.
func failIfMended(t *store.Tx, c *Claim, tr model.Trigger) (failed bool) {
	if tr.Mark != store.MarkMended {
		return false
	}
	var cause string
	t.First("SELECT cause FROM bose_event WHERE event_id = ?", tr.ID).Scan(&cause)
	queue.OpenIncident(t, model.Settlement{Trigger: tr.ID, Cause: cause, Dump: cause + ": retry to apply it now, or discard it"})
	queue.ReviewIncidents(t, c.Process.Key, nil, c.Process.Status)
	c.Process.Status = model.Errored
	return true
}
