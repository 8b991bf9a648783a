package bell

import (
	"crypto/rand"
	"testing"
	"time"
)

func hear(t *testing.T, b *Bell, what string) {
	t.Helper()
	select {
	case <-b.Heard():
	case <-time.After(time.Minute):
		t.Fatalf("never heard %s", what)
	}
}

func TestRingsReachEveryDispatcherAndAnnouncementsTheFollowers(t *testing.T) {
	id := rand.Text()
	first, second, client := Dispatcher(id), Dispatcher(id), Client(id)
	defer first.Close()
	defer client.Close()

	client.Ring()
	hear(t, first, "the ring")
	hear(t, second, "the ring")
	second.Close()

	client.Follow()
	hear(t, client, "the greeting of a new follower")
	first.Announce()
	hear(t, client, "the announcement")
}

func TestADispatcherPastTheLastPlaceIsSilent(t *testing.T) {
	id := rand.Text()
	for range places {
		b := Dispatcher(id)
		if b == nil {
			t.Fatal("a free place was not taken")
		}
		t.Cleanup(b.Close)
	}
	extra := Dispatcher(id)
	extra.Ring()
	extra.Announce()
	if extra.Heard() != nil {
		t.Error("a bell without a place has a channel")
	}
}
