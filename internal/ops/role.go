package ops

import (
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/spell"
)

// A Role says what the holder of a token, or a member of a group, may do.
type Role string

// The roles.
const (
	RoleViewer   Role = "viewer"   // reads everything but the data of processes; see [Ops.For]
	RoleAssignee Role = "assignee" // sees and answers its own tasks, and those of nobody
	RoleClient   Role = "client"   // starts, continues and sends, with data only; reads status and result
	RoleWorker   Role = "worker"   // takes jobs, and reports on them
	RoleOperator Role = "operator" // is a viewer and an assignee who also reads data and repairs, but passes no code or data
	RoleAdmin    Role = "admin"    // does everything, and alone may pass code
)

var roles = []string{string(RoleViewer), string(RoleAssignee), string(RoleClient), string(RoleWorker), string(RoleOperator), string(RoleAdmin)}

// Roles lists the roles.
func Roles() []Role { return Mapped(roles, func(name string) Role { return Role(name) }) }

// Check refuses a role that does not exist.
func (r Role) Check() error {
	if !slices.Contains(roles, string(r)) {
		return Refuse(Invalid, "there is no role %.40q%s: give one of %s", r, spell.Hint(string(r), roles), strings.Join(roles, ", "))
	}
	return nil
}

// includes says whether the role may do all that another may.
func (r Role) includes(other Role) bool {
	return r == other || r == RoleAdmin || r == RoleOperator && (other == RoleViewer || other == RoleAssignee)
}

// rank orders the roles, with the one that may do the most last.
func (r Role) rank() int { return slices.Index(roles, string(r)) }

// ForPeople says whether the role may use the console. The others are for programs.
func (r Role) ForPeople() bool { return r.includes(RoleViewer) || r.includes(RoleAssignee) }
