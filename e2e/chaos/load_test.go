package chaos

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/e2e/chaos/check"
)

// A load starts processes and talks to them as applications would, and records what each call was told.
type load struct {
	*site
	ctx     context.Context
	seed    uint64
	source  string // of version 1
	clients []*connectors.Client
	callers sync.WaitGroup
	begun   int
	front   front

	mu     sync.Mutex
	calls  []check.Call
	pauses []check.Pause
	moves  []check.Move
}

func newLoad(s *site, seed uint64) (l *load, abandon func()) {
	ctx, cancel := context.WithCancel(s.T.Context())
	l = &load{site: s, ctx: ctx, seed: seed, source: s.Read("flow.spl")}
	for i := range 3 {
		client, err := connectors.Open(ctx, connectors.Options{Home: s.Home, DB: s.url(i)})
		s.Check(err)
		s.T.Cleanup(func() { client.Close() })
		l.clients = append(l.clients, client)
	}
	abandon = func() {
		cancel()
		l.callers.Wait()
	}
	s.T.Cleanup(l.showReceivers)
	s.T.Cleanup(abandon)
	return l, abandon
}

// begin sets off callers, over the next second, until there have been total of them.
func (l *load) begin(total int) {
	for ; l.begun < total; l.begun++ {
		c := &caller{load: l, number: l.begun, random: rand.New(rand.NewPCG(l.seed, uint64(l.begun)+1))}
		l.callers.Go(func() {
			c.pause(upTo(c.random, time.Second))
			c.run()
		})
	}
}

func (l *load) record(call check.Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls = append(l.calls, call)
}

// pause waits, and says whether the run still goes on.
func (l *load) pause(length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-l.ctx.Done():
		return false
	}
}

// errUnknown marks a failure of the application's own SQL, which may have come after its commit.
var errUnknown = errors.New("the outcome is unknown")

func (l *load) replyOf(err error) check.Reply {
	switch {
	case err == nil:
		return check.Accepted
	case errors.Is(err, errUnknown), strings.Contains(err.Error(), connectors.ErrInDoubt.Error()):
		return check.InDoubt
	case len(l.nodes) == 0 && !errors.Is(err, connectors.ErrConflict) && !errors.Is(err, context.Canceled) && !strings.HasPrefix(err.Error(), "bose "):
		l.T.Errorf("a connector failed, though SQLite never goes away: %v", err)
	}
	return check.Failed
}

// once makes a call, with no key and no second try: only the store keeps it from landing twice.
func (l *load) once(call check.Call, send func() error) check.Reply {
	call.Reply = l.replyOf(send())
	l.record(call)
	return call.Reply
}

// insist repeats a call that a flow cannot end without. A repeat after a doubt needs a key.
func (l *load) insist(call check.Call, send func() error) bool {
	call.Reply = check.Failed
	for {
		if reply := l.replyOf(send()); reply != check.Failed {
			call.Reply = reply
		}
		if call.Reply == check.Accepted || !l.pause(250*time.Millisecond) {
			l.record(call)
			return call.Reply == check.Accepted
		}
	}
}
