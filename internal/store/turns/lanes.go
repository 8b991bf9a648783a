package turns

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/dialect"
)

const (
	// serverLanes is how many flow_transactions run at once on a server. More would only queue for each other's rows.
	serverLanes = 8
	// serverSidings is how many more may be stuck there, each on a connection of its own.
	serverSidings = dialect.ScriptConnections - serverLanes
	// stallTime is how long no flow_transaction must have ended for those under way to count as stuck.
	stallTime = 250 * time.Millisecond
	// shortestRest is the least time for which scripts leave an SQLite file to others.
	// Another program tries for its lock at least that often.
	shortestRest = 25 * time.Millisecond
)

// scripts is how a session runs the statements of flow_transaction.
type scripts struct {
	lanes *lanes
	limit time.Duration // for those of one call
}

func scriptsOf(s *store.Store) scripts {
	if s.Dialect.OneWriter { // scripts get little time, since nobody else can write during it
		return scripts{lanes: newLanes(1, 0), limit: cmp.Or(s.Config.Limits.Transaction, time.Second)}
	}
	return scripts{lanes: newLanes(serverLanes, serverSidings), limit: cmp.Or(s.Config.Limits.Transaction, 10*time.Second)}
}

// lanes let flow_transactions into the database, in order.
//
// On a server, those that are stuck move to sidings, so that others pass them. When the
// sidings are nearly full, newcomers do not wait for locks, but come back later.
//
// SQLite has one lane, which rests for a quarter of the time that scripts have held the file.
type lanes struct {
	running, sidings chan struct{} // each holds a token for each place that is taken
	lastEnd          atomic.Int64  // in nanoseconds since 1970
	restOwed         atomic.Int64
}

func newLanes(running, sidings int) *lanes {
	return &lanes{running: make(chan struct{}, running), sidings: make(chan struct{}, sidings)}
}

// A lane is one transaction's place.
type lane struct {
	*lanes
	patient bool // it may wait for locks

	mu    sync.Mutex
	place chan struct{} // where its token is, or nil once it has left
	watch *time.Timer
}

func (ls *lanes) enter(ctx context.Context) (*lane, error) {
	select {
	case ls.running <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	l := &lane{lanes: ls, place: ls.running, patient: cap(ls.sidings)-len(ls.sidings) >= cap(ls.running)}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watch = time.AfterFunc(stallTime, l.makeWay)
	return l, nil
}

// makeWay moves to a siding if nothing has moved for a while, and else looks again later.
func (l *lane) makeWay() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.place == nil {
		return
	}
	if time.Since(time.Unix(0, l.lastEnd.Load())) >= stallTime {
		select {
		case l.sidings <- struct{}{}:
			<-l.running
			l.place = l.sidings
			return
		default:
		}
	}
	l.watch.Reset(stallTime)
}

// leave gives the place up, after the rest that is due for having kept all other
// writers out for held. A second call does nothing.
func (l *lane) leave(held time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	place := l.place
	if place == nil {
		return
	}
	l.place = nil
	l.watch.Stop()
	l.lastEnd.Store(time.Now().UnixNano())
	if time.Duration(l.restOwed.Add(int64(held/4))) < shortestRest {
		<-place
		return
	}
	time.AfterFunc(time.Duration(l.restOwed.Swap(0)), func() { <-place })
}
