// Package inbox has the pages on which people find their tasks and answer them.
package inbox

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/people"
	"github.com/bose-workflow/bose/internal/ops/tasks"
	"github.com/bose-workflow/bose/internal/web/frame"
)

// Routes are the routes of those pages.
func Routes() []frame.Route {
	return []frame.Route{
		frame.Answerers.May("GET /inbox", inboxPage),
		frame.Answerers.May("GET /task", taskPage),
		frame.Answerers.May("GET /task/{action}", backToTask),
		frame.Answerers.May("POST /task/answer", answerTask),
		frame.Answerers.May("POST /task/claim", onTask("claimed", byHand(tasks.Claim))),
		frame.Answerers.May("POST /task/release", onTask("released", byHand(tasks.Release))),
		frame.Operators.May("POST /task/reassign", onTask("reassigned", reassignTask)),
	}
}

// An inboxPlace is where somebody is in their inbox. A task's address carries it, so that they come back there.
type inboxPlace struct {
	Show                string // the tab
	Search, Whose, Only string
	Sort, Cursor        string
	at                  string // the serial of the task to scroll to
}

func inboxPlaceIn(query url.Values) inboxPlace {
	return inboxPlace{
		Show: query.Get("show"), Search: strings.TrimSpace(query.Get("q")), Whose: query.Get("whose"), Only: query.Get("only"),
		Sort: query.Get("sort"), Cursor: query.Get("cursor"), at: query.Get("at"),
	}
}

// placeOfTask gives the place from which the visitor came to a task.
func placeOfTask(v *frame.Visit) inboxPlace {
	query, _ := url.ParseQuery(v.Query("back")) // what cannot be read leads to the top
	return inboxPlaceIn(query)
}

func (p inboxPlace) pairs() []string {
	return []string{"show", p.Show, "q", p.Search, "whose", p.Whose, "only", p.Only, "sort", p.Sort, "cursor", p.Cursor}
}

// Link gives the place's address.
func (p inboxPlace) Link() string {
	if p.at == "" {
		return frame.Link("/inbox", p.pairs()...)
	}
	return frame.Link("/inbox", p.pairs()...) + "#task-" + url.PathEscape(p.at)
}

// At gives the address of the same list at a cursor.
func (p inboxPlace) At(cursor string) string {
	p.Cursor = cursor
	return p.Link()
}

// Filtered says whether the list leaves out some of its tab's tasks.
func (p inboxPlace) Filtered() bool { return p.Search != "" || p.Whose != "" || p.Only != "" }

// The values of Whose begin with these, unless they are whoseAnybody.
const (
	whosePerson  = "person:"
	whoseGroup   = "group:"
	whoseAnybody = "anybody"
)

func (p inboxPlace) filter(v *frame.Visit) (tasks.Filter, error) {
	f := tasks.Filter{Search: strings.ToValidUTF8(p.Search, "\uFFFD"), Sort: cmp.Or(p.Sort, "deadline"), Unassigned: p.Whose == whoseAnybody}
	if name, found := strings.CutPrefix(p.Whose, whosePerson); found {
		f.Assignee = name
	}
	if name, found := strings.CutPrefix(p.Whose, whoseGroup); found {
		f.Group = name
	}
	switch p.Only {
	case "day", "week":
		f.Due = "+1 " + p.Only
	case "high":
		f.Priority = p.Only
	}
	switch p.Show {
	case "mine":
		f.For = v.Token.Name
	case "answered":
		f.AnsweredBy = v.Token.Name
	case "stranded":
		f.Stranded = true
	case "all":
	default:
		return f, frame.NoSuchPage(v)
	}
	return f, nil
}

// An option is one entry of a select, or a tab.
type option struct{ Value, Label string }

type inbox struct {
	inboxPlace
	tasks.CountedPage
	Tabs, Whoses, Onlys, Sorts []option
	Account                    people.Account
}

// More says that the list may be longer than its count.
func (in inbox) More() bool { return in.Count == tasks.MostCounted }

