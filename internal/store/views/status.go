package views

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/caller"
	"github.com/bose-workflow/bose/internal/store/callqueues"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// A Dispatcher is a dispatcher whose lease has not run out.
type Dispatcher struct {
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Started time.Time `json:"started"`
}

// Dispatchers lists the live dispatchers, oldest first.
func Dispatchers(ctx context.Context, s *store.Store) ([]Dispatcher, error) {
	return store.Fetch(ctx, s, func(q *store.Query) []Dispatcher {
		rows := q.Rows("SELECT host, pid, started_at FROM bose_dispatcher WHERE lease_until > ? ORDER BY dispatcher_key", q.Clock().Real())
		return store.Collect(rows, func(r store.Row, v *Dispatcher) { r.Scan(&v.Host, &v.PID, &v.Started) })
	})
}

// Totals count what the store holds.
type Totals struct {
	Processes                map[model.Status]int // by stored status, so none is Running
	Due, Later, Parked, Kept int                  // triggers; those that are held count as kept
	Incidents, Failed        int                  // failed triggers, with and without an incident
	Lag                      time.Duration        // since the oldest due trigger fell due
	Launchable, Launched     int                  // commands
}

// Count counts processes, triggers and commands.
func Count(ctx context.Context, s *store.Store) (Totals, error) {
	shards, err := store.Gather(ctx, s, func(q *store.Query) []Totals {
		t := Totals{Processes: map[model.Status]int{}}
		for r := range q.Rows("SELECT status, COUNT(*) FROM bose_process /*+ INDEX bose_process_status */ WHERE 1 = 1 /*+ SCOPE script */ GROUP BY status") {
			var status string
			var n int
			r.Scan(&status, &n)
			t.Processes[model.Status(status)] = n
		}
		const triggers = "bose_event e /*+ INDEX bose_event_due */ WHERE 1 = 1 /*+ SCOPE OF e.process_key */ AND "
		const commands = "bose_command c WHERE state = ? /*+ SCOPE OF c.process_key */"
		t.Due = q.Count(triggers+"ACTIVATE_FG = 'R' AND due_at <= ?", q.Now())
		t.Later = q.Count(triggers+"ACTIVATE_FG = 'R' AND due_at > ?", q.Now())
		t.Parked = q.Count(triggers + "ACTIVATE_FG = 'P'")
		t.Kept = q.Count(triggers + "ACTIVATE_FG IN ('K', 'H')")
		t.Incidents, t.Failed = q.Count(triggers+queue.WithIncident), q.Count(triggers+queue.LoneFailure)
		t.Launchable, t.Launched = q.Count(commands, "Q")+q.Count(commands, "W")+q.Count(commands, "J"), q.Count(commands, "R")
		t.Lag = lag(q)
		t.addLetters(q)
		return []Totals{t}
	})
	all := Totals{Processes: map[model.Status]int{}}
	for _, t := range shards {
		all.add(t)
	}
	return all, err
}

// addLetters counts the work on its way to other shards as due, so that the lag shows when it is held up. A letter belongs to no script.
func (t *Totals) addLetters(q *store.Query) {
	if !q.Store.Sharded() || caller.ScopeOf(q.Context()) != nil {
		return
	}
	var letters int
	var oldest time.Time
	q.First("SELECT COUNT(*), MIN(sent_at) FROM bose_letter").Scan(&letters, &oldest)
	if letters > 0 {
		t.Due, t.Lag = t.Due+letters, max(t.Lag, q.Clock().Real().Sub(oldest))
	}
}

func (t *Totals) add(more Totals) {
	for status, n := range more.Processes {
		t.Processes[status] += n
	}
	t.Due += more.Due
	t.Later += more.Later
	t.Parked += more.Parked
	t.Kept += more.Kept
	t.Incidents += more.Incidents
	t.Failed += more.Failed
	t.Launchable += more.Launchable
	t.Launched += more.Launched
	t.Lag = max(t.Lag, more.Lag)
}

