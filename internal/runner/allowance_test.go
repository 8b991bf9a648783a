package runner

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyQuickRepliesRaiseTheUsualAllowance(t *testing.T) {
	for name, c := range map[string]struct {
		perSecond, running int
		took               time.Duration
		want               int
	}{
		"quick":            {0, 20, time.Millisecond, 40},
		"slow":             {0, 20, 2 * time.Second, 0},
		"quick in a crowd": {0, crowd, time.Millisecond, 0},
		"a rate is set":    {200, 20, time.Millisecond, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			a := newAllowance(c.perSecond)
			launched := a.left()
			a.spend(launched)
			for range launched {
				a.answered(c.took, c.running)
			}
			got := a.left()
			a.spend(got)
			if launched != 20 || got != c.want || a.left() != 0 {
				t.Errorf("%s: %d launches, then %d, then %d; want 20, %d and 0", name, launched, got, a.left(), c.want)
			}
		})
	}
}
