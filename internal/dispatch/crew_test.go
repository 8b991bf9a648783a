package dispatch

import (
	"sync"
	"testing"
	"testing/synctest"
)

// The bubble also fails if a goroutine outlives the crew.
func TestACrewRunsEveryJobAtOnceAndKeepsOnlySoManyGoroutines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ended := make(chan struct{})
		defer close(ended)
		c := newCrew(3, ended)
		var begun sync.WaitGroup
		begun.Add(10)
		for range 10 {
			c.start(func() { begun.Done(); begun.Wait() })
		}
		synctest.Wait()
		if idle := c.idle.Load(); idle != 3 {
			t.Fatalf("%d goroutines are kept, not 3", idle)
		}
		c.start(func() { <-ended })
		synctest.Wait()
		if idle := c.idle.Load(); idle != 2 {
			t.Fatalf("%d goroutines are idle, so the job has not taken one", idle)
		}
	})
}
