package outbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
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
	// TakeEnd, if it is set, is offered the end of the last try. It says whether it has recorded that.
	TakeEnd func(Ending) bool

	wasDue time.Time
}

const (
	// isRunning has a hint that keeps SQLite's planner off the index of all running commands.
	isRunning = "/*+ NO INDEX */ state = 'R'"
	// stillRuns takes the arguments of launchLists.
	stillRuns = ofCommands + " AND launches = ? AND " + isRunning
)

// Due lists up to limit commands to launch, oldest first, each under the
// number of its last launch. Only limits them to one process, unless it is 0.
// With overdue, they include those whose heartbeats have stopped. A round shares a backlog among scripts.
func Due(ctx context.Context, s *store.Store, only model.ProcessKey, overdue bool, limit int, round *queue.Round) (due []model.Token, err error) {
	const script = "COALESCE((SELECT p.script FROM bose_process p WHERE p.process_key = c.process_key), '')"
	var sight queue.Sight
	err = s.Read(ctx, func(q *store.Query) {
		due, sight = nil, queue.Sight{Now: q.Now()}
		from := " /*+ INDEX bose_command_due */ WHERE state = ?"
		if only != 0 {
			from = fmt.Sprintf(" WHERE process_key = %d AND /*+ NO INDEX */ state = ?", only)
		}
		list := func(state string, now time.Time, narrowed string, args ...any) {
			for r := range q.Rows("SELECT process_key, wait_id, launches, due_at, "+script+" FROM bose_command c"+from+" AND due_at <= ?"+narrowed+
				" ORDER BY due_at LIMIT ?", slices.Concat([]any{state, now}, args, []any{limit - len(due)})...) {
				var token model.Token
				var at, name string
				r.Scan(&token.Process, &token.Wait, &token.Launch, &at, &name)
				due = append(due, token)
				if state == scheduled {
					sight.Add(q, name, at)
				}
			}
		}
		if overdue && !round.Narrowed() {
			list(running, q.Clock().Real(), "")
		}
		narrowed, args := round.Narrow(script, "due_at")
		list(scheduled, q.Now(), narrowed, args...)
	})
	if err == nil {
		sight.Full = len(due) == limit
		round.Saw(sight)
	}
	return due, err
}

// Take takes those of Due that are still due and still wanted. Each is the caller's for a lease,
// which Heartbeat extends. One that has a call queue is not taken, but waits there.
func Take(ctx context.Context, s *store.Store, due []model.Token) (taken []Launch, err error) {
	err = s.Write(ctx, func(t *store.Tx) {
		taken = nil
		b := lock(t, due, true)
		for _, token := range due {
			c := b.find(token)
			if c == nil || c.Token != token {
				continue
			}
			isDue := c.state == scheduled && !c.due.After(t.Now()) || c.state == running && !c.due.After(t.Clock().Real())
			if isDue && b.take(c) {
				taken = append(taken, c.Launch)
			}
		}
		b.save()
	})
	return taken, err
}

// take begins a due command's next launch, or else ends it, holds it or puts it in its queue.
func (b *batch) take(c *commandRow) bool {
	silent := c.state == running
	if silent && c.timedOut() {
		if b.readSpec(c) {
			b.failJob(c, model.CallResult{Error: fmt.Sprint("it timed out after ", c.Spec.Timeout)}, false)
		}
		return false
	}
	if silent { // its time is on the real clock, and so is replaced
		c.due = cmp.Or(c.jobTry.Due, b.Now())
	}
	if !b.wanted(c) {
		return false
	}
	switch {
	case silent && c.Kind == model.Job:
		b.note(c, fmt.Sprintf("the worker of a job of %s has lost its lease: the job goes to another", c.Place.Queue))
	case silent:
		b.note(c, fmt.Sprintf("launch %d of a command has gone silent: launching it again", c.Token.Launch))
	}
	if c.Place.Queue != "" {
		b.set(c, waitingState(c.Kind), c.due)
		return false
	}
	return b.launch(c, b.Store.Config.Dispatcher.Lease)
}

// wanted says whether a command may be launched now. If not, it ends or holds the command.
func (b *batch) wanted(c *commandRow) bool {
	// A shell line is launched at least once, even if its wait is already over.
	owed := c.Kind == model.Call || c.Kind == model.Callback && c.Token.Launch == 0
	switch {
	case c.closed && !owed:
		b.finish(c, model.CallResult{})
	case c.stopped:
		b.finish(c, model.CallResult{Error: "it was cancelled", Status: -1})
	case c.paused:
		b.set(c, held, c.due)
	default:
		return true
	}
	return false
}

