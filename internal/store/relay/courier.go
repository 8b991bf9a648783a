package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/caller"
)

// A stored is a row of bose_letter.
type stored struct {
	key            int64
	from, to, kind string
	body           []byte // read only by the transaction that applies it
}

// A pair is those whose letters keep their order.
type pair struct{ from, to string }

func (l stored) pair() pair { return pair{l.from, l.to} }

func keysOf(letters []stored) []int64 {
	keys := make([]int64, len(letters))
	for i, l := range letters {
		keys[i] = l.key
	}
	return keys
}

const (
	// A page of letters has at most this many, and about this many bytes.
	pageLetters = 1024
	pageBytes   = 8 << 20
	// A transaction takes firstBatch letters, and later ones as many as take about batchTime.
	firstBatch = 64
	batchTime  = time.Second
	// deliveryTime is how long one transaction may take before the courier goes on without its shard.
	deliveryTime = 15 * time.Second
	// leastRest is how long a shard that has failed is left alone, or longer if it was slow to fail.
	leastRest = 250 * time.Millisecond
)

// A Courier delivers the letters of one shard. It is for one goroutine.
type Courier struct {
	source  *store.Store
	senders []string // nil is all
	routes  map[*store.Store]*route
}

// A route is what a courier has learnt of one target's shard.
type route struct {
	target    *store.Store
	batch     int
	restUntil time.Time
}

// NewCourier makes a courier for a single shard.
func NewCourier(source *store.Store) *Courier {
	return &Courier{source: source, routes: map[*store.Store]*route{}}
}

// afterSending gets a commit's letters under way. A dispatcher has a courier for that. Any other
// program delivers them itself, so that its next call finds them applied, and leaves what fails to the dispatchers.
func afterSending(ctx context.Context, source *store.Store, senders map[string]bool) {
	if source.TellCourier() {
		return
	}
	c := NewCourier(source)
	c.senders = slices.Collect(maps.Keys(senders))
	_, _ = c.Deliver(ctx)
}

// Deliver goes through the letters once, and counts those that it has delivered. It passes over
// those whose target's shard is down, and says why in its error.
func (c *Courier) Deliver(ctx context.Context) (delivered int, err error) {
	ctx = caller.Within(store.WithoutPatience(ctx), nil)
	for after, more := int64(0), true; more; {
		var page []stored
		failure := c.source.Read(ctx, func(q *store.Query) { page, more = c.readPage(q, after) })
		if failure != nil || len(page) == 0 {
			return delivered, errors.Join(err, failure)
		}
		done, failure := c.deliverPage(ctx, page)
		err = errors.Join(err, failure)
		failure = c.source.WriteEach(ctx, func(q *store.Query) {
			q.Exec("DELETE FROM bose_letter /*+ BY KEY */ WHERE letter_key IN (?)", store.Ints(done))
		})
		if failure != nil {
			return delivered, errors.Join(err, failure)
		}
		delivered += len(done)
		if len(done) < len(page) {
			after = page[len(page)-1].key
		}
	}
	return delivered, err
}

// readPage reads the oldest letters from a key on. It leaves out any that must stay behind a letter before that key.
func (c *Courier) readPage(q *store.Query, after int64) (page []stored, more bool) {
	from, args := " /*+ BY KEY */ WHERE letter_key > ?", []any{after}
	if c.senders != nil {
		from, args = " /*+ INDEX bose_letter_pair */ WHERE letter_key > ? AND sender IN (?)", append(args, store.Texts(c.senders))
	}
	if after > 0 {
		from += " AND NOT EXISTS (SELECT 1 FROM bose_letter b /*+ INDEX bose_letter_pair */ WHERE b.sender = a.sender AND b.target = a.target AND b.letter_key <= ?)"
		args = append(args, after)
	}
	var total int64
	for r := range q.Rows("SELECT letter_key, sender, target, kind, OCTET_LENGTH(body) FROM bose_letter a"+from+" ORDER BY letter_key LIMIT ?", append(args, pageLetters)...) {
		var l stored
		var size int64
		r.Scan(&l.key, &l.from, &l.to, &l.kind, &size)
		page, total = append(page, l), total+size
		if total > pageBytes {
			return page, true
		}
	}
	return page, len(page) == pageLetters
}

// deliverPage delivers the urgent letters and then the others, and gives the keys of those that have arrived.
func (c *Courier) deliverPage(ctx context.Context, page []stored) (done []int64, err error) {
	var urgent, others []stored
	behind, stuck := map[pair]bool{}, map[pair]bool{}
	for _, l := range page {
		h, known := handlers[l.kind]
		switch {
		case stuck[l.pair()]:
		case !known:
			stuck[l.pair()] = true
			err = fmt.Errorf("this program does not know letters of the kind %q: use a newer bose", l.kind)
		case h.urgent && !behind[l.pair()]:
			urgent = append(urgent, l)
		default:
			others, behind[l.pair()] = append(others, l), true
		}
	}
	left, firstErr := c.deliverAll(ctx, urgent, &done)
	others = slices.DeleteFunc(others, func(l stored) bool { return left[l.pair()] })
	_, secondErr := c.deliverAll(ctx, others, &done)
	return done, errors.Join(err, firstErr, secondErr)
}

