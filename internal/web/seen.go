package web

import (
	"cmp"
	"fmt"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/web/frame"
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
	return frame.Link("/process/"+name, query...)
}

// addressedSeen reads what Action wrote.
func addressedSeen(v *frame.Visit) (model.Seen, error) {
	serial, badSerial := v.Number("serial")
	version, badVersion := v.Number("from")
	wait, badWait := v.Number("wait")
	seen := model.Seen{Serial: model.ProcessKey(serial), Failure: v.Query("failure"), Version: version, Wait: model.WaitID(wait)}
	return seen, cmp.Or(badSerial, badVersion, badWait)
}
