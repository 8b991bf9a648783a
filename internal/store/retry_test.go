package store

import (
	"testing"
	"time"
)

func TestAWriterThatIsAboutToGiveUpTriesMoreOftenThanANewcomer(t *testing.T) {
	oldest := lockPause(contentionPatience / 2)
	for spent := time.Duration(0); spent < contentionPatience/4; spent += 100 * time.Millisecond {
		if lockPause(spent) <= oldest {
			t.Fatalf("after %v a writer pauses for %v, and the oldest for %v", spent, lockPause(spent), oldest)
		}
	}
}
