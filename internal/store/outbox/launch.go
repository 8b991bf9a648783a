package outbox

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// This file is the runner's side of the outbox. Taking a command gives it a new
// launch number, and every later write names that number, so a launch that was
// given up for dead can no longer change anything.

// A Launch is a command that has been taken, for one run or one try.
type Launch struct {
	model.Command
	Token     model.Token
	ProcessID string
	Tries     int // how many have ended before this one
	// Clock is what a replaced clock of due times showed, and otherwise zero.
	Clock time.Time
}

// A commandRow is a Launch without its Spec, and the state of its row.
type commandRow struct {
	Launch
	state           string
	due             time.Time
	closed, stopped bool
	paused          bool // its process is
}

const (
	ofCommand = " WHERE process_key = ? AND wait_id = ?"
	// The hint keeps SQLite's planner off the index of all running commands.
	isRunning = "/*+ NO INDEX */ state = 'R'"
)

// Due lists up to limit commands to launch, oldest first, each under the
// number of its last launch. Only limits them to one process, unless it is 0.
// With overdue, they include those whose heartbeats have stopped.
func Due(ctx context.Context, s *store.Store, only model.ProcessKey, overdue bool, limit int) (due []model.Token, err error) {
	err = s.Read(ctx, func(q *store.Query) {
		due = nil
		from := " /*+ INDEX bose_command_due */ WHERE state = ?"
		if only != 0 {
			from = fmt.Sprintf(" WHERE process_key = %d AND /*+ NO INDEX */ state = ?", only)
		}
		list := func(state string, now time.Time) {
			for r := range q.Rows("SELECT process_key, wait_id, launches FROM bose_command"+from+
				" AND due_at <= ? ORDER BY due_at LIMIT ?", state, now, limit-len(due)) {
				var token model.Token
				r.Scan(&token.Process, &token.Wait, &token.Launch)
				due = append(due, token)
			}
		}
		if overdue {
			list("R", q.RealNow())
		}
		list("Q", q.Now())
	})
	return due, err
}

// lockCommand reads a command for a decision. It locks the process's row first,
// in the order that a turn's commit does.
func lockCommand(t *store.Tx, token model.Token) (c commandRow, found bool) {
	t.First("SELECT paused FROM bose_process WHERE process_key = ? FOR UPDATE", token.Process).Scan(&c.paused)
	c.Token, c.Wait = token, token.Wait
	found = t.First("SELECT state, due_at, kind, launches, tries, closed, stopped, process_id, subprocess_id, idempotency_key"+
		" FROM bose_command"+ofCommand+" FOR UPDATE", token.Process, token.Wait).
		Scan(&c.state, &c.due, (*string)(&c.Kind), &c.Token.Launch, &c.Tries, &c.closed, &c.stopped, &c.ProcessID, &c.Subprocess, &c.Key)
	return c, found
}

// Take takes those of Due that are still due and still wanted.
// Each is the caller's for a lease, which Heartbeat extends.
func Take(ctx context.Context, s *store.Store, due []model.Token) (taken []Launch, err error) {
	err = s.Write(ctx, func(t *store.Tx) {
		taken = nil
		for _, token := range due {
			c, found := lockCommand(t, token)
			isDue := c.state == "Q" && !c.due.After(t.Now()) || c.state == "R" && !c.due.After(t.RealNow())
			if found && isDue && c.Token == token && take(t, &c) {
				taken = append(taken, c.Launch)
			}
		}
	})
	return taken, err
}

// take begins a due command's next launch, or else ends or holds the command.
func take(t *store.Tx, c *commandRow) bool {
	// A shell line is launched at least once, even if its wait is already over.
	owed := c.Kind == model.Call || c.Kind == model.Callback && c.Token.Launch == 0
	if c.closed && !owed {
		finishCommand(t, c, model.CallResult{})
		return false
	}
	if c.stopped {
		finishCommand(t, c, model.CallResult{Error: "it was cancelled", Status: -1, Tries: c.Tries})
		return false
	}
	if c.paused {
		// The time of a launch that has gone silent is on the real clock, and so is replaced.
		t.Exec("UPDATE bose_command SET due_at = CASE WHEN state = 'Q' THEN due_at ELSE ? END, state = 'H'"+ofCommand, t.Now(), c.Token.Process, c.Wait)
		return false
	}
	var spec []byte
	t.First("SELECT spec FROM bose_command"+ofCommand, c.Token.Process, c.Wait).Scan(&spec)
	if err := json.Unmarshal(spec, &c.Spec); err != nil {
		cause := fmt.Sprint("the stored command is damaged: ", err)
		noteCommand(t, c, cause)
		finishCommand(t, c, model.CallResult{Error: cause, Status: -1, Tries: c.Tries})
		return false
	}
	if c.state == "R" {
		noteCommand(t, c, fmt.Sprintf("launch %d of a command has gone silent: launching it again", c.Token.Launch))
	}
	c.Token.Launch++
	if t.Store.ClockReplaced() {
		c.Clock = t.Now()
	}
	t.Exec("UPDATE bose_command SET state = 'R', launches = ?, due_at = ?"+ofCommand,
		c.Token.Launch, t.RealNow().Add(t.Store.Config.Dispatcher.Lease), c.Token.Process, c.Wait)
	return true
}

func noteCommand(t *store.Tx, c *commandRow, text string) {
	entry := history.NoteEntry(t, "%s", text)
	entry.Subprocess = c.Subprocess
	history.Append(t, c.Token.Process, []model.Entry{entry})
}

