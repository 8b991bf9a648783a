package model

import "time"

// EntryKind says what an entry of a process's log records. The numbers are stored.
type EntryKind uint8

// Text that is no step of the trace.
const (
	Output EntryKind = 1 // Text is what write() wrote
	Note   EntryKind = 2 // Text is a remark of the engine, of a command's wrapper or of an operator
)

// Steps that a script records; Label is its label.
const (
	StepAction    EntryKind = 10
	StepPassage   EntryKind = 11
	StepDecision  EntryKind = 12
	StepCondition EntryKind = 13
	StepForkBar   EntryKind = 14
	StepJoinBar   EntryKind = 15
)

// Steps that the engine records.
const (
	StepStart   EntryKind = 20 // main began; Label is the script's name
	StepRequest EntryKind = 21 // a request's subprocess began; Text is the start of its code
	StepFork    EntryKind = 22 // Subprocess forked Others[0], whose steps follow; Label is the fork's
	StepEnd     EntryKind = 23 // Subprocess ended by itself
	StepKill    EntryKind = 24 // Subprocess was killed or cancelled, by Others[0] if by another
	StepJoin    EntryKind = 25 // Subprocess has joined Others; recorded when the join is over
	// StepWait begins a wait. Label is the script's, or the wait's subject, such as
	// a message's name. For says for what, and ops words that as Text.
	// A join lists in Others those that it waits for.
	StepWait EntryKind = 26
	// StepWake ends the subprocess's last wait; a join ends with StepJoin instead.
	// Text says what woke it, and Others[0] which subprocess did, if one did.
	StepWake EntryKind = 27
	// StepCall is outside work that nobody waits for: flow_call, a message sent, a
	// process started. Label is its subject, and Text says what was done.
	StepCall  EntryKind = 28
	StepError EntryKind = 29 // a trigger failed in Subprocess; Text is the message
)

// WaitKind says what a subprocess waits for. The numbers are stored.
type WaitKind uint8

// The waits.
const (
	WaitSleep      WaitKind = 1
	WaitTimer      WaitKind = 2
	WaitJoin       WaitKind = 3
	WaitCallback   WaitKind = 4
	WaitCheckpoint WaitKind = 5
	WaitLock       WaitKind = 6
	WaitMessage    WaitKind = 7
	WaitSelect     WaitKind = 8
	WaitRun        WaitKind = 9
	WaitHTTP       WaitKind = 10
	WaitProcess    WaitKind = 11
	WaitTask       WaitKind = 12
	WaitCommit     WaitKind = 13 // for the answer to an Ask

	// A whole process waits for these, and no snapshot holds them.
	WaitDispatcher WaitKind = 14
	WaitMemory     WaitKind = 15
	WaitStatements WaitKind = 16 // its turn has run, and its flow_transaction takes long

	WaitJob WaitKind = 17
	WaitMap WaitKind = 18
)

var waitNames = [...]string{"", "sleep", "timer", "join", "command", "checkpoint", "lock", "message", "select", "run", "http", "process", "task", "commit",
	"dispatcher", "memory", "statements", "job", "map"}

// String gives the word that users see.
func (k WaitKind) String() string { return nameOf(waitNames[:], int(k)) }

var entryNames = [...]string{
	Output: "output", Note: "note",
	StepAction: "action", StepPassage: "passage", StepDecision: "decision", StepCondition: "condition",
	StepForkBar: "fork_block", StepJoinBar: "join_block",
	StepStart: "start", StepRequest: "request", StepFork: "fork", StepEnd: "end", StepKill: "kill",
	StepJoin: "join", StepWait: "wait", StepWake: "wake", StepCall: "call", StepError: "error",
}

// String gives the word that users see.
func (k EntryKind) String() string { return nameOf(entryNames[:], int(k)) }

func nameOf(names []string, i int) string {
	if i < len(names) {
		return names[i]
	}
	return ""
}

// Entry is one line of a process's log: a step of its trace, output, or a note.
// A subprocess id may be used again once its subprocess has ended; entries then
// belong to the one that began last.
type Entry struct {
	At         time.Time
	Kind       EntryKind
	Wait       WaitKind // for StepWait
	For        *Wait    // for StepWait
	Subprocess string
	Label      string
	Text       string
	Others     []string
	Line       int // where the script stood, for StepWait, StepError and a script's own steps; else 0
}
