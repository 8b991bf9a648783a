package outbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/sharing"
)

// An Ending is how a launch ended.
type Ending struct {
	Result model.CallResult
	Note   string // for the process's log
	// Again asks for another try after Delay. A command that was stopped gets none.
	Again bool
	Delay time.Duration
}

// Awaited finds those of some launches that still run, and whose results are still wanted. The transaction has
// locked their processes' rows, and may then call Finish. The map is filled by the next [store.Query.Flush].
func Awaited(t *store.Tx, launches []model.Token) map[model.Token]bool {
	found := map[model.Token]bool{}
	for _, args := range launchLists(launches) {
		t.Later(func(r store.Row) bool {
			var token model.Token
			r.Scan(&token.Process, &token.Wait, &token.Launch)
			found[token] = true
			return true
		}, "SELECT process_key, wait_id, launches FROM bose_command"+stillRuns+" AND closed = 0 AND stopped = 0 FOR UPDATE", args...)
	}
	return found
}

// Finish ends and closes launches whose results need no trigger, since this transaction's turns have applied them.
func Finish(t *store.Tx, launches []model.Token) {
	for _, args := range launchLists(launches) {
		t.Exec("UPDATE bose_command SET state = 'D', closed = 1, tries = tries + 1"+stillRuns, args...)
	}
}

type endCall struct {
	token model.Token
	Ending
	done chan error
}

// EndLaunch records the end of a launch, together with the trigger or the next try
// that follows from it. A launch that another has replaced leaves only its note.
func EndLaunch(ctx context.Context, s *store.Store, token model.Token, end Ending) error {
	return endLaunches(ctx, s, &endCall{token: token, Ending: end})
}

func endLaunches(ctx context.Context, s *store.Store, calls ...*endCall) error {
	tokens := make([]model.Token, len(calls))
	for i, call := range calls {
		tokens[i] = call.token
	}
	return s.Write(ctx, func(t *store.Tx) {
		b := lock(t, tokens, false)
		for _, call := range calls {
			c := b.find(call.token)
			switch {
			case b.running(call.token) != nil:
				b.end(c, call.Ending)
			case c != nil && (c.Token != call.token || c.state == WaitingCall):
				b.note(c, fmt.Sprintf("from launch %d, which had been given up: %s", call.token.Launch, call.Note))
			}
		}
		b.save()
	})
}

// A Recorder is EndLaunch for a program with many launches, whose ends share commits.
type Recorder struct {
	ctx   context.Context
	store *store.Store
	line  sharing.Line[*endCall]
}

// NewRecorder makes a recorder, which gives up when ctx ends.
func NewRecorder(ctx context.Context, s *store.Store) *Recorder {
	r := &Recorder{ctx: ctx, store: s}
	r.line.Commit = r.commit
	return r
}

// End returns once the end of a launch is committed.
func (r *Recorder) End(l Launch, end Ending) error {
	if r.store.Sharded() { // in one line, a shard that is down would hold up the others
		return EndLaunch(r.ctx, r.store.At(l.ProcessID), l.Token, end)
	}
	call := &endCall{token: l.Token, Ending: end, done: make(chan error, 1)}
	r.line.Add(call)
	return <-call.done
}

func (r *Recorder) commit(group []*endCall) {
	err := endLaunches(r.ctx, r.store, group...)
	for i, call := range group {
		if len(group) > 1 && errors.Is(err, store.ErrRejected) { // only the one that does not fit may fail
			r.commit(group[i : i+1])
		} else {
			call.done <- err
		}
	}
}
