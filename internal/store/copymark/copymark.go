// Package copymark says what part a store has in a copy from one database to another, which keeps a flow from running in both.
package copymark

import (
	"fmt"
	"strings"

	"github.com/bose-workflow/bose/internal/config"
)

// A Mark is the value of 'copy' in bose_meta.
type Mark struct {
	State State
	// Peer is the id of the other store, and Where its URL, for people to read.
	Peer, Where string
	// Run tells one run of the copy from another, so that only the latest can write.
	Run string
}

// A State is how far a copy has come, as one of its two stores sees it.
type State string

// The states of the source, and then those of the target. Only a store that has Arrived can be used.
const (
	Leaving   State = "leaving"
	Returning State = "returning" // the copy is being cancelled
	Left      State = "left"
	Arriving  State = "arriving"
	Arrived   State = "arrived"
)

// String gives the stored form, which fits bose_meta.
func (m Mark) String() string {
	return fmt.Sprintf("%s %s %s %.100s", m.State, m.Peer, m.Run, m.Where)
}

// Parse reads what String wrote.
func Parse(value string) Mark {
	words := append(strings.SplitN(value, " ", 4), "", "", "")
	return Mark{State: State(words[0]), Peer: words[1], Run: words[2], Where: words[3]}
}

// Obstacle says why a store with this mark cannot be used, or gives "".
func (m Mark) Obstacle(db config.DB) string {
	switch m.State {
	case "", Arrived:
		return ""
	case Left:
		return fmt.Sprintf("the store %s has moved to %s: name that one in --db, BOSE_DB or [db]", db, m.Where)
	case Arriving:
		return fmt.Sprintf("the store %s is an unfinished copy of %s: run that bose copy again", db, m.Where)
	}
	return fmt.Sprintf("the store %s is being moved to %s: run that bose copy again to finish it, or with --cancel to stay here", db, m.Where)
}
