package outbox

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// Backoff is the pause after a failed try that had the given number before it.
func Backoff(spec *model.CommandSpec, earlier int) time.Duration {
	pause := cmp.Or(spec.MaxBackoff, max(model.DefaultMaxBackoff, spec.Backoff))
	if spec.Backoff <= pause>>earlier {
		pause = max(spec.Backoff, 0) << earlier
	}
	return pause
}

// Jitter takes up to a fifth off a pause at random, so that calls which failed
// together do not all come back together.
func Jitter(pause time.Duration) time.Duration {
	return pause - rand.N(pause/5+1).Truncate(time.Millisecond)
}

// LongestDelay is the longest pause that a Retry-After can ask for.
const LongestDelay = 30 * 24 * time.Hour
