package web

import (
	"context"
	"net/http"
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

type lockList struct {
	Locks        []shownLock
	Search, Next string
	Total        int
}

type shownLock struct {
	ops.Lock
	FirstHolders, FirstWaiters []ops.Party
	MoreHolders, MoreWaiters   int
}

func locksPage(v *visit) error { return v.showLocks(0, form{}) }

func (v *visit) showLocks(status int, f form) error {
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
		shown := shownLock{Lock: l, MoreHolders: max(0, len(l.Holders)-listed), MoreWaiters: max(0, len(l.Waiters)-listed)}
		shown.FirstHolders, shown.FirstWaiters = l.Holders[:min(listed, len(l.Holders))], l.Waiters[:min(listed, len(l.Waiters))]
		list.Locks = append(list.Locks, shown)
	}
	address := link("/locks", "q", list.Search, "from", v.query("from"))
	return v.show(page{template: "locks", status: status, Title: v.say("Locks"), Section: "/locks", Live: address, Form: f, Body: list})
}

// urgency puts deadlocks first, then the locks that something waits for.
func urgency(l ops.Lock) int {
	if l.Deadlock {
		return 2
	}
	return min(1, len(l.Waiters))
}

func unlock(v *visit) error {
	serial, err := strconv.ParseInt(v.typed("serial"), 10, 64)
	if err != nil || serial < 1 {
		return v.showLocks(http.StatusBadRequest, form{Fault: v.say("Choose the holder to take the lock from.")})
	}
	freed, err := v.ops.Unlock(v.r.Context(), v.query("id"), model.Holding{Serial: model.GrantKey(serial)}, v.token.Name)
	if p := v.refusal(err); p != nil {
		return v.showLocks(p.Status, v.refusedForm(err, p))
	}
	if err != nil {
		return err
	}
	return v.done("unlocked", freed.ID, "/locks")
}

func schedulesPage(v *visit) error { return v.showSchedules(0, form{}) }

func (v *visit) showSchedules(status int, f form) error {
	schedules, err := v.ops.Schedules(v.r.Context(), ops.DefaultUpcoming)
	if err != nil {
		return err
	}
	return v.show(page{template: "schedules", status: status, Title: v.say("Schedules"), Section: "/schedules", Live: "/schedules", Form: f, Body: schedules})
}

// onSchedule makes a route of a change to a schedule. A refusal shows the schedules as they are now.
func onSchedule(change func(o *ops.Ops, ctx context.Context, name, revision string) (ops.Schedule, error), did notice) func(*visit) error {
	return func(v *visit) error {
		s, err := change(v.ops, v.r.Context(), v.query("name"), v.query("revision"))
		if p := v.refusal(err); p != nil {
			return v.showSchedules(p.Status, v.refusedForm(err, p))
		}
		if err != nil {
			return err
		}
		return v.done(did, s.Name, "/schedules")
	}
}
