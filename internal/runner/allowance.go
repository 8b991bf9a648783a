package runner

import (
	"cmp"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// usualLaunches is how many launches start in a second, if the settings do not say.
	usualLaunches = 200
	// largestBatch bounds the commands that one transaction takes.
	largestBatch = 256
	// An HTTP call earns launches if it is answered within quickReply, while fewer than crowd tries run.
	quickReply = time.Second
	crowd      = 512
)

// An allowance bounds a runner's launches. A rate that the settings give is never exceeded. The usual one
// is there to keep a backlog from using up the host's processes and sockets, which HTTP calls that end
// quickly do not. So each of those earns two more launches, and calls go as fast as their service answers.
type allowance struct {
	limiter *rate.Limiter
	fixed   bool

	mu     sync.Mutex
	earned int
}

// newAllowance lets a tenth of a second's launches start together.
func newAllowance(perSecond int) *allowance {
	limit := cmp.Or(perSecond, usualLaunches)
	return &allowance{limiter: rate.NewLimiter(rate.Limit(limit), min(max(1, limit/10), largestBatch)), fixed: perSecond > 0}
}

// left is how many commands may be launched now.
func (a *allowance) left() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return min(a.earned+max(0, int(a.limiter.Tokens())), largestBatch)
}

// refill is how long a whole burst takes to come back. To wait for that keeps the batches large.
func (a *allowance) refill() time.Duration {
	return time.Duration(a.limiter.Burst()) * time.Second / time.Duration(a.limiter.Limit())
}

func (a *allowance) spend(launches int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	free := min(launches, a.earned)
	a.earned -= free
	a.limiter.ReserveN(time.Now(), min(launches-free, a.limiter.Burst()))
}

// answered is told of each HTTP call that got a reply, and of how many tries were running.
func (a *allowance) answered(took time.Duration, running int) {
	if a.fixed || took > quickReply || running >= crowd {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.earned = min(a.earned+2, largestBatch)
}
