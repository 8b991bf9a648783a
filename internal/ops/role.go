package ops

import (
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/spell"
)

// A Role says what the holder of a token may do.
type Role string

// The roles.
const (
	RoleViewer   Role = "viewer"   // reads everything but the data of processes; see [Ops.For]
	RoleAssignee Role = "assignee" // sees and answers its own tasks, and those of nobody
	RoleClient   Role = "client"   // starts, continues and sends, with data only; reads status and result
	RoleWorker   Role = "worker"   // takes jobs, and reports on them
	RoleAdmin    Role = "admin"    // does everything, and alone may pass code
)

var roles = []string{string(RoleViewer), string(RoleAssignee), string(RoleClient), string(RoleWorker), string(RoleAdmin)}

// Check refuses a role that does not exist.
func (r Role) Check() error {
	if !slices.Contains(roles, string(r)) {
		return Refuse(Invalid, "there is no role %.40q%s: give one of %s", r, spell.Hint(string(r), roles), strings.Join(roles, ", "))
	}
	return nil
}

// For gives the installation as a role may see it. A viewer sees where each
// process stands, but not its variables, data, result or dumps. What a role may
// do is for the caller to check.
func (o *Ops) For(role Role) *Ops {
	seen := *o
	seen.Withholds = role == RoleViewer
	return &seen
}
