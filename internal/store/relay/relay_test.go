package relay

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/testkit"
)

// numbers leave a failed trigger each, named for the sender, with the process that they are for.
var numbers = NewKind("test_number", func(t *store.Tx, letters []Letter[int]) {
	for _, l := range letters {
		if l.Body < 0 {
			t.Unfit(errors.New("it does not fit"))
		}
		t.Exec("INSERT INTO bose_event (ACTIVATE_FG, process_id, name, version) VALUES ('E', ?, ?, ?)", l.To, l.From, l.Body)
	}
})

// A post is a store whose letters stay until the test delivers them.
type post struct {
	*testing.T
	*store.Store
}

func newPost(t *testing.T, db config.DB) post {
	s, err := store.Create(t.Context(), testkit.Settings(t, db), store.Options{Couriers: true})
	testkit.Check(t, err)
	t.Cleanup(func() { s.Close() })
	return post{t, s}
}

func onVitess(t *testing.T) post {
	if testkit.ServerKind() != testkit.Vitess {
		t.Skip("make test-vitess runs this test")
	}
	return newPost(t, testkit.MySQL(t))
}

func (p post) send(from, to string, bodies ...int) {
	p.Helper()
	letters := make([]Letter[int], len(bodies))
	for i, body := range bodies {
		letters[i] = Letter[int]{From: from, To: to, Body: body}
	}
	testkit.Check(p, p.At(from).Write(p.Context(), func(t *store.Tx) { numbers.Send(t, letters...) }))
}

func (p post) got(from, to string, want ...int) {
	p.Helper()
	got, err := store.Gather(p.Context(), p.At(to), func(q *store.Query) []int {
		return store.Column[int](q, "SELECT version FROM bose_event WHERE process_id = ? AND name = ? ORDER BY event_id", to, from)
	})
	testkit.Check(p, err)
	if !slices.Equal(got, want) {
		p.Fatalf("%s got %v from %s, want %v", to, got, from, want)
	}
}

func (p post) count(table string) int {
	n, err := store.Sum(p.Context(), p.Store, func(q *store.Query) int { return q.Count(table) })
	testkit.Check(p, err)
	return n
}

func (p post) shardOf(id string) *store.Store {
	shards, err := p.At(id).Shards(p.Context())
	testkit.Check(p, err)
	return shards[0]
}

func (p post) sweep() {
	testkit.Check(p, p.Each(p.Context(), func(shard *store.Store) error { return Sweep(p.Context(), shard) }))
}

func upTo(n int) (all []int) {
	for i := range n {
		all = append(all, i)
	}
	return all
}

func TestALetterIsAppliedOnlyIfItsTransactionCommits(t *testing.T) {
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		p := newPost(t, db)
		p.send("a", "b", 1)
		err := p.At("a").Write(t.Context(), func(t *store.Tx) {
			numbers.Send(t, Letter[int]{From: "a", To: "b", Body: 2})
			t.Fail(store.NoProcess("a"))
		})
		if err == nil {
			t.Fatal("the transaction did not fail")
		}
		testkit.Check(t, Drain(t.Context(), p.Store)) // which does nothing on one database
		p.got("a", "b", 1)
	})
}

func TestCouriersThatRaceApplyEachLetterOnceAndInOrder(t *testing.T) {
	p := onVitess(t)
	const each = 30
	ids := []string{"a", "b", "c", "d"}
	ctx, stop := context.WithCancel(t.Context())
	var couriers, senders sync.WaitGroup
	for _, id := range slices.Repeat([]string{"a", "b"}, 2) {
		shard := p.shardOf(id)
		couriers.Go(func() {
			for c := NewCourier(shard); ctx.Err() == nil; { // one that is stopped midway is a courier that has died
				_, _ = c.Deliver(ctx)
				_ = Sweep(ctx, shard)
			}
		})
	}
	for _, from := range ids {
		senders.Go(func() {
			for n := range each * len(ids) / 2 {
				first := n / len(ids) * 2
				p.send(from, ids[n%len(ids)], first, first+1)
			}
		})
	}
	senders.Wait()
	stop()
	couriers.Wait()
	testkit.Check(t, Drain(t.Context(), p.Store))
	for _, from := range ids {
		for _, to := range ids {
			p.got(from, to, upTo(each)...)
		}
	}
	p.sweep()
	if left := p.count("bose_letter") + p.count("bose_arrival"); left != 0 {
		t.Errorf("%d rows are left", left)
	}
}

func TestACourierThatWakesLateAppliesNothing(t *testing.T) {
	p := onVitess(t)
	p.send("a", "b", 1, 2)
	late := NewCourier(p.shardOf("a"))
	var page []stored
	testkit.Check(t, late.source.Read(t.Context(), func(q *store.Query) { page, _ = late.readPage(q, 0) }))
	deliver := func() {
		t.Helper()
		testkit.Check(t, testkit.ErrorOf(late.deliverPage(t.Context(), page)))
		p.got("a", "b", 1, 2)
	}
	deliver()
	p.sweep() // the letters are still there, so their records stay
	deliver()
	testkit.Check(t, Drain(t.Context(), p.Store))
	p.sweep()
	if n := p.count("bose_arrival"); n != 0 {
		t.Fatalf("%d records are left", n)
	}
	deliver()
}

func TestALetterThatCannotArriveHoldsUpOnlyThoseBehindIt(t *testing.T) {
	p := onVitess(t)
	p.send("a", "b", -1)
	p.send("a", "c", 0)
	p.send("a", "b", upTo(pageLetters+5)...)
	p.send("a", "c", 1)
	c := NewCourier(p.shardOf("a"))
	if _, err := c.Deliver(t.Context()); !errors.Is(err, store.ErrRejected) {
		t.Fatalf("got %v, want a rejection", err)
	}
	p.got("a", "b")
	p.got("a", "c", 0, 1)
}
