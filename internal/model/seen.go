package model

// Seen is what a person or a program saw of a process before it acted. The action's own
// transaction compares it with the store, and refuses if they differ. A zero part is not compared.
type Seen struct {
	Serial  ProcessKey // tells apart the processes that have had one id
	Failure string     // for a retry or a discard: names the failed triggers, and when each failed
	Version int        // for an upgrade: the version that the process was on
	// Wait is for a continue: the newest wait that was seen. The subprocess must still be in that
	// wait or in an older one. Only a snapshot says so, and Turn is that of the one which did.
	Wait WaitID
	Turn int64
}

// Holding picks the holders that an unlock frees. The zero Holding picks a lock's only holder.
type Holding struct {
	Process string
	Serial  GrantKey // tells apart the times that a lock was taken
	All     bool     // lets it pick more than one
}

// Change says what is no longer as it was seen.
type Change uint8

// The changes.
const (
	ProcessChanged  Change = iota + 1 // another process has the id now
	FailureChanged                    // an incident has closed or opened
	VersionChanged                    // the process was upgraded, or is about to be
	WaitChanged                       // the subprocess has left its wait, or is about to
	HolderChanged                     // the lock has passed on
	AssigneeChanged                   // the task was reassigned
	ScheduleChanged                   // the schedule was edited or replaced
	PeopleChanged                     // the user or the group was edited
)