// lag is how long the oldest due trigger has waited. A due time from before its
// process existed only orders the trigger, which has waited since the last turn.
func lag(q *store.Query) time.Duration {
	var oldest time.Time
	q.First("SELECT MIN(CASE WHEN e.due_at < p.created_at THEN p.updated_at ELSE e.due_at END)"+
		" FROM (SELECT process_key, due_at FROM bose_event /*+ INDEX bose_event_due */"+
		" WHERE ACTIVATE_FG = 'R' AND due_at <= ? /*+ SCOPE OF bose_event.process_key */ ORDER BY due_at LIMIT 5000) e"+
		" CROSS JOIN bose_process p ON p.process_key = e.process_key", q.Now()).Scan(&oldest)
	if oldest.IsZero() {
		return 0
	}
	return max(0, q.Now().Sub(oldest))
}

// Failures gives the newest incidents, and the newest triggers that failed alone.
func Failures(ctx context.Context, s *store.Store, limit int) (incidents, alone []Trigger, err error) {
	newestFirst := func(a, b Trigger) int { return cmp.Or(b.Failed.Compare(a.Failed), cmp.Compare(b.Event, a.Event)) }
	newest := func(condition string) ([]Trigger, error) {
		return store.GatherPage(ctx, s, limit, newestFirst, func(q *store.Query) []Trigger {
			ids := store.Column[model.TriggerID](q, "SELECT event_id FROM bose_event /*+ INDEX bose_event_due */ WHERE "+condition+
				" /*+ SCOPE OF bose_event.process_key */ ORDER BY failed_at DESC, event_id DESC LIMIT ?", limit)
			return triggerViews(q, " /*+ BY KEY */ WHERE event_id IN (?) AND "+condition, store.Ints(ids))
		})
	}
	incidents, err = newest(queue.WithIncident)
	if err != nil {
		return nil, nil, err
	}
	alone, err = newest(queue.LoneFailure)
	return incidents, alone, err
}

// An Outlook is the work that a store holds at one moment.
type Outlook struct {
	Due     bool // a trigger or a command waits for a dispatcher
	Running int  // commands that were launched and have not ended
	// Next is the first later time at which a trigger, another try of a command
	// or a schedule falls due, or a call queue lets a call go. It is zero if there is none.
	Next time.Time
}

// LookAhead tells the keeper of a virtual clock when it may move on, and how far.
func LookAhead(ctx context.Context, s *store.Store) (o Outlook, err error) {
	closed, opens, err := callqueues.Closed(ctx, s)
	if err != nil {
		return o, err
	}
	err = s.Read(ctx, func(q *store.Query) {
		const triggers, commands = " FROM bose_event WHERE ACTIVATE_FG = 'R' AND due_at", " FROM bose_command WHERE state = 'Q' AND due_at"
		now := q.Now()
		// One statement sees one moment, so no command's answer slips by as it ends.
		q.First("SELECT "+store.ExistsNew+" OR EXISTS (SELECT 1"+triggers+" <= ?) OR EXISTS (SELECT 1"+commands+" <= ?) OR "+callqueues.ExistsCall+"),"+
			" (SELECT COUNT(*) FROM bose_command WHERE state = 'R'),"+
			" (SELECT MIN(due_at) FROM (SELECT MIN(due_at) AS due_at"+triggers+" > ? UNION ALL SELECT MIN(due_at)"+commands+" > ?"+
			" UNION ALL SELECT MIN(next_at) FROM bose_schedule WHERE paused = 0 AND next_at > ?) firsts)",
			now, now, store.Texts(closed), now, now, now).Scan(&o.Due, &o.Running, &o.Next)
	})
	if !opens.IsZero() && (o.Next.IsZero() || opens.Before(o.Next)) {
		o.Next = opens
	}
	return o, err
}

