package dispatch

import (
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/store/turns"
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
		if got := p.batch(workers, claimAhead); got != test.want {
			t.Errorf("after %d turns of %v, it claims %d, want %d", test.turns, test.took, got, test.want)
		}
		if p.reset(); p.batch(workers, claimAhead) != workers {
			t.Errorf("after a reset, it claims %d", p.batch(workers, claimAhead))
		}
	}
}

func TestASlowDatabaseGetsFullerBatchesOnlyWhileThereIsABacklog(t *testing.T) {
	some := []*turns.Claim{{}}
	var b backlog
	for _, step := range []struct {
		what       string
		batch      turns.Batch
		took, want time.Duration
	}{
		{"a slow claim that took all", turns.Batch{Claims: some}, claimAhead, claimAhead},
		{"a quick one that left some", turns.Batch{Claims: some, Behind: true}, time.Millisecond, claimAhead},
		{"a slow one that left some", turns.Batch{Claims: some, Behind: true}, claimAhead, 4 * claimAhead},
		{"a look for other scripts", turns.Batch{Behind: true}, time.Millisecond, 4 * claimAhead},
		{"an outage", turns.Batch{Claims: some, Behind: true}, time.Hour, time.Second},
		{"the backlog's end", turns.Batch{}, time.Hour, claimAhead},
	} {
		b.note(step.batch, step.took)
		if got := b.stretch(claimAhead); got != step.want {
			t.Errorf("after %s, it claims %v ahead, want %v", step.what, got, step.want)
		}
	}
}