// finishCommand marks a command done, and tells its waiter what it needs to know.
func finishCommand(t *store.Tx, c *commandRow, result model.CallResult) {
	set := "state = 'D'"
	if c.Kind == model.Call {
		set += ", spec = ''" // nothing launches it again
	}
	t.Exec("UPDATE bose_command SET "+set+", tries = ?"+ofCommand, c.Tries, c.Token.Process, c.Wait)
	kind := model.KindResult
	if c.Kind == model.Callback {
		kind = model.KindExit
	}
	if c.closed || c.Kind == model.Call || c.Kind == model.Callback && result.Error == "" {
		return
	}
	data, err := json.Marshal(result)
	t.Fail(err)
	trigger := model.Trigger{Kind: kind, Wait: c.Wait, Subprocess: c.Subprocess, Data: string(data)}
	queue.Insert(t, queue.Row{Trigger: trigger, Process: c.Token.Process, ProcessID: c.ProcessID})
}

// An Ending is how a launch ended.
type Ending struct {
	Result model.CallResult
	Note   string // for the process's log
	// Again asks for another try after Delay. A command that was stopped gets none.
	Again bool
	Delay time.Duration
}

// EndLaunch records the end of a launch, together with the trigger or the next try
// that follows from it. A launch that another has replaced leaves only its note.
func EndLaunch(ctx context.Context, s *store.Store, token model.Token, end Ending) error {
	return s.Write(ctx, func(t *store.Tx) {
		c, found := lockCommand(t, token)
		switch {
		case found && c.Token != token:
			noteCommand(t, &c, fmt.Sprintf("from launch %d, which had been given up: %s", token.Launch, end.Note))
			return
		case c.state != "R":
			return
		}
		c.Tries++
		noteCommand(t, &c, end.Note)
		if end.Again && !c.closed && !c.stopped {
			noteCommand(t, &c, fmt.Sprintf("trying again in %v", end.Delay))
			t.Exec("UPDATE bose_command SET state = 'Q', tries = ?, due_at = ?, last_error = ?"+ofCommand,
				c.Tries, t.Now().Add(end.Delay), fmt.Sprintf("%.1000s", strings.ToValidUTF8(end.Result.Error, "\uFFFD")), token.Process, token.Wait)
			return
		}
		result := end.Result
		result.Tries = c.Tries
		finishCommand(t, &c, result)
	})
}

// ReturnLaunch puts a command back in the outbox, as if it had not been taken.
// A cause that is not "" goes to the process's log, unless it was the last one too.
func ReturnLaunch(ctx context.Context, s *store.Store, token model.Token, delay time.Duration, cause string) error {
	cause = fmt.Sprintf("%.1000s", strings.ToValidUTF8(cause, "\uFFFD"))
	return s.Write(ctx, func(t *store.Tx) {
		c, found := lockCommand(t, token)
		if !found || c.Token != token || c.state != "R" {
			return
		}
		t.Exec("UPDATE bose_command SET state = 'Q', launches = launches - 1, due_at = ?"+ofCommand, t.Now().Add(delay), token.Process, token.Wait)
		if cause == "" {
			return
		}
		if t.Exec("UPDATE bose_command SET last_error = ?"+ofCommand+" AND COALESCE(last_error, '') <> ?", cause, token.Process, token.Wait, cause) > 0 {
			noteCommand(t, &c, "a command stays queued, since it cannot be launched: "+cause)
		}
	})
}

// A Wish is what has become of the wait for a running launch.
type Wish int

// The wishes.
const (
	Unwanted  Wish = iota + 1 // the launch was replaced or has ended, or it is a try whose wait is over
	Cancelled                 // its subprocess was cancelled, and waits for the try to end
)

// Heartbeat extends the leases of launches, once a fifth of each has passed. It
// gives a wish for each that should not just go on.
func Heartbeat(ctx context.Context, s *store.Store, launches []model.Token) (map[model.Token]Wish, error) {
	const perStatement = 200
	wishes := map[model.Token]Wish{}
	for some := range slices.Chunk(launches, perStatement) {
		// A heartbeat may be repeated, so it needs neither a transaction nor a receipt.
		err := s.WriteEach(ctx, func(q *store.Query) {
			began := time.Now()
			heartbeat(q, some, wishes)
			if time.Since(began) > s.Config.Dispatcher.Lease/2 {
				q.Fail(store.ErrStartOver) // the write had to wait, so the lease that it gave is mostly spent
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return wishes, nil
}

func heartbeat(q *store.Query, launches []model.Token, wishes map[model.Token]Wish) {
	for _, token := range launches {
		wishes[token] = Unwanted
	}
	now, lease := q.RealNow(), q.Store.Config.Dispatcher.Lease
	var ageing []model.Token
	for r := range q.Rows("SELECT process_key, wait_id, launches, due_at, stopped FROM bose_command" + ofLaunches(launches) +
		" AND (closed = 0 OR kind IN ('call', 'callback'))") {
		var token model.Token
		var due time.Time
		var stopped bool
		r.Scan(&token.Process, &token.Wait, &token.Launch, &due, &stopped)
		delete(wishes, token)
		if stopped {
			wishes[token] = Cancelled
		}
		if due.Sub(now) < lease-lease/5 {
			ageing = append(ageing, token)
		}
	}
	if len(ageing) > 0 {
		q.Exec("UPDATE bose_command SET due_at = ?"+ofLaunches(ageing), now.Add(lease))
	}
}

// ofLaunches is the WHERE that finds those of the launches that still run.
func ofLaunches(launches []model.Token) string {
	each := make([]string, len(launches))
	for i, l := range launches {
		each[i] = fmt.Sprintf("process_key = %d AND wait_id = %d AND launches = %d", l.Process, l.Wait, l.Launch)
	}
	return " WHERE (" + strings.Join(each, " OR ") + ") AND " + isRunning
}
