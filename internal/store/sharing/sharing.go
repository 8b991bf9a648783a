// Package sharing lets the callers in one program share commits: those that arrive while one is under way share the next.
package sharing

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// maxGroup is the most calls in one commit.
	maxGroup = 512
	// After a commit of a crowd of calls or more, the next waits for a group of the usual size: for a quarter of that commit's time, and at most maxWait.
	crowd   = 8
	maxWait = 2 * time.Millisecond
	// maxSkips is the most commits that go without that wait, after it has been in vain several times.
	maxSkips = 63
)

// A Line holds calls until the next commit. It has a goroutine only while it has calls.
type Line[T comparable] struct {
	// Commit is given one group at a time, in the order of arrival. It tells each caller how it went.
	Commit func(group []T)
	// Repeated says that callers often call again as soon as they are answered, so that a commit may wait for them.
	Repeated bool

	mu      sync.Mutex
	waiting []T
	serving bool
	usual   int           // the size of the largest recent group
	filled  chan struct{} // is closed once so many wait, if the next commit waits for that

	// Callers in other programs come back too late. So each wait in vain is followed by more commits without one. Only serve uses these.
	skipsLeft, nextSkips int
}

// Add puts calls in the line.
func (l *Line[T]) Add(calls ...T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = append(l.waiting, calls...)
	if l.filled != nil && len(l.waiting) >= l.usual {
		close(l.filled)
		l.filled = nil
	}
	if !l.serving {
		l.serving = true
		go l.serve()
	}
}

func (l *Line[T]) serve() {
	for group := l.take(); len(group) > 0; group = l.take() {
		began := time.Now()
		l.Commit(group)
		if l.Repeated && len(group) >= crowd {
			l.awaitUsual(min(time.Since(began)/4, maxWait))
		}
	}
}

// awaitUsual gives the callers that a commit has released the time to come back. Else each group would leave some out, and they would take more commits.
func (l *Line[T]) awaitUsual(patience time.Duration) {
	if l.skipsLeft > 0 {
		l.skipsLeft--
		return
	}
	l.mu.Lock()
	if len(l.waiting) >= l.usual {
		l.mu.Unlock()
		return
	}
	filled := make(chan struct{})
	l.filled = filled
	l.mu.Unlock()
	select {
	case <-filled:
		l.nextSkips = 0
	case <-time.After(patience):
		l.skipsLeft, l.nextSkips = l.nextSkips, min(4*l.nextSkips+3, maxSkips)
	}
}

func (l *Line[T]) take() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Other callers may be about to run, so give way for as long as the line grows.
	for seen := -1; seen < min(len(l.waiting), maxGroup); {
		seen = len(l.waiting)
		l.mu.Unlock()
		runtime.Gosched()
		l.mu.Lock()
	}
	n := min(len(l.waiting), maxGroup)
	group := slices.Clone(l.waiting[:n])
	l.waiting = slices.Delete(l.waiting, 0, n)
	l.serving, l.usual, l.filled = n > 0, max(n, l.usual*15/16), nil
	return group
}

// Withdraw takes a call out of the line. It says false if the call is already being committed.
func (l *Line[T]) Withdraw(call T) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.Index(l.waiting, call)
	if i >= 0 {
		l.waiting = slices.Delete(l.waiting, i, i+1)
	}
	return i >= 0
}
