package web

import (
	"cmp"
	"fmt"

	"github.com/bose-workflow/bose/internal/model"
)

// Each form's address says what its page showed, so that the action applies to that or is refused.

// Action gives the address to which one of the operator's forms is posted.
func (p processView) Action(name string) string {
	query := []string{"id", p.ID, "serial", fmt.Sprint(p.Serial)}
	switch name {
	case "retry", "recode", "redata", "result", "discard":
		query = append(query, "failure", p.Failure)
		if name != "discard" {
			query = append(query, "retried", fmt.Sprint(p.lastFailure()))
		}
	case "upgrade":
		query = append(query, "from", fmt.Sprint(p.Version), "to", fmt.Sprint(p.Newest))
	case "continue", "move", "set":
		var newest model.WaitID
		for _, s := range p.Subprocesses {
			newest = max(newest, s.WaitSerial)
		}
		query = append(query, "wait", fmt.Sprint(newest))
		if name == "move" { // a line belongs to a version, and a move closes an incident
			query = append(query, "from", fmt.Sprint(p.Version), "failure", p.Failure)
		}
	}
	return link("/process/"+name, query...)
}

// addressedSeen reads what Action wrote.
func addressedSeen(v *visit) (model.Seen, error) {
	serial, badSerial := v.number("serial")
	version, badVersion := v.number("from")
	wait, badWait := v.number("wait")
	seen := model.Seen{Serial: model.ProcessKey(serial), Failure: v.query("failure"), Version: version, Wait: model.WaitID(wait)}
	return seen, cmp.Or(badSerial, badVersion, badWait)
}

// tooLate says why an action came too late.
var tooLate = map[model.Change]phrase{
	model.ProcessChanged:  phrase("The process that you saw is gone. This is another one with the same id."),
	model.FailureChanged:  phrase("The incident that you saw is closed, or another has opened. Look again before you act."),
	model.VersionChanged:  phrase("The process was upgraded since you saw it, or is about to be."),
	model.WaitChanged:     phrase("The subprocess has left the wait that you saw, or is about to."),
	model.HolderChanged:   phrase("The holder has changed since you saw it, so the lock was not freed."),
	model.AssigneeChanged: phrase("The task was reassigned since you saw it."),
	model.PeopleChanged:   phrase("Somebody has edited this since you saw it. Here it is as it stands now."),
	model.ScheduleChanged: phrase("The schedule was edited or replaced since you saw it."),
}