// A Trigger is a row of the queue as people see it. In a row that failed for
// being malformed, the texts are whatever the application inserted.
type Trigger struct {
	Event      model.TriggerID `json:"event"`
	Kind       model.Kind      `json:"kind"`
	State      string          `json:"state"` // new, ready, parked, kept, held or failed
	Process    string          `json:"process"`
	Subprocess string          `json:"subprocess,omitempty"`
	Name       string          `json:"name,omitempty"`
	Lock       string          `json:"lock,omitempty"`
	Code       string          `json:"code,omitempty"`
	Data       string          `json:"data,omitempty"` // as text, since it may have failed for not being JSON
	Due        time.Time       `json:"due,omitzero"`
	Failed     time.Time       `json:"failed,omitzero"`
	Cause      string          `json:"cause,omitempty"`
	Dump       string          `json:"dump,omitempty"`
	FailedOn   int             `json:"failed_on,omitempty"` // the version whose lines Cause and Dump quote, or 0
	Stack      string          `json:"-"`                   // the lines of the dump that say where it failed, once it is to be shown
}

var triggerStates = map[string]string{"N": "new", "R": "ready", "P": "parked", "K": "kept", "H": "held", "E": "failed"}

func triggerViews(q *store.Query, where string, args ...any) []Trigger {
	rows := q.Rows("SELECT event_id, kind, ACTIVATE_FG, process_id, subprocess_id, name, lock_id, code, data, due_at, failed_at, cause, dump, COALESCE(failed_version, 0)"+
		" FROM bose_event"+where, args...)
	return store.Collect(rows, func(r store.Row, v *Trigger) {
		var flag, due string
		r.Scan((*int64)(&v.Event), (*string)(&v.Kind), &flag, &v.Process, &v.Subprocess, &v.Name, &v.Lock, &v.Code, &v.Data, &due, &v.Failed, &v.Cause, &v.Dump, &v.FailedOn)
		v.State = triggerStates[flag]
		v.Due, _ = time.Parse(time.DateTime, due) // a time that cannot be read is why the row failed
	})
}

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
	side       int   // 0 for a holder, and 1 for a waiter
	serial     int64 // the key of its grant or its trigger
}

func compareParties(a, b LockParty) int {
	return cmp.Or(cmp.Compare(a.Lock, b.Lock), cmp.Compare(a.side, b.side), a.Since.Compare(b.Since), cmp.Compare(a.serial, b.serial))
}

// LockParties lists, lock by lock, the holders and then the waiters, each oldest first.
func LockParties(ctx context.Context, s *store.Store) ([]LockParty, error) {
	parties, err := store.Gather(ctx, s, func(q *store.Query) []LockParty {
		// One statement, so that a lock which changes hands is seen on one side only.
		rows := q.Rows("SELECT g.lock_id lock_id, 0 waits, g.taken_at since, g.grant_key serial, g.slots, g.process_id, g.subprocess_id, p.status" +
			" FROM bose_grant g LEFT JOIN bose_process p ON p.process_key = g.process_key WHERE 1 = 1 /*+ SCOPE p.script */" +
			" UNION ALL SELECT e.lock_id, 1, e.parked_at, e.event_id, e.slots, e.process_id, e.subprocess_id, p.status" +
			" FROM bose_event e /*+ INDEX bose_event_due */ LEFT JOIN bose_process p ON p.process_key = e.process_key" +
			" WHERE e.ACTIVATE_FG = 'P' /*+ SCOPE p.script */")
		return store.Collect(rows, func(r store.Row, p *LockParty) {
			r.Scan(&p.Lock, &p.side, &p.Since, &p.serial, &p.Slots, &p.Process, &p.Subprocess, (*string)(&p.Status))
			p.Waits, p.Slots = p.side != 0, max(1, p.Slots)
			if !p.Waits {
				p.Grant = model.GrantKey(p.serial)
			}
			if p.Waits && p.Subprocess == "" {
				p.Subprocess = model.RequestSubprocess(model.TriggerID(p.serial))
			}
		})
	})
	slices.SortFunc(parties, compareParties)
	return parties, err
}
