package lang

import "github.com/bose-workflow/bose/lang/internal/value"

// MayRead says, from the code alone, whether the script can read that member of
// the result for which the task waits. In doubt it says yes.
func (t *Task) MayRead(member string) bool { return t.vm().MayRead(member) }

// MarkUnread makes the container v [Value.Unread] until the script reads its
// member "status", or all of it at once. Snapshots keep the mark.
func (v Value) MarkUnread() { v.v.Table().Flag(value.Unread) }

// Unread says whether v still has the mark of [Value.MarkUnread].
func (v Value) Unread() bool { return v.v.Table().Has(value.Unread) }

// Reaches says for each container whether the script can still get at it. It
// visits all of the machine's data that is in memory. Where the answer depends on parts that
// have not been read, it is yes, and doubts says so. No task may be running.
func (m *Machine) Reaches(containers []Value) (reached, doubts []bool) {
	tables := make([]*value.Table, len(containers))
	for i, v := range containers {
		tables[i] = v.v.Table()
	}
	return m.vm().Reaches(tables)
}