// TaskLink leads to a task, and back to the one above it, which is still there once this one is answered.
func (in inbox) TaskLink(i int) string {
	above := ""
	if i > 0 {
		above = strconv.FormatInt(in.Tasks[i-1].Serial, 10)
	}
	back := strings.TrimPrefix(frame.Link("", append(in.pairs(), "at", above)...), "?")
	return frame.Link("/task", "id", in.Tasks[i].ID, "serial", strconv.FormatInt(in.Tasks[i].Serial, 10), "back", back)
}

func inboxPage(v *frame.Visit) error {
	body := inbox{inboxPlace: inboxPlaceIn(v.R.URL.Query())}
	if v.Token.Has(ops.RoleAdmin) { // who may answer every task
		body.Show = cmp.Or(body.Show, "all")
	}
	body.Show, body.at = cmp.Or(body.Show, "mine"), ""
	filter, err := body.filter(v)
	if err != nil {
		return err
	}
	body.CountedPage, err = tasks.Counted(v.R.Context(), v.Ops, filter, body.Cursor, frame.PageSize)
	if err != nil {
		return err
	}
	body.Account, err = people.OwnAccount(v.R.Context(), v.Ops)
	if err != nil {
		return err
	}
	body.addOptions(v)
	return v.Show(frame.Page{Template: "inbox", Title: v.Say("Inbox"), Section: "/inbox", Live: body.Link(), Body: body})
}

func (in *inbox) addOptions(v *frame.Visit) {
	in.Tabs = []option{{"mine", v.Say("For me")}, {"answered", v.Say("Answered by me")}}
	if v.Token.Has(ops.RoleOperator) {
		in.Tabs = append(in.Tabs, option{"all", v.Say("Everybody's")}, option{"stranded", v.Say("Nobody can answer")})
	}
	in.Onlys = []option{{"", v.Say("Any urgency")}, {"day", v.Say("Due within a day")}, {"week", v.Say("Due within a week")}, {"high", v.Say("High priority")}}
	in.Sorts = []option{{"", v.Say("By deadline")}, {"priority", v.Say("By priority")}, {"oldest", v.Say("Oldest first")}}

	own := in.Account
	whoses := ops.Mapped(append([]string{own.Name}, own.DeputyFor...), func(name string) string { return whosePerson + name })
	groups := slices.Concat(own.AllGroups(), ops.Mapped(in.Tasks, func(t tasks.Task) string { return t.Group }))
	for _, group := range slices.Compact(slices.Sorted(slices.Values(groups))) {
		if group != "" {
			whoses = append(whoses, whoseGroup+group)
		}
	}
	whoses = append(whoses, whoseAnybody)
	if in.Whose != "" && !slices.Contains(whoses, in.Whose) {
		whoses = append(whoses, in.Whose)
	}
	in.Whoses = []option{{"", v.Say("Any assignee")}}
	for _, whose := range whoses {
		label := strings.TrimPrefix(whose, whosePerson)
		if group, found := strings.CutPrefix(whose, whoseGroup); found {
			label = v.Say("Group %s", group)
		} else if whose == whoseAnybody {
			label = v.Say("Anybody")
		}
		in.Whoses = append(in.Whoses, option{whose, frame.Clip(40, label)})
	}
}

// A StrandedRow is a line of Overview about tasks that nobody can answer.
type StrandedRow struct {
	tasks.Stranded
	Reason, Link string
}

var obstacles = map[tasks.Obstacle]frame.Phrase{
	tasks.UnknownName: frame.Phrase("There is no user, token or group of that name."),
	tasks.NoRight:     frame.Phrase("Nobody that they are for can sign in and answer them."),
	tasks.AllBarred:   frame.Phrase("They rule out everybody that they are for."),
}

// StrandedRows gives those lines, for the tasks that the visitor may see.
func StrandedRows(v *frame.Visit) ([]StrandedRow, error) {
	stranded, err := tasks.ListStranded(v.R.Context(), v.Ops)
	return ops.Mapped(stranded, func(s tasks.Stranded) StrandedRow {
		whose := whoseAnybody
		if s.Assignee != "" {
			whose = whosePerson + s.Assignee
		} else if s.Group != "" {
			whose = whoseGroup + s.Group
		}
		return StrandedRow{s, obstacles[s.Why].In(v), inboxPlace{Show: "stranded", Whose: whose}.Link()}
	}), err
}
