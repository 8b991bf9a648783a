package fileline

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// lineFile makes a database's files. Each line of it stands for a program.
func lineFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "bose.db")
	for _, name := range []string{path, path + "-wal"} {
		if err := os.WriteFile(name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return path
}

func (l *Line) inFront() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.place != nil
}

func TestOneProgramAtATimeIsAtTheFrontOfTheLine(t *testing.T) {
	t.Parallel()
	path := lineFile(t)
	var inFront, served atomic.Int32
	var programs sync.WaitGroup
	for range 30 {
		l, tries := New(path), 0
		programs.Go(func() {
			l.Wait(t.Context(), time.Now().Add(time.Minute), func() bool {
				if !l.inFront() {
					return false
				}
				tries++
				if tries == 1 && inFront.Add(1) != 1 {
					t.Error("two programs are at the front")
				}
				if tries < 3 {
					return false
				}
				inFront.Add(-1)
				served.Add(1)
				return true
			})
		})
	}
	programs.Wait()
	if served.Load() != 30 {
		t.Errorf("%d of 30 programs came to the front", served.Load())
	}
}

func TestAFrozenProgramAtTheFrontStopsNobody(t *testing.T) {
	t.Parallel()
	path := lineFile(t)
	frozen, l := New(path), New(path)
	frozen.join()
	<-frozen.front
	for range 20 {
		tries := 0
		if !l.Wait(t.Context(), time.Now().Add(time.Minute), func() bool { tries++; return tries == 3 }) {
			t.Fatal("a program behind the frozen one did not get in")
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	if l.Wait(ctx, time.Now().Add(time.Minute), func() bool { cancel(); return false }) || l.Wait(t.Context(), time.Now(), nil) {
		t.Error("a wait that was given up has succeeded")
	}

	// The place that nobody wants any more must not block the line.
	frozen.leave()
	last := New(path)
	if !last.Wait(t.Context(), time.Now().Add(time.Minute), last.inFront) {
		t.Error("the line is blocked")
	}
}
