package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/scripts"
)

// A narrowing is the parts of an address that pick processes, beside their status, their script and the search.
type narrowing struct {
	Parts []filterPart
	Days  struct{ First, Last string } // on which they were created, in the reader's zone
}

// A filterPart is one name and value of an address, with its words.
type filterPart struct{ Name, Value, Words string }

// IsDay says that the list's form has a field for it.
func (p filterPart) IsDay() bool { return p.Name == "first" || p.Name == "last" }

var filterWords = []struct {
	name  string
	words phrase
}{
	{"tag", phrase("Tag")}, {"schedule", phrase("Schedule")}, {"group", phrase("Group of incidents")}, {"waits_at", phrase("Waits at")},
	{"failed_at", phrase("Failed at")}, {"first", phrase("First day")}, {"last", phrase("Last day")},
}

func readNarrowing(v *visit) (n narrowing, picks processes.Narrowing, err error) {
	query := v.r.URL.Query()
	typed := processes.TypedNarrowing{Schedule: query.Get("schedule"), Group: query.Get("group"), WaitsAt: query.Get("waits_at"), FailedAt: query.Get("failed_at")}
	for _, filter := range filterWords {
		for _, value := range query[filter.name] {
			if value == "" {
				continue
			}
			n.Parts = append(n.Parts, filterPart{filter.name, value, filter.words.in(v) + ": " + value})
			if filter.name == "tag" {
				typed.Tags = append(typed.Tags, value)
			}
		}
	}
	picks, err = typed.Read(v.r.Context(), v.ops)
	if err != nil {
		return n, picks, err
	}
	n.Days.First, n.Days.Last = query.Get("first"), query.Get("last")
	picks.Since, err = v.day(n.Days.First, 0)
	if err != nil {
		return n, picks, err
	}
	picks.Until, err = v.day(n.Days.Last, 1)
	return n, picks, err
}

// day gives the start of the day that is some days after a date, or the zero time for "".
func (v *visit) day(date string, after int) (time.Time, error) {
	if date == "" {
		return time.Time{}, nil
	}
	start, err := time.ParseInLocation(time.DateOnly, date, v.zone())
	if err != nil || start.Year() < 1000 || start.Year() > 9998 {
		return time.Time{}, v.refuse(http.StatusBadRequest, "In the address, write a day as 2027-04-01.")
	}
	return start.AddDate(0, 0, after), nil
}

// pairs gives the parts as link takes them.
func (n narrowing) pairs() (pairs []string) {
	for _, part := range n.Parts {
		pairs = append(pairs, part.Name, part.Value)
	}
	return pairs
}

// statusTabs are the values of the list's status filter. "all", "live" and "paused" are no statuses.
var statusTabs = []string{
	"all", "live", string(model.Errored), string(model.Running), string(model.Sleeping), string(model.Pending),
	"paused", string(model.Done), string(model.Cancelled),
}

type processList struct {
	processes.Page
	narrowing
	Status, Script, Search, AllIDs, Cursor string
	Tabs, Scripts                          []string
}

// Link leads to the same search with another status, or at another cursor.
func (l processList) Link(status, cursor string) string {
	return link("/processes", append([]string{"status", status, "script", l.Script, "q", l.Search, "all_ids", l.AllIDs, "cursor", cursor}, l.pairs()...)...)
}

// Without leads to the same search without one of its parts.
func (l processList) Without(part filterPart) string {
	l.Parts = slices.DeleteFunc(slices.Clone(l.Parts), func(p filterPart) bool { return p == part })
	return l.Link(l.Status, "")
}

// InAllIDs leads to the same search in every id.
func (l processList) InAllIDs() string {
	l.AllIDs = "1"
	return l.Link(l.Status, "")
}

func (l processList) SearchedIDs() int { return processes.SearchedIDs }

// HasIncident says whether a retry would apply to any row.
func (l processList) HasIncident() bool {
	return slices.ContainsFunc(l.Processes, func(p processes.Process) bool { return p.Status == model.Errored })
}

// A processTable is rows of processes. With Ticks, each live one can be picked for a repair.
type processTable struct {
	Rows  []processes.Process
	Ticks bool
}

func tableOf(rows []processes.Process, ticks bool) processTable { return processTable{rows, ticks} }

func tagLink(name, value string) string { return "/processes?tag=" + url.QueryEscape(name+"="+value) }

func processesPage(v *visit) (err error) {
	list := processList{
		Status: v.query("status"), Script: v.query("script"), Search: strings.TrimSpace(v.query("q")), AllIDs: v.query("all_ids"),
		Cursor: v.query("cursor"), Tabs: statusTabs,
	}
	filter := processes.Filter{Script: list.Script, Search: list.Search, AllIDs: list.AllIDs != ""}
	list.narrowing, filter.Narrowing, err = readNarrowing(v)
	if err != nil {
		return err
	}
	switch list.Status {
	case "", "all":
		list.Status, filter.Ended = "all", true
	case "live":
	case "paused":
		filter.Paused = true
	default:
		filter.Status = model.Status(list.Status)
	}
	list.Page, err = processes.List(v.r.Context(), v.ops, filter, list.Cursor, pageSize)
	if err != nil {
		return err
	}
	list.Scripts, err = scripts.Names(v.r.Context(), v.ops)
	if err != nil {
		return err
	}
	return v.show(page{template: "processes", Title: v.Say("Processes"), Section: "/processes", Live: list.Link(list.Status, list.Cursor), Body: list})
}
