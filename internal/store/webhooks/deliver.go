package webhooks

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/relay"
)

// A Delivery is what a webhook has received, on its way to a process. A letter stores its JSON.
type Delivery struct {
	// ID is the same for every repeat, and differs between webhooks.
	ID       string    `json:"id"`
	Webhook  string    `json:"webhook"`
	SenderID string    `json:"sender_id,omitempty"` // the provider's own, for people to read
	Received time.Time `json:"received"`
	Body     []byte    `json:"body"`

	// Process is the id of the process that it is for, or "" if it names none.
	Process string `json:"process,omitempty"`
	Script  string `json:"script,omitempty"`
	Message string `json:"message,omitempty"`
	// Cause says why no process takes it, once that is known.
	Cause string `json:"cause,omitempty"`
}

// Take records a delivery's id, and in the same commit queues its trigger or keeps it. It does neither for a repeat.
func Take(ctx context.Context, s *store.Store, d Delivery) (repeat bool, err error) {
	err = s.At(d.ID).Write(ctx, func(t *store.Tx) {
		repeat = t.Exists("SELECT 1 FROM bose_delivery WHERE delivery_id = ?", d.ID)
		if repeat {
			return
		}
		d.Received = t.Now()
		// If another writer has just done the same, the insert fails and the transaction starts over.
		t.Exec("INSERT INTO bose_delivery (delivery_id, webhook, received_at) VALUES (?, ?, ?)", d.ID, d.Webhook, d.Received)
		deliveries.Send(t, relay.Letter[Delivery]{From: d.ID, To: d.Process, Body: d})
	})
	return repeat, err
}

// deliveries carry each delivery to where its process lives, which is also where it is kept.
var deliveries = relay.NewKind("delivery", func(t *store.Tx, letters []relay.Letter[Delivery]) {
	for _, letter := range letters {
		d := letter.Body
		// It may have been kept for so long that its id was forgotten, and have been sent again.
		remove(t, d.ID)
		d.Cause = submit(t, d)
		if d.Cause != "" {
			t.Exec("INSERT INTO bose_kept_delivery (delivery_id, webhook, subject, sender_id, received_at, cause, body) VALUES (?, ?, ?, ?, ?, ?, ?)",
				d.ID, d.Webhook, d.Process, d.SenderID, d.Received, store.OrNull(d.Cause), t.RawText(string(d.Body)))
		}
	}
})

// submit queues a delivery's trigger, or gives the cause for which it cannot.
func submit(t *store.Tx, d Delivery) (cause string) {
	if d.Cause != "" {
		return d.Cause
	}
	p := &intake.Placement{Submission: model.Submission{
		Trigger: model.Trigger{Kind: model.KindStart, Name: d.Message, Data: string(d.Body)},
		Process: d.Process, Script: d.Script, By: "the webhook " + d.Webhook,
	}}
	if d.Message != "" {
		p.Kind = model.KindMessage
	}
	intake.AdmitAll(t)
	intake.Queue(t, []*intake.Placement{p})
	if p.Refusal != nil {
		return p.Refusal.Error()
	}
	return ""
}

// Redeliver sends on a kept delivery, which was kept for the process id keptFor. If it would be refused again,
// it stays, with that cause. found is false if somebody else has dealt with it.
func Redeliver(ctx context.Context, s *store.Store, keptFor string, d Delivery) (cause string, found bool, err error) {
	// A letter gives no answer, so the answer comes from a trial that is undone.
	undo := store.Refuse(store.NotApplicable, d.ID, "this was only a trial")
	err = s.At(d.Process).Write(ctx, func(t *store.Tx) {
		cause = submit(t, d)
		t.Fail(undo)
	})
	if !errors.Is(err, undo) {
		return "", false, err
	}
	d.Cause = cause
	err = s.At(keptFor).Write(ctx, func(t *store.Tx) {
		if cause != "" && d.Process == keptFor {
			found = t.Change("UPDATE bose_kept_delivery SET cause = ? WHERE delivery_id = ?", store.OrNull(cause), d.ID) > 0
			return
		}
		found = remove(t, d.ID)
		if found {
			record(t, "retry", keptFor, d)
			deliveries.Send(t, relay.Letter[Delivery]{From: keptFor, To: d.Process, Body: d})
		}
	})
	return cause, found, err
}

const (
	// remembered is the least time for which a delivery's id is kept. Providers retry for days, and let people resend for weeks.
	remembered = 35 * 24 * time.Hour
	// forgetAtOnce is how many ids one commit of a purge removes.
	forgetAtOnce = 1000
)

// Forget removes the ids of the deliveries from before a time, unless they may still be needed: those of the last
// weeks, and all of a webhook whose scheme signs no time, since an old delivery of that verifies for ever.
func Forget(ctx context.Context, s *store.Store, before time.Time) error {
	current, err := List(ctx, s)
	if err != nil {
		return err
	}
	now, err := s.Now(ctx)
	if err != nil {
		return err
	}
	before = slices.MinFunc([]time.Time{before, now.Add(-remembered)}, time.Time.Compare)
	return s.Each(ctx, func(shard *store.Store) error {
		var names []string
		err := shard.Read(ctx, func(q *store.Query) { names = store.Column[string](q, "SELECT DISTINCT webhook FROM bose_delivery") })
		for _, name := range names {
			lasts := slices.ContainsFunc(current, func(w Webhook) bool { return w.Name == name && !w.Verify.SignsTime() })
			for more := !lasts; more && err == nil; {
				err = shard.WriteAside(ctx, func(t *store.Tx) {
					ids := store.Column[string](t.Query, "SELECT delivery_id FROM bose_delivery /*+ INDEX bose_delivery_age */ WHERE webhook = ? AND received_at < ? LIMIT ?",
						name, before, forgetAtOnce)
					t.Exec("DELETE FROM bose_delivery /*+ BY KEY */ WHERE delivery_id IN (?)", store.Texts(ids))
					more = len(ids) == forgetAtOnce
				})
			}
		}
		return err
	})
}
