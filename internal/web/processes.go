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
	"github.com/bose-workflow/bose/internal/web/frame"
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
	words frame.Phrase
}{
	{"tag", frame.Phrase("Tag")}, {"schedule", frame.Phrase("Schedule")}, {"group", frame.Phrase("Group of incidents")}, {"waits_at", frame.Phrase("Waits at")},
	{"failed_at", frame.Phrase("Failed at")}, {"first", frame.Phrase("First day")}, {"last", frame.Phrase("Last day")},
}

func readNarrowing(v *frame.Visit) (n narrowing, picks processes.Narrowing, err error) {
	query := v.R.URL.Query()
	typed := processes.TypedNarrowing{Schedule: query.Get("schedule"), Group: query.Get("group"), WaitsAt: query.Get("waits_at"), FailedAt: query.Get("failed_at")}
	for _, filter := range filterWords {
		for _, value := range query[filter.name] {
			if value == "" {
				continue
			}
			n.Parts = append(n.Parts, filterPart{filter.name, value, filter.words.In(v) + ": " + value})
			if filter.name == "tag" {
				typed.Tags = append(typed.Tags, value)
			}
		}
	}
	picks, err = typed.Read(v.R.Context(), v.Ops)
	if err != nil {
		return n, picks, err
	}
	n.Days.First, n.Days.Last = query.Get("first"), query.Get("last")
	picks.Since, err = typedDay(v, n.Days.First, 0)
	if err != nil {
		return n, picks, err
	}
	picks.Until, err = typedDay(v, n.Days.Last, 1)
	return n, picks, err
}

// typedDay gives the start of the day that is some days after a date, or the zero time for "".
func typedDay(v *frame.Visit, date string, after int) (time.Time, error) {
	if date == "" {
		return time.Time{}, nil
	}
	start, err := time.ParseInLocation(time.DateOnly, date, v.Zone())
	if err != nil || start.Year() < 1000 || start.Year() > 9998 {
		return time.Time{}, v.Refuse(http.StatusBadRequest, "In the address, write a day as 2027-04-01.")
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
	return frame.Link("/processes", append([]string{"status", status, "script", l.Script, "q", l.Search, "all_ids", l.AllIDs, "cursor", cursor}, l.pairs()...)...)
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

func processesPage(v *frame.Visit) (err error) {
	list := processList{
		Status: v.Query("status"), Script: v.Query("script"), Search: strings.TrimSpace(v.Query("q")), AllIDs: v.Query("all_ids"),
		Cursor: v.Query("cursor"), Tabs: statusTabs,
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
	list.Page, err = processes.List(v.R.Context(), v.Ops, filter, list.Cursor, frame.PageSize)
	if err != nil {
		return err
	}
	list.Scripts, err = scripts.Names(v.R.Context(), v.Ops)
	if err != nil {
		return err
	}
	return v.Show(frame.Page{Template: "processes", Title: v.Say("Processes"), Section: "/processes", Live: list.Link(list.Status, list.Cursor), Body: list})
}
