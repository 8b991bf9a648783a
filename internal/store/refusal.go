package store

import (
	"crypto/sha256"
	"fmt"

	"github.com/bose-workflow/bose/internal/model"
)

// Reason says why a call was refused.
type Reason int

// The reasons.
const (
	Invalid         Reason = iota + 1 // an id, or the data, is malformed
	TooLarge                          // past a limit on size
	UnknownScript                     // Subject is the name asked for
	UnknownVersion                    // Subject is the script
	UnknownProcess                    // Subject is the id asked for
	IDInUse                           // Subject is the id; Script and Status are its process's
	Ended                             // Subject is the process; Status says how it ended
	MailboxFull                       // Subject is the process
	NotApplicable                     // the repair has nothing to work on
	UnknownSchedule                   // Subject is the name asked for
	ScheduleExists                    // Subject is the name
	SeveralHolders                    // Subject is the lock
	Changed                           // Change says what is no longer as the caller saw it
)

// A Refusal is an error after which nothing has changed.
type Refusal struct {
	Reason  Reason
	Subject string
	Script  string
	Status  model.Status
	Change  model.Change
	message string
}

func (r *Refusal) Error() string { return r.message }

// Refuse makes a refusal.
func Refuse(reason Reason, subject, format string, args ...any) *Refusal {
	return &Refusal{Reason: reason, Subject: subject, message: fmt.Sprintf(format, args...)}
}

// NoProcess refuses an id that no process has.
func NoProcess(id string) *Refusal {
	return Refuse(UnknownProcess, id, "there is no process %q", id)
}

// ProcessEnded refuses a process that has ended.
func ProcessEnded(id string, status model.Status) *Refusal {
	r := Refuse(Ended, id, "process %q has ended (%s)", id, status)
	r.Status = status
	return r
}

// CheckSize refuses a part of a trigger that is too large.
func (s *Store) CheckSize(what string, size int) *Refusal {
	limit := min(s.Config.Limits.Trigger, s.MaxValue/2)
	if size > limit {
		return Refuse(TooLarge, what, "the %s has %d bytes, and the limit is %d: send less, or raise [limits] trigger", what, size, limit)
	}
	return nil
}

// RefuseChanged refuses an action on something that is no longer as its caller saw it.
func RefuseChanged(what model.Change, subject, format string, args ...any) *Refusal {
	r := Refuse(Changed, subject, format, args...)
	r.Change = what
	return r
}

// Digest gives a short text that changes whenever one of the values does.
func Digest(values ...any) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%#v", values)))
}
