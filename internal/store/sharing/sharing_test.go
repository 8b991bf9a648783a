package sharing

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const commitTime = 4 * time.Millisecond

// commitsOf counts the commits of callers that all begin together, and come back one after another.
func commitsOf(t *testing.T, repeated bool) (commits int) {
	const callers, calls = 16, 100
	synctest.Test(t, func(*testing.T) {
		line := Line[chan struct{}]{Repeated: repeated, Commit: func(group []chan struct{}) {
			time.Sleep(commitTime)
			commits++
			for _, done := range group {
				close(done)
			}
		}}
		first := make([]chan struct{}, callers)
		for i := range first {
			first[i] = make(chan struct{})
		}
		line.Add(first...)
		var all sync.WaitGroup
		for i, done := range first {
			all.Go(func() {
				for range calls - 1 {
					<-done
					time.Sleep(time.Duration(i+1) * 10 * time.Microsecond)
					done = make(chan struct{})
					line.Add(done)
				}
				<-done
			})
		}
		all.Wait()
		time.Sleep(maxWait) // the line's goroutine ends
	})
	return commits
}

func TestCallersThatComeBackAtOnceShareEveryCommit(t *testing.T) {
	waiting, eager := commitsOf(t, true), commitsOf(t, false)
	if waiting != 100 || eager < 150 {
		t.Errorf("a hundred calls each took %d commits, and %d without the wait", waiting, eager)
	}
}

func TestALineSeldomWaitsForCallersThatDoNotComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const commits = 200
		line, made, ended := Line[int]{Repeated: true}, 0, make(chan struct{})
		line.Commit = func([]int) {
			time.Sleep(commitTime)
			made++
			if made == commits {
				close(ended)
				return
			}
			line.Add(make([]int, crowd+made%2*crowd)...) // every other group is smaller than usual
		}
		began := time.Now()
		line.Add(0)
		<-ended
		if waited := time.Since(began) - commits*commitTime; waited == 0 || waited > 2*commitTime {
			t.Errorf("%d commits waited for %v in all", commits, waited)
		}
		time.Sleep(maxWait) // the line's goroutine ends
	})
}
