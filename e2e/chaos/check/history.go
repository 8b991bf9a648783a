// Package check judges a chaos run by BOSE's promises.
//
// It imports nothing of BOSE. It compares what callers were told with what the
// scripts, their tables and their commands recorded, and knows only the lines that
// the workload's flows write.
package check

import "time"

// A History is all that is known of one run, once it has come to rest.
type History struct {
	Calls     []Call
	Upgrades  []Upgrade
	Pauses    []Pause
	Moves     []Move
	Processes map[string]*Process
	Left      []Trigger // the rows that are still in the queue
	Held      []string  // the locks that still have a holder

	Entries  []Entry
	Balances map[string]int // of the accounts that locks guard; each opened at 0
	Slots    map[string]int // how many may be in each room
	Visits   []Visit
	Launches []Launch
	Tries    []Try
	Queues   []Queue
	// Period is the time between a schedule's starts.
	Period time.Duration
	// EndlessWait is the line of the wait that only a move can end.
	EndlessWait int
}

// A Kind is what a call asked for.
type Kind string

// The kinds of call. Their values are those of the queue's column.
const (
	Start    Kind = "start"
	Continue Kind = "continue"
	Request  Kind = "request"
	Message  Kind = "message"
	Answer   Kind = "answer"
	Cancel   Kind = "cancel"
)

// Delivery is an event that a provider sends to a webhook, once or more, and in no order.
const Delivery Kind = "delivery"

// A Reply is what a caller was told.
type Reply string

// The replies.
const (
	Accepted Reply = "accepted"
	Failed   Reply = "failed"
	InDoubt  Reply = "in doubt"
)

// A Call is one trigger, as its sender saw it.
type Call struct {
	Process string
	Kind    Kind
	Token   string // unique; the flow writes "got TOKEN" when the trigger applies
	Reply   Reply
	// Racing says that the process may end, or be cancelled, before the trigger applies.
	Racing bool
}

// A Process is what the store holds of one.
type Process struct {
	Status  string
	Version int
	Result  []string // the lines that its snapshots carried to the end
	Output  []string // the lines in its log
	Notes   []Note
	// Scheduled is the time for which a schedule started it, or zero.
	Scheduled time.Time
}

// A Note is what BOSE itself wrote in a log.
type Note struct {
	Text  string
	After int // how many lines of output came before it
}

// A Trigger is a row of the queue.
type Trigger struct {
	Process  string
	Kind     Kind
	State    string
	Version  int    // of an upgrade
	Content  string // its code and its data
	Incident bool
	Cause    string
}

// An Entry is one side of a posting in the ledger.
type Entry struct {
	Process, Step, Account string
	Amount                 int
}

// A Visit is a process's entry into a room, with how many were then inside.
type Visit struct {
	Process, Room string
	Inside        int
}

// A Launch is one start of an external command.
type Launch struct {
	Process string
	Mark    string // made by the turn that asked for it
	Key     string // its BOSE_IDEMPOTENCY_KEY
}
