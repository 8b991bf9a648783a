package web

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/locks"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/repairs"
	"github.com/bose-workflow/bose/internal/web/frame"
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
	return frame.Link(path, append(more, "status", string(model.Errored), "group", g.Group.Group)...)
}

// groupRows gives some of the groups, and counts them all.
func groupRows(v *frame.Visit, from, limit int) (rows []groupRow, total int, err error) {
	groups, err := processes.Groups(v.R.Context(), v.Ops, "")
	some := groups[min(from, len(groups)):]
	return ops.Mapped(some[:min(limit, len(some))], func(g processes.Group) groupRow {
		return groupRow{g, v.Token.HasFor(ops.RoleOperator, g.Scripts[0])}
	}), len(groups), err
}

type groupList struct {
	Groups []groupRow
	Next   string
}

func incidentsPage(v *frame.Visit) error {
	from, err := v.Number("from")
	if err != nil {
		return err
	}
	rows, total, err := groupRows(v, from, frame.PageSize)
	if err != nil {
		return err
	}
	list := groupList{Groups: rows}
	if total-from > frame.PageSize {
		list.Next = frame.Link("/incidents", "from", strconv.Itoa(from+frame.PageSize))
	}
	return v.Show(frame.Page{Template: "incidents", Title: v.Say("Incidents"), Section: "/", Live: frame.Link("/incidents", "from", v.Query("from")), Body: list})
}

// deadlocks names the locks at which a process is deadlocked, or with "" any process.
func deadlocks(v *frame.Visit, process string) (ids []string, err error) {
	held, err := locks.List(v.R.Context(), v.Ops)
	stuck := func(waiter locks.Party) bool {
		return waiter.Deadlocked && (process == "" || waiter.Process == process)
	}
	for _, l := range held {
		if slices.ContainsFunc(l.Waiters, stuck) {
			ids = append(ids, l.ID)
		}
	}
	return ids, err
}

// clearLink gives the address that clears these triggers, which have failed alone, and then shows a process or the overview.
func clearLink(process string, failed []processes.QueueEntry) string {
	pairs := []string{"id", process}
	for _, trigger := range failed {
		pairs = append(pairs, "event", strconv.FormatInt(int64(trigger.Event), 10))
	}
	return frame.Link("/clear", pairs...)
}

func clearFailed(v *frame.Visit) error {
	var triggers []model.TriggerID
	for _, text := range v.R.URL.Query()["event"] {
		id, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return v.Refuse(http.StatusBadRequest, "In the address, %s must be a whole number.", "event")
		}
		triggers = append(triggers, model.TriggerID(id))
	}
	if _, err := repairs.Clear(v.R.Context(), v.Ops, triggers, v.Token.Name); err != nil {
		return err
	}
	next := "/"
	if id := v.Query("id"); id != "" {
		next = processLink(id)
	}
	return v.Done("discarded", v.R.URL.RawQuery, next)
}
