package state

import (
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
)

// Mailbox holds the order of the unread messages of each name.
type Mailbox struct{ byName lists[string, Message] }

// Message is an unread message. Its data stays in the row of its trigger.
type Message struct {
	Trigger model.TriggerID
	Arrived int64 // by [State.Tick]
}

// Unread gives the messages of a name, oldest first.
func (m *Mailbox) Unread(name string) []Message { return m.byName[name] }

// Names gives the names of the unread messages, sorted.
func (m *Mailbox) Names() []string { return slices.Sorted(maps.Keys(m.byName)) }

// Add puts a message behind the others of its name.
func (m *Mailbox) Add(tr *model.Trigger, arrived int64) {
	m.byName.add(tr.Name, Message{tr.ID, arrived})
}

// Has says whether a message is among the unread ones.
func (m *Mailbox) Has(tr *model.Trigger) bool { return m.index(tr) >= 0 }

// DropBefore removes the messages that are older than a trigger.
func (m *Mailbox) DropBefore(id model.TriggerID) {
	for name, messages := range m.byName {
		m.byName.set(name, slices.DeleteFunc(messages, func(m Message) bool { return m.Trigger < id }))
	}
}

func (m *Mailbox) index(tr *model.Trigger) int {
	return slices.IndexFunc(m.byName[tr.Name], func(m Message) bool { return m.Trigger == tr.ID })
}

func (m *Mailbox) remove(tr *model.Trigger) {
	m.byName.set(tr.Name, removeAt(m.byName[tr.Name], m.index(tr)))
}