func (b *batch) launch(c *commandRow, lease time.Duration) bool {
	if !b.readSpec(c) {
		return false
	}
	if b.outdated(c) {
		b.finish(c, model.CallResult{})
		return false
	}
	c.Token.Launch++
	c.wasDue = c.due
	if b.Store.ClockReplaced() {
		c.Clock = b.Now()
	}
	c.jobTry = jobTry{Lease: lease, Due: c.due, Report: c.jobTry.Report}
	if c.Kind == model.Job && c.Spec.Timeout > 0 {
		c.jobTry.Deadline = b.Clock().Real().Add(c.Spec.Timeout).Truncate(time.Microsecond)
	}
	b.set(c, running, c.jobTry.leaseEnd(b.Clock().Real()))
	return true
}

func waitingState(kind model.CommandKind) string {
	if kind == model.Job {
		return WaitingJob
	}
	return WaitingCall
}

// TakeWaiting takes those of the commands that still wait in their queue. The first gets the first lease, and so on.
func TakeWaiting(t *store.Tx, tokens []model.Token, leases []time.Duration) (taken []Launch) {
	b := lock(t, tokens, true)
	for _, token := range tokens {
		c := b.find(token)
		if c != nil && c.state == waitingState(c.Kind) && b.wanted(c) && b.launch(c, leases[len(taken)]) {
			taken = append(taken, c.Launch)
		}
	}
	b.save()
	return taken
}

// PutBack returns launches of TakeWaiting, which nobody has seen, to their places in their queue.
func PutBack(ctx context.Context, s *store.Store, launches []Launch) error {
	return store.Split(ctx, s, launches, func(l Launch) string { return l.ProcessID }, func(shard *store.Store, some []Launch) error {
		tokens := make([]model.Token, len(some))
		for i, l := range some {
			tokens[i] = l.Token
		}
		return shard.Write(ctx, func(t *store.Tx) {
			b := lock(t, tokens, false)
			for _, l := range some {
				c := b.running(l.Token)
				if c == nil {
					continue
				}
				c.Token.Launch--
				b.set(c, waitingState(c.Kind), l.wasDue)
				b.wanted(c) // it may have been cancelled meanwhile
			}
			b.save()
		})
	})
}

func (b *batch) end(c *commandRow, end Ending) {
	c.Tries++
	b.note(c, end.Note)
	if !end.Again || c.closed || c.stopped {
		b.finish(c, end.Result)
		return
	}
	b.note(c, fmt.Sprintf("trying again in %v", end.Delay))
	c.lastError = clipped(end.Result.Error)
	b.set(c, scheduled, b.Now().Add(end.Delay))
}

func clipped(cause string) string {
	return fmt.Sprintf("%.1000s", strings.ToValidUTF8(cause, "\uFFFD"))
}

// ReturnLaunch puts a command back in the outbox, as if it had not been taken.
// A cause that is not "" goes to the process's log, unless it was the last one too.
func ReturnLaunch(ctx context.Context, s *store.Store, token model.Token, delay time.Duration, cause string) error {
	cause = clipped(cause)
	return s.Write(ctx, func(t *store.Tx) {
		b := lock(t, []model.Token{token}, false)
		c := b.running(token)
		if c == nil {
			return
		}
		c.Token.Launch--
		if cause != "" && cause != c.lastError {
			c.lastError = cause
			b.note(c, "a command stays queued, since it cannot be launched: "+cause)
		}
		b.set(c, scheduled, t.Now().Add(delay))
		b.save()
	})
}

// A Wish is what has become of the wait for a running launch.
type Wish int

// The wishes.
const (
	Unwanted  Wish = iota + 1 // the launch was replaced or has ended, or it is a try whose wait is over
	Cancelled                 // its subprocess was cancelled, and waits for the try to end
)

// beatsAtOnce is how many launches one step of a heartbeat takes.
const beatsAtOnce = 200

// Heartbeat extends the leases of launches, once a fifth of each has passed. It
// gives a wish for each that should not just go on.
func Heartbeat(ctx context.Context, s *store.Store, launches []model.Token) (map[model.Token]Wish, error) {
	wishes := map[model.Token]Wish{}
	for some := range slices.Chunk(launches, beatsAtOnce) {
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
	now, lease := q.Clock().Real(), q.Store.Config.Dispatcher.Lease
	var ageing []model.Token
	for _, args := range launchLists(launches) {
		for r := range q.Rows("SELECT process_key, wait_id, launches, due_at, stopped FROM bose_command"+stillRuns+" AND (closed = 0 OR kind IN ('call', 'callback'))", args...) {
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
	}
	for _, args := range launchLists(ageing) {
		q.Exec("UPDATE bose_command SET due_at = ?"+stillRuns, append([]any{now.Add(lease)}, args...)...)
	}
}

// launchLists gives the arguments of as many statements as it takes to name launches: processes, waits and a launch's number.
func launchLists(launches []model.Token) (lists [][]any) {
	byNumber := map[int]queue.Waits{}
	for _, l := range launches {
		if byNumber[l.Launch] == nil {
			byNumber[l.Launch] = queue.Waits{}
		}
		byNumber[l.Launch].Add(l.Process, l.Wait)
	}
	for number, some := range byNumber {
		for keys, waits := range some.Lists() {
			lists = append(lists, []any{keys, waits, number})
		}
	}
	return lists
}
