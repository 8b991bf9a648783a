package turns

import "github.com/bose-workflow/bose/internal/store"

// Chores say what a shard has waiting besides turns. One statement beside the poll asks for them all,
// so those who do them need no polls of their own, which would cost more the slower the shard is.
type Chores struct {
	Letters   bool
	Commands  bool // that are due
	Calls     bool // that wait in a queue
	Schedules bool // whose time has come
}

func readChores(q *store.Query) (c Chores) {
	const commands = "EXISTS (SELECT 1 FROM bose_command /*+ INDEX bose_command_due */ WHERE state = "
	q.First("SELECT EXISTS (SELECT 1 FROM bose_letter), "+commands+"'Q' AND due_at <= ?), "+commands+"'W'),"+
		" EXISTS (SELECT 1 FROM bose_schedule /*+ INDEX bose_schedule_next */ WHERE paused = 0 AND next_at <= ?)", q.Now(), q.Now()).
		Scan(&c.Letters, &c.Commands, &c.Calls, &c.Schedules)
	return c
}
