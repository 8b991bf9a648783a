package web

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
)

// pageSize is how many rows a list shows at a time.
const pageSize = 50

type overview struct {
	ops.Status
	Recent []ops.Process
}

// MoreIncidents counts those that are not listed.
func (o overview) MoreIncidents() int { return max(0, o.Queue.Incidents-len(o.Incidents)) }

func overviewPage(v *visit) (err error) {
	if v.token.Role == ops.RoleAssignee {
		return v.redirect("/inbox")
	}
	const listed = 8
	var body overview
	if body.Status, err = v.ops.Status(v.r.Context(), listed); err != nil {
		return err
	}
	recent, err := v.ops.Processes(v.r.Context(), ops.Filter{Ended: true}, "", listed)
	if err != nil {
		return err
	}
	body.Recent = recent.Processes
	return v.show(page{template: "overview", Title: v.say("Overview"), Section: "/", Live: "/", Body: body})
}

// statusTabs are the values of the list's status filter. The first two are no statuses.
var statusTabs = []string{
	"all", "live", string(model.Errored), string(model.Running), string(model.Sleeping), string(model.Pending),
	string(model.Done), string(model.Cancelled),
}

type processList struct {
	ops.Page
	Status, Script, Search, Cursor string
	Tabs, Scripts                  []string
}

// Link leads to the same search with another status, or at another cursor.
func (l processList) Link(status, cursor string) string {
	return link("/processes", "status", status, "script", l.Script, "q", l.Search, "cursor", cursor)
}

func processesPage(v *visit) (err error) {
	list := processList{
		Status: v.query("status"), Script: v.query("script"), Search: strings.TrimSpace(v.query("q")), Cursor: v.query("cursor"), Tabs: statusTabs,
	}
	filter := ops.Filter{Script: list.Script, Search: strings.ToValidUTF8(list.Search, "\uFFFD")}
	switch list.Status {
	case "", "all":
		list.Status, filter.Ended = "all", true
	case "live":
	default:
		filter.Status = model.Status(list.Status)
	}
	if list.Page, err = v.ops.Processes(v.r.Context(), filter, list.Cursor, pageSize); err != nil {
		return err
	}
	if list.Scripts, err = v.ops.ScriptNames(v.r.Context()); err != nil {
		return err
	}
	return v.show(page{template: "processes", Title: v.say("Processes"), Section: "/processes", Live: list.Link(list.Status, list.Cursor), Body: list})
}

func retryAll(v *visit) error {
	script := v.query("script")
	if _, err := v.ops.RetryAll(v.r.Context(), script, v.token.Name, nil); err != nil {
		return err
	}
	return v.done("retried", script, link("/processes", "status", string(model.Errored), "script", script))
}

type lockList struct {
	Locks        []shownLock
	Search, Next string
	Total        int
}

type shownLock struct {
	ops.Lock
	MoreHolders, MoreWaiters int
}

func locksPage(v *visit) error {
	from, err := v.number("from")
	if err != nil {
		return err
	}
	locks, err := v.ops.Locks(v.r.Context())
	if err != nil {
		return err
	}
	list := lockList{Search: strings.TrimSpace(v.query("q"))}
	locks = slices.DeleteFunc(locks, func(l ops.Lock) bool { return !strings.Contains(l.ID, list.Search) })
	slices.SortStableFunc(locks, func(a, b ops.Lock) int { return urgency(b) - urgency(a) })
	list.Total = len(locks)
	if locks = locks[min(from, len(locks)):]; len(locks) > pageSize {
		locks, list.Next = locks[:pageSize], link("/locks", "q", list.Search, "from", strconv.Itoa(from+pageSize))
	}
	for _, l := range locks {
		const listed = 5
		shown := shownLock{l, max(0, len(l.Holders)-listed), max(0, len(l.Waiters)-listed)}
		shown.Holders, shown.Waiters = l.Holders[:min(listed, len(l.Holders))], l.Waiters[:min(listed, len(l.Waiters))]
		list.Locks = append(list.Locks, shown)
	}
	return v.show(page{template: "locks", Title: v.say("Locks"), Section: "/locks", Live: v.r.URL.RequestURI(), Body: list})
}

// urgency puts deadlocks first, then the locks that something waits for.
func urgency(l ops.Lock) int {
	if l.Deadlock {
		return 2
	}
	return min(1, len(l.Waiters))
}

func unlock(v *visit) error {
	freed, err := v.ops.Unlock(v.r.Context(), v.query("id"), v.token.Name)
	if err != nil {
		return err
	}
	return v.done("unlocked", freed.ID, "/locks")
}

func schedulesPage(v *visit) error {
	schedules, err := v.ops.Schedules(v.r.Context(), ops.DefaultUpcoming)
	if err != nil {
		return err
	}
	return v.show(page{template: "schedules", Title: v.say("Schedules"), Section: "/schedules", Live: "/schedules", Body: schedules})
}

func pauseSchedule(v *visit) error {
	s, err := v.ops.PauseSchedule(v.r.Context(), v.query("name"))
	if err != nil {
		return err
	}
	return v.done("paused", s.Name, "/schedules")
}

func resumeSchedule(v *visit) error {
	s, err := v.ops.ResumeSchedule(v.r.Context(), v.query("name"))
	if err != nil {
		return err
	}
	return v.done("resumed", s.Name, "/schedules")
}
