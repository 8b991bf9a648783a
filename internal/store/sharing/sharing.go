// Package sharing lets the callers in one program share commits: those that arrive while one is under way share the next.
package sharing

import (
	"runtime"
	"slices"
	"sync"
)

// maxGroup is the most calls in one commit.
const maxGroup = 512

// A Line holds calls until the next commit. It has a goroutine only while it has calls.
type Line[T comparable] struct {
	// Commit is given one group at a time, in the order of arrival. It tells each caller how it went.
	Commit func(group []T)

	mu      sync.Mutex
	waiting []T
	serving bool
}

// Add puts calls in the line.
func (l *Line[T]) Add(calls ...T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = append(l.waiting, calls...)
	if !l.serving {
		l.serving = true
		go func() {
			for group := l.take(); len(group) > 0; group = l.take() {
				l.Commit(group)
			}
		}()
	}
}

func (l *Line[T]) take() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Callers that the last commit has released are about to come back, so give way for as long as the line grows.
	for seen := -1; seen < min(len(l.waiting), maxGroup); {
		seen = len(l.waiting)
		l.mu.Unlock()
		runtime.Gosched()
		l.mu.Lock()
	}
	n := min(len(l.waiting), maxGroup)
	group := slices.Clone(l.waiting[:n])
	l.waiting = slices.Delete(l.waiting, 0, n)
	l.serving = n > 0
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
