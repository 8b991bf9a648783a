package dispatch

import "sync/atomic"

// A crew keeps the goroutines of turns for later ones. A new goroutine would copy its stack
// several times on the way to the depth of a turn, which takes a fifth of a short turn's time.
type crew struct {
	jobs    chan func()
	ended   <-chan struct{}
	idle    atomic.Int64
	maxIdle int64
}

func newCrew(maxIdle int, ended <-chan struct{}) *crew {
	return &crew{jobs: make(chan func()), ended: ended, maxIdle: int64(maxIdle)}
}

// start runs a job on an idle goroutine, or else on a new one. It does not wait.
func (c *crew) start(job func()) {
	select {
	case c.jobs <- job:
	default:
		go func() {
			for ; job != nil; job = c.next() {
				job()
			}
		}()
	}
}

// next waits for a job. It gives nil if enough goroutines wait, or the crew has ended.
func (c *crew) next() (job func()) {
	defer c.idle.Add(-1)
	if c.idle.Add(1) <= c.maxIdle {
		select {
		case job = <-c.jobs:
		case <-c.ended:
		}
	}
	return job
}
