package model

import "encoding/json"

// Outcome is everything that a turn wants to happen. Nothing in it has happened
// until the store has committed it, whole.
//
// The store acts in this order: Settled, Revived, CloseBefore, Commands,
// Relaunched, Tasks, Queued, Submitted, Watches, Answered, Stopped, Withdrawn,
// Unlocks, Ask, the end of the process. So a wait may begin and be withdrawn in
// one outcome. Locks are handed to their waiters before Ask, and again at the end.
type Outcome struct {
	// Status is Pending, Sleeping, Done or Cancelled. The store shows Errored in
	// its place while an incident is open. When the process ends, the store fails
	// the triggers that are left; for Cancelled it closes them and frees every lock.
	Status   Status
	Snapshot []byte  // nil leaves the stored one; the end of the process removes it
	Parts    *Parts  // set if Snapshot is only the mark of a snapshot in parts
	Version  int     // the script version after an upgrade, else 0
	Result   string  // main's return value as JSON, when Done
	Waiting  Waiting // used only with a Snapshot
	Log      []Entry
	Tags     []Tag // the changes, in order

	// Settled says what became of the turn's triggers and incidents, and of triggers
	// kept in earlier turns. Each appears once. Those that are absent stay as they were.
	Settled []Settlement
	// Revived are kept triggers that become due again. They queue anew for their locks.
	Revived []TriggerID
	// CloseBefore drops and logs the process's triggers from outside that are older
	// than this one, in whatever state.
	CloseBefore TriggerID
	// Queued are the engine's new triggers for this process.
	Queued []Trigger
	// Unused are wake-ups that were still kept when their subprocess ended. Each is
	// stored as a failed continue for that subprocess.
	Unused []string
	// Submitted start, or write to, other processes. One that is refused fails alone.
	Submitted []Submission

	Commands   []Command
	Relaunched []WaitID   // the commands of these waits start over, under the same key
	Answered   []Token    // Callback waits that a continue ended; Launch is 0 if it had no token
	Stopped    []WaitID   // Run and HTTP commands that get no further try; each still gives a result
	Withdrawn  []Withdraw // waits that are over while something of theirs may still be in the store
	Tasks      []Task
	Watches    []Watch
	Unlocks    []Unlock
	Replies    []Reply
	Ask        *Ask
	// Pause pauses the process, because an upgrade was refused after its caller had been told that it was queued.
	Pause bool
}

// Parts says how the parts of a large snapshot change.
type Parts struct {
	// Fresh says that none of the stored parts stays.
	Fresh bool
	// Written holds the new parts by their numbers, and nil for each that is removed.
	Written map[int64][]byte
	// Size counts the bytes of all parts, changed or not.
	Size int
}

// SnapshotSize counts the bytes of the snapshot with all its parts.
func (o *Outcome) SnapshotSize() int {
	if o.Parts != nil {
		return o.Parts.Size
	}
	return len(o.Snapshot)
}

// Fate is what becomes of a trigger.
type Fate int

// The fates. All but Applied and Incident pass the trigger's lock on, unless the
// trigger is a resume, whose lock is only inherited.
const (
	// Applied removes the trigger. The process keeps its lock.
	Applied Fate = iota + 1
	// Dropped removes the trigger unapplied. It also closes an incident.
	Dropped
	// Kept sets the trigger aside until the engine revives it: a continue for the
	// next flow_sleep, or a message for the next flow_receive.
	Kept
	// Held sets the trigger aside until the process starts or one of its incidents closes.
	Held
	// Failed marks the trigger as failed, with no incident.
	Failed
	// Incident marks the trigger as failed, and freezes Subprocess. It keeps its lock.
	Incident
)

// Settlement is the fate of one trigger.
type Settlement struct {
	Trigger    TriggerID
	Fate       Fate
	Cause      string // for Failed and Incident: one line
	Dump       string // for Incident: the message, the stack and the variables in sight
	Subprocess string // for Incident: the one to freeze, or "" for none
	Mark       Mark   // for Incident: what a retry is to do
}

// WaitRows says in which tables a wait has rows.
type WaitRows int

// The kinds of row; a wait may have several.
const (
	HasTrigger WaitRows = 1 << iota // a timer, a lock trigger, a resume or a result
	HasCommand
	HasTask
	HasWatch
)

// Withdraw ends a wait in the store. Its triggers leave their locks' queues and
// pass on their grants. A Callback that was not launched yet is still launched.
type Withdraw struct {
	Wait WaitID
	Has  WaitRows
}

// Unlock frees a lock. With a Grant, it frees that holding if it still stands.
// With none, it frees the holder of a lock that has a single slot.
type Unlock struct {
	Lock  string
	Grant GrantKey
}

// Watch asks for a KindResult trigger for Wait once Process has ended.
type Watch struct {
	Wait    WaitID
	Process string
}

// ProcessResult is the data of the trigger that answers a Watch.
type ProcessResult struct {
	Status Status          `json:"status"` // "" when there is no such process
	Result json.RawMessage `json:"result,omitempty"`
}

// Reply is the answer to a request or an upgrade, for the caller who waits for it.
type Reply struct {
	Trigger TriggerID
	Result  string // JSON
	Error   string // why there is no result
}

// Ask is work that only the commit can do, in the middle of a trigger. The store
// does it, and queues Resume with an Answer as its data. Resume carries the Lock
// and Grant of the trigger that it continues.
type Ask struct {
	Resume     Trigger
	Lock       string      // take this lock for Resume.Subprocess if it is free, or
	Statements []Statement // run these, all or none
}

// Statement is SQL for the store's own database.
type Statement struct {
	SQL  string `json:"sql"`
	Args []Cell `json:"args,omitempty"` // bound to the placeholders
}

// Answer is what the commit made of an Ask.
type Answer struct {
	Grant   GrantKey          `json:"grant,omitempty"` // 0 when the lock was not free
	Results []StatementResult `json:"results,omitempty"`
	Error   string            `json:"error,omitempty"` // a statement failed, and none was applied
	// Again holds the statements after an Error, for a retry, unless they are too large for a trigger.
	Again []Statement `json:"again,omitempty"`
}

// StatementResult is what one Statement gave.
type StatementResult struct {
	Columns []string `json:"columns,omitempty"`
	Rows    [][]Cell `json:"rows,omitempty"`
	Changes int64    `json:"changes"`
}

// Cell is one value of a row, or a parameter. With no member set, it is NULL.
type Cell struct {
	Int     *int64   `json:"i,omitempty"`
	Float   *float64 `json:"f,omitempty"`
	Decimal string   `json:"d,omitempty"` // an exact number, written as in JSON
	Text    *[]byte  `json:"t,omitempty"` // bytes, since a column may hold any
}
