// Package model holds the plain records that the connectors, the store, the
// dispatcher and the engine pass to each other. It has no behaviour beyond
// checking them, and imports nothing of ours.
package model

import (
	"fmt"
	"unicode"
	"unicode/utf8"
)

// MaxIDLength is the most characters that an id may have.
const MaxIDLength = 191

// MainSubprocess is the id of the subprocess that runs a script's main().
const MainSubprocess = "main"

// Internal keys. None is ever used twice, though a process id may return after a purge.
type (
	// ProcessKey names a process in the store.
	ProcessKey int64
	// TriggerID names a trigger in the queue.
	TriggerID int64
	// GrantKey names one holding of a lock.
	GrantKey int64
	// WaitID names one wait of one process. The engine counts them from 1.
	WaitID int64
)

// CheckID says why id cannot name a process, subprocess, lock, script, key,
// message or task. The message starts with what, such as "process id".
func CheckID(what, id string) error {
	if id == "" {
		return fmt.Errorf("the %s is empty: give 1 to %d characters", what, MaxIDLength)
	}
	if n := utf8.RuneCountInString(id); n > MaxIDLength {
		return fmt.Errorf("the %s %.20q... has %d characters: give at most %d", what, id, n, MaxIDLength)
	}
	if !utf8.ValidString(id) {
		return fmt.Errorf("the %s %q is not valid UTF-8: convert it first", what, id)
	}
	for _, r := range id {
		if unicode.IsControl(r) {
			return fmt.Errorf("the %s %q holds the control character %U: leave it out", what, id, r)
		}
	}
	return nil
}

// RequestSubprocess gives the id of the subprocess that runs a request's code.
func RequestSubprocess(request TriggerID) string { return fmt.Sprint("request-", int64(request)) }
