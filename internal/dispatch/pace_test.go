package dispatch

import (
	"testing"
	"time"
)

func TestClaimsAreSizedByHowLongTurnsTake(t *testing.T) {
	const workers = 4
	for _, test := range []struct {
		turns int
		took  time.Duration
		want  int
	}{
		{0, 0, workers},
		{2, time.Microsecond, 16}, // a few quick turns prove little
		{1000, time.Microsecond, maxBatch},
		{1000, claimAhead / 10, 10 * workers},
		{1000, time.Minute, workers},
	} {
		var p pace
		for range test.turns {
			p.record(test.took)
		}
		if got := p.batch(workers); got != test.want {
			t.Errorf("after %d turns of %v, it claims %d, want %d", test.turns, test.took, got, test.want)
		}
		if p.reset(); p.batch(workers) != workers {
			t.Errorf("after a reset, it claims %d", p.batch(workers))
		}
	}
}
