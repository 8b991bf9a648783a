package store

import (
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

func refuse(reason Reason, subject, format string, args ...any) *Refusal {
	return &Refusal{Reason: reason, Subject: subject, message: fmt.Sprintf(format, args...)}
}

func unknownProcess(id string) *Refusal {
	return refuse(UnknownProcess, id, "there is no process %q", id)
}

func endedProcess(id string, status model.Status) *Refusal {
	r := refuse(Ended, id, "process %q has ended (%s)", id, status)
	r.Status = status
	return r
}
