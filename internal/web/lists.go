package web

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/locks"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/schedules"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
)

// pageSize is how many rows a list shows at a time.
const pageSize = 50

type overview struct {
	upkeep.Status
	Groups     []groupRow
	MoreGroups int
	Deadlocks  []string
	Recent     []processes.Process
	Stranded   []strandedRow
}

func (o *overview) addTrouble(v *visit, listed int) (err error) {
	var total int
	o.Groups, total, err = groupRows(v, 0, listed)
	o.MoreGroups = total - len(o.Groups)
	if err == nil && o.Queue.Parked > 0 {
		o.Deadlocks, err = deadlocks(v, "")
	}
	return err
}

func overviewPage(v *visit) (err error) {
	if !v.token.Has(ops.RoleViewer) {
		return v.redirect("/inbox")
	}
	const listed = 8
	var body overview
	body.Status, err = upkeep.StatusOf(v.r.Context(), v.ops, listed)
	if err != nil {
		return err
	}
	recent, err := processes.List(v.r.Context(), v.ops, processes.Filter{Ended: true}, "", listed)
	if err != nil {
		return err
	}
	body.Recent = recent.Processes
	if err := body.addTrouble(v, listed); err != nil {
		return err
	}
	body.Stranded, err = strandedRows(v)
	if err != nil {
		return err
	}
	return v.show(page{template: "overview", Title: v.Say("Overview"), Section: "/", Live: "/", Body: body})
}

type lockList struct {
	Locks        []shownLock
	Search, Next string
	Total        int
}

type shownLock struct {
	locks.Lock
	FirstHolders, FirstWaiters []locks.Party
	MoreHolders, MoreWaiters   int
}

func locksPage(v *visit) error { return showLocks(v, 0, form{}) }

func showLocks(v *visit, status int, f form) error {
	from, err := v.number("from")
	if err != nil {
		return err
	}
	held, err := locks.List(v.r.Context(), v.ops)
	if err != nil {
		return err
	}
	list, only := lockList{Search: strings.TrimSpace(v.query("q"))}, v.query("only")
	held = slices.DeleteFunc(held, func(l locks.Lock) bool { return !strings.Contains(l.ID, list.Search) || only != "" && l.ID != only })
	slices.SortStableFunc(held, func(a, b locks.Lock) int { return urgency(b) - urgency(a) })
	list.Total = len(held)
	held = held[min(from, len(held)):]
	if len(held) > pageSize {
		held, list.Next = held[:pageSize], link("/locks", "q", list.Search, "from", strconv.Itoa(from+pageSize))
	}
	for _, l := range held {
		listed := 5
		if only != "" {
			listed = len(l.Holders) + len(l.Waiters)
		}
		shown := shownLock{Lock: l, MoreHolders: max(0, len(l.Holders)-listed), MoreWaiters: max(0, len(l.Waiters)-listed)}
		shown.FirstHolders, shown.FirstWaiters = l.Holders[:min(listed, len(l.Holders))], l.Waiters[:min(listed, len(l.Waiters))]
		list.Locks = append(list.Locks, shown)
	}
	address := link("/locks", "q", list.Search, "only", only, "from", v.query("from"))
	return v.show(page{template: "locks", status: status, Title: v.Say("Locks"), Section: "/locks", Live: address, Form: f, Body: list})
}

// urgency puts deadlocks first, then the locks that something waits for.
func urgency(l locks.Lock) int {
	if l.Deadlock {
		return 2
	}
	return min(1, len(l.Waiters))
}

func unlock(v *visit) error {
	serial, err := strconv.ParseInt(v.typed("serial"), 10, 64)
	if err != nil || serial < 1 {
		return showLocks(v, http.StatusBadRequest, form{Fault: v.Say("Choose the holder to take the lock from.")})
	}
	freed, err := locks.Unlock(v.r.Context(), v.ops, v.query("id"), model.Holding{Serial: model.GrantKey(serial)}, v.token.Name)
	if err != nil {
		return v.showRefused(err, showLocks)
	}
	return v.done("unlocked", freed.ID, "/locks")
}

func schedulesPage(v *visit) error { return showSchedules(v, 0, form{}) }

func showSchedules(v *visit, status int, f form) error {
	schedules, err := schedules.List(v.r.Context(), v.ops, schedules.DefaultUpcoming)
	if err != nil {
		return err
	}
	return v.show(page{template: "schedules", status: status, Title: v.Say("Schedules"), Section: "/schedules", Live: "/schedules", Form: f, Body: schedules})
}

// onSchedule makes a route of a change to a schedule. A refusal shows the schedules as they are now.
func onSchedule(change func(ctx context.Context, o *ops.Ops, name, revision string) (schedules.Schedule, error), did notice) func(*visit) error {
	return func(v *visit) error {
		s, err := change(v.r.Context(), v.ops, v.query("name"), v.query("revision"))
		if err != nil {
			return v.showRefused(err, showSchedules)
		}
		return v.done(did, s.Name, "/schedules")
	}
}
