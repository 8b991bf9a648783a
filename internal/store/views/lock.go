package views

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

// A LockParty holds a lock, or waits for it.
type LockParty struct {
	Lock       string
	Waits      bool
	Grant      model.GrantKey // of a holder
	Slots      int            // how many holders this one allows
	Process    string
	Subprocess string
	Status     model.Status // the process's; "" once it has been purged
	Since      time.Time
}

// LockParties lists, lock by lock, the holders and then the waiters, each oldest first.
func LockParties(ctx context.Context, s *store.Store) (parties []LockParty, err error) {
	err = s.Read(ctx, func(q *store.Query) {
		parties = nil
		// One statement, so that a lock which changes hands is seen on one side only.
		for r := range q.Rows("SELECT g.lock_id lock_id, 0 waits, g.taken_at since, g.grant_key serial, g.slots, g.process_id, g.subprocess_id, p.status" +
			" FROM bose_grant g LEFT JOIN bose_process p ON p.process_key = g.process_key" +
			" UNION ALL SELECT e.lock_id, 1, e.parked_at, e.event_id, e.slots, e.process_id, e.subprocess_id, p.status" +
			" FROM bose_event e /*+ INDEX bose_event_due */ LEFT JOIN bose_process p ON p.process_key = e.process_key" +
			" WHERE e.ACTIVATE_FG = 'P' ORDER BY 1, 2, 3, 4") {
			var p LockParty
			var waits, serial int64
			r.Scan(&p.Lock, &waits, &p.Since, &serial, &p.Slots, &p.Process, &p.Subprocess, (*string)(&p.Status))
			p.Waits, p.Slots = waits != 0, max(1, p.Slots)
			if !p.Waits {
				p.Grant = model.GrantKey(serial)
			}
			if p.Waits && p.Subprocess == "" {
				p.Subprocess = model.RequestSubprocess(model.EventID(serial))
			}
			parties = append(parties, p)
		}
	})
	return parties, err
}
