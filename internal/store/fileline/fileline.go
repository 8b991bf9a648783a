// Package fileline lets the programs that wait to write to an SQLite file stand in line.
//
// SQLite's write lock has no queue, so a program that finds it taken has to try again and
// again. A crowd that does so leaves no CPU for the one that holds the lock, and then only
// grows. So the programs that wait stand in a line, in which the kernel lets them sleep, and
// only the first tries often. The others try now and then, since the first may be frozen.
// The line only saves time: SQLite's own lock is what keeps writers apart.
package fileline

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// The longest pauses between two tries.
const (
	pauseInFront = time.Millisecond
	pauseBehind  = 500 * time.Millisecond
)

// A Line is this program's place among those that wait to write to one file.
// The gate lets one writer at a time use it.
type Line struct {
	database string
	front    chan struct{} // gets a token when this program has come to the front

	mu     sync.Mutex
	wanted bool     // a writer is waiting
	asking bool     // a goroutine is asleep in flock, which cannot be called off
	place  *os.File // holds the flock
}

// New gives this program's place in the line of a database.
func New(database string) *Line {
	return &Line{database: database, front: make(chan struct{}, 1)}
}

// Wait calls try until it says true, the deadline has passed or ctx has ended. It says whether try did.
func (l *Line) Wait(ctx context.Context, deadline time.Time, try func() bool) bool {
	l.join()
	defer l.leave()
	pause, longest := 100*time.Microsecond, pauseBehind
	for time.Now().Before(deadline) {
		select {
		case <-l.front:
			pause, longest = 100*time.Microsecond, pauseInFront
			continue
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return false
		}
		if try() {
			return true
		}
		pause = min(2*pause, longest)
	}
	return false
}

func (l *Line) join() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wanted = true
	if !l.asking {
		l.asking = true
		go l.ask()
	}
}

// ask sleeps until this program is at the front. If there is no line to stand in, it is there at once.
func (l *Line) ask() {
	// The flock is on the write-ahead log, which SQLite does not lock. To close
	// a descriptor of the database itself would drop this program's locks on it.
	path, _ := filepath.EvalSymlinks(l.database)
	place, err := os.Open(path + "-wal")
	if err == nil {
		_ = syscall.Flock(int(place.Fd()), syscall.LOCK_EX)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.asking, l.place = false, place
	if l.wanted {
		l.front <- struct{}{}
	} else {
		l.giveWay()
	}
}

func (l *Line) leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wanted = false
	l.giveWay()
	select {
	case <-l.front:
	default:
	}
}

func (l *Line) giveWay() {
	_ = l.place.Close() // a nil file is harmless
	l.place = nil
}
