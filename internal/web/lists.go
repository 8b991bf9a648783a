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
	"github.com/bose-workflow/bose/internal/web/frame"
	"github.com/bose-workflow/bose/internal/web/inbox"
)

type overview struct {
	upkeep.Status
	Groups     []groupRow
	MoreGroups int
	Deadlocks  []string
	Recent     []processes.Process
	Stranded   []inbox.StrandedRow
}

func (o *overview) addTrouble(v *frame.Visit, listed int) (err error) {
	var total int
	o.Groups, total, err = groupRows(v, 0, listed)
	o.MoreGroups = total - len(o.Groups)
	if err == nil && o.Queue.Parked > 0 {
		o.Deadlocks, err = deadlocks(v, "")
	}
	return err
}

func overviewPage(v *frame.Visit) (err error) {
	if !v.Token.Has(ops.RoleViewer) {
		return v.Redirect("/inbox")
	}
	const listed = 8
	var body overview
	body.Status, err = upkeep.StatusOf(v.R.Context(), v.Ops, listed)
	if err != nil {
		return err
	}
	recent, err := processes.List(v.R.Context(), v.Ops, processes.Filter{Ended: true}, "", listed)
	if err != nil {
		return err
	}
	body.Recent = recent.Processes
	if err := body.addTrouble(v, listed); err != nil {
		return err
	}
	body.Stranded, err = inbox.StrandedRows(v)
	if err != nil {
		return err
	}
	return v.Show(frame.Page{Template: "overview", Title: v.Say("Overview"), Section: "/", Live: "/", Body: body})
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

func locksPage(v *frame.Visit) error {
	from, err := v.Number("from")
	if err != nil {
		return err
	}
	held, err := locks.List(v.R.Context(), v.Ops)
	if err != nil {
		return err
	}
	list, only := lockList{Search: strings.TrimSpace(v.Query("q"))}, v.Query("only")
	held = slices.DeleteFunc(held, func(l locks.Lock) bool { return !strings.Contains(l.ID, list.Search) || only != "" && l.ID != only })
	slices.SortStableFunc(held, func(a, b locks.Lock) int { return urgency(b) - urgency(a) })
	list.Total = len(held)
	held = held[min(from, len(held)):]
	if len(held) > frame.PageSize {
		held, list.Next = held[:frame.PageSize], frame.Link("/locks", "q", list.Search, "from", strconv.Itoa(from+frame.PageSize))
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
	address := frame.Link("/locks", "q", list.Search, "only", only, "from", v.Query("from"))
	return v.Show(frame.Page{Template: "locks", Title: v.Say("Locks"), Section: "/locks", Live: address, Body: list})
}

// urgency puts deadlocks first, then the locks that something waits for.
func urgency(l locks.Lock) int {
	if l.Deadlock {
		return 2
	}
	return min(1, len(l.Waiters))
}

func unlock(v *frame.Visit) error {
	serial, err := strconv.ParseInt(v.Typed("serial"), 10, 64)
	if err != nil || serial < 1 {
		return locksPage(v.With(frame.Form{Status: http.StatusBadRequest, Fault: v.Say("Choose the holder to take the lock from.")}))
	}
	freed, err := locks.Unlock(v.R.Context(), v.Ops, v.Query("id"), model.Holding{Serial: model.GrantKey(serial)}, v.Token.Name)
	if err != nil {
		return v.ShowRefused(err, locksPage)
	}
	return v.Done("unlocked", freed.ID, "/locks")
}

func schedulesPage(v *frame.Visit) error {
	schedules, err := schedules.List(v.R.Context(), v.Ops, schedules.DefaultUpcoming)
	if err != nil {
		return err
	}
	return v.Show(frame.Page{Template: "schedules", Title: v.Say("Schedules"), Section: "/schedules", Live: "/schedules", Body: schedules})
}

// onSchedule makes a route of a change to a schedule. A refusal shows the schedules as they are now.
func onSchedule(change func(ctx context.Context, o *ops.Ops, name, revision string) (schedules.Schedule, error), did frame.Notice) func(*frame.Visit) error {
	return func(v *frame.Visit) error {
		s, err := change(v.R.Context(), v.Ops, v.Query("name"), v.Query("revision"))
		if err != nil {
			return v.ShowRefused(err, schedulesPage)
		}
		return v.Done(did, s.Name, "/schedules")
	}
}