// deliverAll delivers to all the targets' shards at once. It adds to done, and gives the pairs that have letters left.
func (c *Courier) deliverAll(ctx context.Context, letters []stored, done *[]int64) (left map[pair]bool, err error) {
	byShard := map[*route][]stored{}
	err = store.Split(ctx, c.source.Whole(), letters, func(l stored) string { return l.to }, func(target *store.Store, some []stored) error {
		r := cmp.Or(c.routes[target], &route{target: target, batch: firstBatch})
		c.routes[target] = r
		if time.Now().After(r.restUntil) {
			byShard[r] = some
		}
		return nil
	})
	var mu sync.Mutex
	var deliveries sync.WaitGroup
	arrived := map[int64]bool{}
	for r, some := range byShard {
		deliveries.Go(func() {
			keys, failure := c.deliverBy(ctx, r, some)
			mu.Lock()
			defer mu.Unlock()
			for _, key := range keys {
				arrived[key] = true
			}
			if failure != nil && !errors.Is(failure, store.ErrMoved) {
				err = errors.Join(err, failure)
			}
		})
	}
	deliveries.Wait()
	left = map[pair]bool{}
	for _, l := range letters {
		if arrived[l.key] {
			*done = append(*done, l.key)
		} else {
			left[l.pair()] = true
		}
	}
	return left, err
}

// deliverBy delivers to one shard, a batch at a time, until the shard fails.
func (c *Courier) deliverBy(ctx context.Context, r *route, letters []stored) (done []int64, err error) {
	for len(letters) > 0 {
		batch, began := letters[:min(len(letters), r.batch)], time.Now()
		keys, failure := c.deliverTo(ctx, r.target, batch)
		took := time.Since(began)
		done, letters, err = append(done, keys...), letters[len(batch):], errors.Join(err, failure)
		if took > batchTime {
			r.batch = max(1, len(batch)/2)
		} else if failure == nil && len(batch) == r.batch && took < batchTime/2 {
			r.batch = min(2*r.batch, pageLetters)
		}
		if failure != nil && !errors.Is(failure, store.ErrRejected) {
			r.restUntil = time.Now().Add(max(leastRest, 2*took))
			break
		}
		if failure != nil { // what is behind a rejected letter stays there
			stuck := map[pair]bool{}
			for _, l := range batch {
				stuck[l.pair()] = stuck[l.pair()] || !slices.Contains(keys, l.key)
			}
			letters = slices.DeleteFunc(slices.Clone(letters), func(l stored) bool { return stuck[l.pair()] })
		}
	}
	return done, err
}

// deliverTo applies letters in one transaction. If the shard rejects their data, each pair's letters go by themselves.
func (c *Courier) deliverTo(ctx context.Context, target *store.Store, letters []stored) (done []int64, err error) {
	limited, cancel := context.WithTimeout(ctx, deliveryTime)
	defer cancel()
	err = target.Write(limited, func(t *store.Tx) { c.apply(t, letters) })
	if err == nil {
		return keysOf(letters), nil
	}
	byPair := map[pair][]stored{}
	for _, l := range letters {
		byPair[l.pair()] = append(byPair[l.pair()], l)
	}
	if !errors.Is(err, store.ErrRejected) || len(byPair) == 1 {
		return nil, err
	}
	err = nil
	for _, some := range byPair {
		keys, failure := c.deliverTo(ctx, target, some)
		done, err = append(done, keys...), errors.Join(err, failure)
	}
	return done, err
}

// apply applies the letters that have not been applied yet.
//
// It records their arrivals first, which keeps out any other courier, and only then reads them. A record
// is removed only after its letter. So a letter that has no record and is still there has never been applied,
// however long ago this courier saw it.
func (c *Courier) apply(t *store.Tx, letters []stored) {
	fresh := recordArrivals(t, letters)
	if len(fresh) == 0 {
		return
	}
	var read []stored
	t.Elsewhere(func(ctx context.Context) error {
		return c.source.Read(ctx, func(q *store.Query) {
			rows := q.Rows("SELECT letter_key, sender, target, kind, body FROM bose_letter /*+ BY KEY */ WHERE letter_key IN (?) ORDER BY letter_key", store.Ints(fresh))
			read = store.Collect(rows, func(r store.Row, l *stored) { r.Scan(&l.key, &l.from, &l.to, &l.kind, &l.body) })
		})
	})
	for len(read) > 0 && t.Err == nil {
		run := slices.IndexFunc(read, func(l stored) bool { return l.kind != read[0].kind })
		if run < 0 {
			run = len(read)
		}
		handlers[read[0].kind].apply(t, read[:run])
		read = read[run:]
	}
}

// recordArrivals gives the keys of the letters that had no record. If another courier
// has just made one, the insert fails and the transaction starts over.
func recordArrivals(t *store.Tx, letters []stored) (fresh []int64) {
	recorded := store.Column[int64](t.Query, "SELECT letter_key FROM bose_arrival WHERE letter_key IN (?) ORDER BY letter_key", store.Ints(keysOf(letters)))
	var args []any
	for _, l := range letters {
		if _, found := slices.BinarySearch(recorded, l.key); !found {
			fresh, args = append(fresh, l.key), append(args, l.key, l.from, l.to)
		}
	}
	t.InsertRows("INSERT INTO bose_arrival (letter_key, sender, target)", 3, args, "")
	return fresh
}

// Drain delivers every letter of a store that nothing else writes to, with those that they give rise to.
func Drain(ctx context.Context, s *store.Store) error {
	for left := s.Sharded(); left; {
		left = false
		err := s.Whole().Each(ctx, func(shard *store.Store) error {
			delivered, err := NewCourier(shard).Deliver(ctx)
			left = left || delivered > 0
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
