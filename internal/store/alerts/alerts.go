// Package alerts keeps the alerts, and what each has told, in bose_alert.
//
// An alert's memory changes in the commit that queues its notices, and only if its row still has
// the revision that was read. So however many dispatchers look, one of them tells.
package alerts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/audit"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

// A Rule says what an alert looks for, and whom it tells.
type Rule struct {
	Event   string        `json:"event"`
	Scripts model.Scope   `json:"scripts,omitempty"`
	Queue   string        `json:"queue,omitempty"`
	Limit   time.Duration `json:"limit,omitempty"`
	Settle  time.Duration `json:"settle,omitempty"`

	Mail       []string `json:"mail,omitempty"`
	URL        string   `json:"url,omitempty"`
	URLSecret  string   `json:"url_secret,omitempty"`  // the name of the secret that holds the URL
	SigningKey string   `json:"signing_key,omitempty"` // the name of a secret
	Start      string   `json:"start,omitempty"`
}

// A Finding is one thing that is wrong.
type Finding struct {
	Key     string `json:"key"` // the same for as long as it lasts
	Subject string `json:"subject,omitempty"`
	Detail  string `json:"detail,omitempty"`
	Count   int    `json:"count,omitempty"`
	Example string `json:"example,omitempty"` // a process
	Page    string `json:"page,omitempty"`    // its path in the console
	// SkippedAt is set for a schedule's skip, which is told at once, since it does not last.
	SkippedAt time.Time `json:"skipped_at,omitzero"`
}

// An Episode is a finding, from when it is first seen until it has stayed away.
type Episode struct {
	Finding
	ID    string    `json:"id"`
	Since time.Time `json:"since"`
	Grew  time.Time `json:"grew"` // when Peak last rose
	Peak  int       `json:"peak"`
	Told  bool      `json:"told,omitempty"`
	Gone  time.Time `json:"gone,omitzero"`
}

// Memory is what an alert knows between looks.
type Memory struct {
	Episodes []Episode            `json:"episodes,omitempty"`
	Skips    map[string]time.Time `json:"skips,omitempty"` // the last skip of each schedule that it has told of
}

// An Alert is one as it stood when it was read.
type Alert struct {
	Name string
	Rule
	Memory
	Created time.Time

	revision string
	told     int64 // how many messages it has queued
}

// Add stores an alert, and says false if its name is taken.
func Add(ctx context.Context, s *store.Store, name string, rule Rule) (added bool, err error) {
	err = s.Write(ctx, func(t *store.Tx) {
		added = t.Count("bose_alert WHERE name = ?", name) == 0
		if added {
			t.Exec("INSERT INTO bose_alert (name, revision, told, created_at, rule, state) VALUES (?, ?, 0, ?, ?, '{}')", name, ulid.Make().String(), t.Now(), t.Json(rule))
			audit.Record(t, audit.Act{Action: "alert.add", Subject: name, Sent: rule})
		}
	})
	return added, err
}

// Remove deletes an alert with what it has not delivered, if there is one of that name.
func Remove(ctx context.Context, s *store.Store, name string) (removed bool, err error) {
	err = s.Write(ctx, func(t *store.Tx) {
		removed = t.Change("DELETE FROM bose_alert WHERE name = ?", name) > 0
		if removed {
			outbox.DropAlert(t, name)
			audit.Record(t, audit.Act{Action: "alert.remove", Subject: name})
		}
	})
	return removed, err
}

// List lists the alerts by name.
func List(ctx context.Context, s *store.Store) ([]Alert, error) {
	return store.Fetch(ctx, s, func(q *store.Query) []Alert {
		return store.Collect(q.Rows("SELECT name, revision, told, created_at, rule, state FROM bose_alert ORDER BY name"), func(r store.Row, a *Alert) {
			var rule, memory string
			r.Scan(&a.Name, &a.revision, &a.told, &a.Created, &rule, &memory)
			if err := errors.Join(json.Unmarshal([]byte(rule), &a.Rule), json.Unmarshal([]byte(memory), &a.Memory)); err != nil {
				q.Unfit(fmt.Errorf("the alert %q cannot be read, so remove it and add it again: %w", a.Name, err))
			}
		})
	})
}

// Backlogs says what each alert has not delivered.
func Backlogs(ctx context.Context, s *store.Store) (map[string]outbox.Backlog, error) {
	return store.Fetch(ctx, s, outbox.Backlogs)
}

// A Message is one piece of news, in the form for each of an alert's receivers.
type Message struct {
	Notices []outbox.Notice
	Start   *model.Submission
	// Test makes the notices that wait before it due too.
	Test bool
}

// Save stores an alert's memory and queues messages. It says false, and does neither, if the alert has changed since it was read.
func Save(ctx context.Context, s *store.Store, a Alert, messages []Message) (saved bool, err error) {
	err = s.Write(ctx, func(t *store.Tx) {
		saved = t.Change("UPDATE bose_alert SET revision = ?, told = ?, state = ? WHERE name = ? AND revision = ?",
			ulid.Make().String(), a.told+int64(len(messages)), t.Json(a.Memory), a.Name, a.revision) > 0
		if !saved {
			return
		}
		for i, m := range messages {
			queue(t, a.Name, a.told+int64(i)+1, m)
		}
	})
	return saved, err
}

func queue(t *store.Tx, alert string, number int64, m Message) {
	if m.Test {
		outbox.HurryAlert(t, alert)
	}
	for _, n := range m.Notices {
		outbox.InsertAlert(t, alert, number, n)
	}
	if m.Start == nil {
		return
	}
	start := *m.Start
	if refusal := intake.Check(t.Store, &start); refusal != nil {
		t.Fail(refusal)
		return
	}
	intake.SendStart(t, store.Main, start, fmt.Sprintf("the alert %q started it", alert))
}
