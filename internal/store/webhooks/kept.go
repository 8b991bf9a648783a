package webhooks

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/audit"
)

// A Filter picks kept deliveries.
type Filter struct {
	Webhook string    // "" is all
	Before  time.Time // zero is any time
	// Only those that come after this one are picked, in the order of Kept.
	AfterTime time.Time
	AfterID   string
}

// Kept lists kept deliveries without their bodies, oldest first.
func Kept(ctx context.Context, s *store.Store, f Filter, limit int) ([]Delivery, error) {
	where, args := " /*+ INDEX bose_kept_delivery_age */ WHERE (? OR webhook = ?)", []any{f.Webhook == "", f.Webhook}
	if !f.Before.IsZero() {
		where, args = where+" AND received_at < ?", append(args, f.Before)
	}
	if f.AfterID != "" {
		where, args = where+" AND received_at >= ? AND (received_at > ? OR delivery_id > ?)", append(args, f.AfterTime, f.AfterTime, f.AfterID)
	}
	oldestFirst := func(a, b Delivery) int { return cmp.Or(a.Received.Compare(b.Received), cmp.Compare(a.ID, b.ID)) }
	return store.GatherPage(ctx, s, limit, oldestFirst, func(q *store.Query) []Delivery {
		return readKept(q, "NULL", where+" ORDER BY received_at, delivery_id LIMIT ?", slices.Concat(args, []any{limit})...)
	})
}

// FindKept finds a kept delivery, with its body.
func FindKept(ctx context.Context, s *store.Store, id string) (d Delivery, found bool, err error) {
	list, err := store.Gather(ctx, s, func(q *store.Query) []Delivery { return readKept(q, "body", " WHERE delivery_id = ?", id) })
	if len(list) == 0 {
		return d, false, err
	}
	return list[0], true, err
}

// WhyKept gives the cause for which a delivery is kept, or "" if it is not, or not yet.
func WhyKept(ctx context.Context, s *store.Store, d Delivery) (cause string, err error) {
	err = s.At(d.Process).Read(ctx, func(q *store.Query) {
		q.First("SELECT cause FROM bose_kept_delivery WHERE delivery_id = ?", d.ID).Scan(&cause)
	})
	return cause, err
}

func readKept(q *store.Query, bodyColumn, rest string, args ...any) []Delivery {
	rows := q.Rows("SELECT delivery_id, webhook, subject, sender_id, received_at, cause, "+bodyColumn+" FROM bose_kept_delivery"+rest, args...)
	return store.Collect(rows, func(r store.Row, d *Delivery) {
		var body string
		r.Scan(&d.ID, &d.Webhook, &d.Process, &d.SenderID, &d.Received, &d.Cause, &body)
		d.Body = []byte(body)
	})
}

// CountKept counts the kept deliveries of each webhook, also of one that was removed.
func CountKept(ctx context.Context, s *store.Store) (map[string]int, error) {
	type count struct {
		webhook string
		n       int
	}
	counts, err := store.Gather(ctx, s, func(q *store.Query) []count {
		return store.Collect(q.Rows("SELECT webhook, COUNT(*) FROM bose_kept_delivery GROUP BY webhook"), func(r store.Row, c *count) {
			r.Scan(&c.webhook, &c.n)
		})
	})
	total := map[string]int{}
	for _, c := range counts {
		total[c.webhook] += c.n
	}
	return total, err
}

// Discard removes kept deliveries, and counts those that were still there. A repeat of one is still dropped.
func Discard(ctx context.Context, s *store.Store, list []Delivery) (removed int, err error) {
	err = store.Split(ctx, s, list, func(d Delivery) string { return d.Process }, func(shard *store.Store, some []Delivery) error {
		var n int
		err := shard.Write(ctx, func(t *store.Tx) {
			n = 0
			for _, d := range some {
				if remove(t, d.ID) {
					n++
					record(t, "discard", d.Process, d)
				}
			}
		})
		if err == nil {
			removed += n
		}
		return err
	})
	return removed, err
}

func remove(t *store.Tx, id string) bool {
	return t.Change("DELETE FROM bose_kept_delivery WHERE delivery_id = ?", id) > 0
}

// record puts what an operator did with a delivery into the audit log. keptFor is the process id under which it was kept.
func record(t *store.Tx, verb, keptFor string, d Delivery) {
	audit.RecordAtHome(t, audit.Act{Action: "webhook." + verb, Script: d.Script, Subject: keptFor, Saw: struct {
		Webhook  string `json:"webhook"`
		Delivery string `json:"delivery"`
		Cause    string `json:"cause,omitempty"`
	}{d.Webhook, d.ID, d.Cause}})
}
