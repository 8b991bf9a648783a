package model

// Status is where a process stands, as users see it.
type Status string

// The statuses. Running is never stored: it is a live process that a dispatcher has claimed.
const (
	Pending   Status = "pending" // its start has not been applied
	Running   Status = "running"
	Sleeping  Status = "sleeping"
	Errored   Status = "error" // it has an open incident
	Done      Status = "done"
	Cancelled Status = "cancelled"
)

// Ended says whether the process will never run again.
func (s Status) Ended() bool { return s == Done || s == Cancelled }

// SubprocessAlive is the status of a subprocess that has not ended, as flow_get_subprocess_status gives it.
const SubprocessAlive = "start"

// Process is a process as a turn finds it.
type Process struct {
	Key      ProcessKey
	ID       string
	Script   string
	Version  int
	Status   Status
	Paused   bool
	Turn     int64  // how many turns have committed
	Snapshot []byte // empty until the start has been applied
}

// Grant is one holding of a lock.
type Grant struct {
	Key  GrantKey
	Lock string
}

// Turn is all that the engine is given to run one process once.
type Turn struct {
	Process Process
	// Triggers are due, in the order in which they apply. Each that names a lock
	// holds it. More may be due behind them.
	Triggers []Trigger
	// Incidents are the failed triggers that nobody has retried or discarded,
	// without their code and data, but for the answer to a flow_create_lock. Each
	// freezes its Subprocess.
	Incidents []Trigger
	// ManyIncidents says that Incidents is empty because there are too many, and that Stored finds them.
	ManyIncidents bool
	// Grants are the process's locks, oldest first. They include those held for
	// triggers that have not been applied.
	Grants []Grant
	// Stored is nil for a turn that has no store. Such a turn takes and gives a snapshot that is whole.
	Stored Stored
	// Tentative says that what the turn is given has not been committed, and may never be. The turn is abandoned if it would touch the outside world.
	Tentative bool
}

// Stored reads what is too much to hand to every turn of a large process.
type Stored interface {
	// Parts gives parts of the snapshot by their numbers. It leaves out one that does not exist.
	Parts(numbers []int64) (map[int64][]byte, error)
	// IncidentsOf gives the incidents that freeze a subprocess, as [Turn] has them.
	IncidentsOf(subprocess string) ([]Trigger, error)
	// FailedMessages counts the incidents that are messages of a name.
	FailedMessages(name string) (int, error)
}

// Peer is what a script may learn of another process before it writes to it.
type Peer struct {
	Status Status // "" when there is no such process
	Unread int    // messages in its mailbox
	Result string // main's, as JSON, once it is done
}
