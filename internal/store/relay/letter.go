// Package relay carries work from the transaction of one shard to another shard, exactly once.
package relay

import "github.com/bose-workflow/bose/internal/store"

// A Letter asks for work at the home of To. From is an id that lives where the letter is sent.
// Letters with the same From and To are applied in order.
type Letter[T any] struct {
	From, To string
	Body     T
}

// A Kind is one sort of letter, with what its arrival does.
type Kind[T any] struct {
	name  string
	apply func(*store.Tx, []Letter[T])
}

// NewKind declares a kind, when the program starts. Its name and the JSON of its bodies are stored.
func NewKind[T any](name string, apply func(*store.Tx, []Letter[T])) *Kind[T] {
	return &Kind[T]{name: name, apply: apply}
}

// Send has letters applied if the transaction commits. On one database it applies them at once.
func (k *Kind[T]) Send(t *store.Tx, letters ...Letter[T]) {
	if len(letters) > 0 {
		k.apply(t, letters)
	}
}
