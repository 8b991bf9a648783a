// Package relay carries work from a transaction on one shard to another shard, exactly once.
// It keeps bose_letter and bose_arrival. On one database, the work is done in the sender's transaction.
//
// A letter is written in its sender's commit. A courier applies it in a transaction on the target's
// shard, which also records its arrival, and then deletes it. Any number of couriers may try at once.
// A letter whose target is on the sender's own shard takes the same way, so that a Reshard changes no order.
package relay

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/bose-workflow/bose/internal/store"
)

// A Letter asks for work at the home of To. From is an id that lives where the letter is sent.
// Letters with the same From and To are applied in order, if their transactions lock a row of From before they send.
type Letter[T any] struct {
	From, To string
	Body     T
}

// A Kind is one sort of letter, with what its arrival does.
type Kind[T any] struct {
	name  string
	apply func(*store.Tx, []Letter[T])
}

// A handler is a Kind without its type.
type handler struct {
	apply  func(*store.Tx, []stored)
	urgent bool
}

// handlers has the kinds that this program can apply, by name.
var handlers = map[string]handler{}

// NewKind declares a kind, when the program starts. Its name and the JSON of its bodies are stored.
func NewKind[T any](name string, apply func(*store.Tx, []Letter[T])) *Kind[T] {
	handlers[name] = handler{apply: func(t *store.Tx, rows []stored) {
		letters := make([]Letter[T], len(rows))
		for i, row := range rows {
			letters[i] = Letter[T]{From: row.from, To: row.to}
			if err := json.Unmarshal(row.body, &letters[i].Body); err != nil {
				t.Unfit(fmt.Errorf("the letter %d of bose_letter cannot be read: %w", row.key, err))
			}
		}
		apply(t, letters)
	}}
	return &Kind[T]{name: name, apply: apply}
}

// Urgent has a courier deliver letters of this kind before others that it has in hand. So a
// process that hears from the sender next finds their work done, unless their shard is down.
func (k *Kind[T]) Urgent() *Kind[T] {
	handlers[k.name] = handler{apply: handlers[k.name].apply, urgent: true}
	return k
}

// Send has letters applied if the transaction commits. On one database it applies them at once.
func (k *Kind[T]) Send(t *store.Tx, letters ...Letter[T]) {
	if len(letters) == 0 {
		return
	}
	if !t.Store.Sharded() {
		k.apply(t, letters)
		return
	}
	if t.Senders == nil {
		t.Senders, t.AfterCommit = map[string]bool{}, func(ctx context.Context) { afterSending(ctx, t.Store, t.Senders) }
	}
	args := make([]any, 0, 5*len(letters))
	for _, l := range letters {
		args, t.Senders[l.From] = append(args, l.From, l.To, k.name, t.Time(t.Clock().Real()), []byte(t.Json(l.Body))), true
	}
	t.InsertRows("INSERT INTO bose_letter (sender, target, kind, sent_at, body)", 5, args, "")
}

// Pending counts the letters of this kind that are on their way. It reads the sender's shard. A
// letter may be counted just after it was applied, but is never missed before.
func (k *Kind[T]) Pending(q *store.Query, from, to string) int {
	return q.Count("bose_letter /*+ INDEX bose_letter_pair */ WHERE sender = ? AND target = ? AND kind = ?", from, to, k.name)
}
