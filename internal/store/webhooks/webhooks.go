// Package webhooks keeps the webhooks, the ids of the deliveries that they have taken, and
// the deliveries that no process took: bose_webhook, bose_delivery and bose_kept_delivery.
package webhooks

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/audit"
	"github.com/bose-workflow/bose/internal/webhook"
)

// A Definition says how a webhook's deliveries are checked, and where they go.
type Definition struct {
	Name    string         `json:"name"`
	Verify  webhook.Scheme `json:"verify"`
	Secret  string         `json:"secret"`            // the name of a secret
	Start   string         `json:"start,omitempty"`   // a script
	Message string         `json:"message,omitempty"` // the name of a message
	ID      webhook.Path   `json:"id,omitempty"`      // where the body has the process's id
}

// A Webhook is one that has been added.
type Webhook struct {
	Definition
	Created time.Time
}

// Put stores a webhook. If its name is taken, it does so only with replace, and says whether it has.
func Put(ctx context.Context, s *store.Store, w Definition, replace bool) (stored bool, err error) {
	err = s.Write(ctx, func(t *store.Tx) {
		if replace {
			t.Exec("DELETE FROM bose_webhook WHERE name = ?", w.Name)
		}
		stored = t.Count("bose_webhook WHERE name = ?", w.Name) == 0
		if stored {
			t.Exec("INSERT INTO bose_webhook (name, scheme, secret, script, message, id_path, created_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
				w.Name, string(w.Verify), w.Secret, w.Start, w.Message, string(w.ID), t.Now())
			audit.Record(t, audit.Act{Action: "webhook.add", Script: w.Start, Subject: w.Name, Sent: struct {
				Scheme  webhook.Scheme `json:"scheme"`
				Secret  string         `json:"secret_name"`
				Script  string         `json:"script,omitempty"`
				Message string         `json:"message,omitempty"`
				IDPath  webhook.Path   `json:"id_path,omitempty"`
			}{w.Verify, w.Secret, w.Start, w.Message, w.ID}})
		}
	})
	return stored, err
}

// Remove deletes a webhook, if there is one of that name. Its deliveries stay.
func Remove(ctx context.Context, s *store.Store, name string) (removed bool, err error) {
	err = s.Write(ctx, func(t *store.Tx) {
		removed = t.Change("DELETE FROM bose_webhook WHERE name = ?", name) > 0
		if removed {
			audit.Record(t, audit.Act{Action: "webhook.remove", Subject: name})
		}
	})
	return removed, err
}

// List lists the webhooks by name.
func List(ctx context.Context, s *store.Store) ([]Webhook, error) {
	return read(ctx, s, " ORDER BY name")
}

// Find finds one webhook.
func Find(ctx context.Context, s *store.Store, name string) (w Webhook, found bool, err error) {
	list, err := read(ctx, s, " WHERE name = ?", name)
	if len(list) == 0 {
		return w, false, err
	}
	return list[0], true, err
}

func read(ctx context.Context, s *store.Store, rest string, args ...any) ([]Webhook, error) {
	return store.Fetch(ctx, s, func(q *store.Query) []Webhook {
		rows := q.Rows("SELECT name, scheme, secret, script, message, id_path, created_at FROM bose_webhook"+rest, args...)
		return store.Collect(rows, func(r store.Row, w *Webhook) {
			r.Scan(&w.Name, (*string)(&w.Verify), &w.Secret, &w.Start, &w.Message, (*string)(&w.ID), &w.Created)
		})
	})
}
