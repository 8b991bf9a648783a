package store

import (
	"fmt"
	"strings"

	"github.com/bose-workflow/bose/internal/config"
)

// A CopyMark says what part a store has in a copy from one database to another. It is
// the value of 'copy' in bose_meta, and keeps a flow from running in both.
type CopyMark struct {
	State CopyState
	// Peer is the id of the other store, and Where its URL, for people to read.
	Peer, Where string
	// Run tells one run of the copy from another, so that only the latest can write.
	Run string
}

// A CopyState is how far a copy has come, as one of its two stores sees it.
type CopyState string

// The states of the source, and then those of the target. Only a store that has Arrived can be used.
const (
	Leaving   CopyState = "leaving"
	Returning CopyState = "returning" // the copy is being cancelled
	Left      CopyState = "left"
	Arriving  CopyState = "arriving"
	Arrived   CopyState = "arrived"
)

// String gives the stored form, which fits bose_meta.
func (m CopyMark) String() string {
	return fmt.Sprintf("%s %s %s %.100s", m.State, m.Peer, m.Run, m.Where)
}

func parseCopyMark(value string) CopyMark {
	words := append(strings.SplitN(value, " ", 4), "", "", "")
	return CopyMark{State: CopyState(words[0]), Peer: words[1], Run: words[2], Where: words[3]}
}

// ReadCopyMark reads the store's mark, which is empty if it has none.
func ReadCopyMark(q *Query) CopyMark { return readMeta(q).copy }

// refusal says why a store with this mark cannot be used, or gives nil.
func (m CopyMark) refusal(db config.DB) error {
	switch m.State {
	case "", Arrived:
		return nil
	case Left:
		return Refuse(Invalid, "copy", "the store %s has moved to %s: name that one in --db, BOSE_DB or [db]", db, m.Where)
	case Arriving:
		return Refuse(Invalid, "copy", "the store %s is an unfinished copy of %s: run that bose copy again", db, m.Where)
	}
	return Refuse(Invalid, "copy", "the store %s is being moved to %s: run that bose copy again to finish it, or with --cancel to stay here", db, m.Where)
}
