package web

import (
	"net/http"
	"strconv"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/locks"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

// A groupRow is a group of incidents in a table.
type groupRow struct {
	processes.Group
	Repairs bool // the reader may
}

// Link leads to a page about the group's processes: their list, or the confirmation of a repair.
func (g groupRow) Link(path string, more ...string) string {
	if len(g.Scripts) == 1 {
		more = append(more, "script", g.Scripts[0])
	}
	return link(path, append(more, "status", string(model.Errored), "group", g.Group.Group)...)
}

// groupRows gives some of the groups, and counts them all.
func groupRows(v *visit, from, limit int) (rows []groupRow, total int, err error) {
	groups, err := processes.Groups(v.r.Context(), v.ops, "")
	some := groups[min(from, len(groups)):]
	return ops.Mapped(some[:min(limit, len(some))], func(g processes.Group) groupRow {
		return groupRow{g, v.token.HasFor(ops.RoleOperator, g.Scripts[0])}
	}), len(groups), err
}

type groupList struct {
	Groups []groupRow
	Next   string
}

func incidentsPage(v *visit) error {
	from, err := v.number("from")
	if err != nil {
		return err
	}
	rows, total, err := groupRows(v, from, pageSize)
	if err != nil {
		return err
	}
	list := groupList{Groups: rows}
	if total-from > pageSize {
		list.Next = link("/incidents", "from", strconv.Itoa(from+pageSize))
	}
	return v.show(page{template: "incidents", Title: v.Say("Incidents"), Section: "/", Live: link("/incidents", "from", v.query("from")), Body: list})
}

// deadlocks names the locks at which a process is deadlocked, or with "" any process.
func deadlocks(v *visit, process string) (ids []string, err error) {
	held, err := locks.List(v.r.Context(), v.ops)
	for _, l := range held {
		for _, waiter := range l.Waiters {
			if waiter.Deadlocked && (process == "" || waiter.Process == process) {
				ids = append(ids, l.ID)
				break
			}
		}
	}
	return ids, err
}

// clearLink gives the address that clears these triggers, which have failed alone, and then shows a process or the overview.
func clearLink(process string, failed []processes.QueueEntry) string {
	pairs := []string{"id", process}
	for _, trigger := range failed {
		pairs = append(pairs, "event", strconv.FormatInt(trigger.Event, 10))
	}
	return link("/clear", pairs...)
}

func clearFailed(v *visit) error {
	var triggers []model.TriggerID
	for _, text := range v.r.URL.Query()["event"] {
		id, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return v.refuse(http.StatusBadRequest, "In the address, %s must be a whole number.", "event")
		}
		triggers = append(triggers, model.TriggerID(id))
	}
	if _, err := repairs.Clear(v.r.Context(), v.ops, triggers, v.token.Name); err != nil {
		return err
	}
	next := "/"
	if id := v.query("id"); id != "" {
		next = processLink(id)
	}
	return v.done("discarded", v.r.URL.RawQuery, next)
}
