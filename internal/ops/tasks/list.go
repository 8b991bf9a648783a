package tasks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/people"
	"github.com/bose-workflow/bose/internal/store/caller"
	taskstore "github.com/bose-workflow/bose/internal/store/tasks"
)

// A Filter picks tasks. The zero Filter picks the open ones that the actor
// sees in a list: all for an operator, and for others those that they may answer.
type Filter struct {
	For        string // only those that this person may answer
	AnsweredBy string // in place of the open ones, those that were answered by or for this person, newest first
	Stranded   bool   // only those that nobody can answer
	Assignee   string
	Unassigned bool // those of anybody: beside the Assignee's, or alone
	Group      string
	Process    string
	Search     string // words, each of which is in the title, the details, the id or the process's id
	Due        string // only those whose deadline is by this time
	Priority   string // only those of at least this priority
	Sort       string // oldest, which is the default, deadline or priority
}

var orders = map[string]taskstore.Order{"": taskstore.OldestFirst, "oldest": taskstore.OldestFirst, "deadline": taskstore.ByDeadline, "priority": taskstore.ByPriority}

// A query is a filter that has been checked. What the store cannot decide is left to keep.
type query struct {
	desk
	stored taskstore.Filter
	scope  model.Scope
	keep   []func(taskstore.View) bool
}

func (f Filter) compile(ctx context.Context, o *ops.Ops) (q query, err error) {
	q.stored, err = f.read(ctx, o)
	if err != nil {
		return q, err
	}
	q.desk, err = open(ctx, o)
	if err != nil {
		return q, err
	}
	if err := q.narrow(ctx, f); err != nil {
		return q, err
	}
	if words := strings.Fields(model.FoldName(f.Search)); len(words) > 0 {
		q.keep = append(q.keep, func(t taskstore.View) bool { return mentions(t, words) })
	}
	if f.Stranded {
		c, err := takeCensus(ctx, o)
		q.keep = append(q.keep, func(t taskstore.View) bool { return !c.answerable(t.Script, t.Audience, t.NotBy) })
		return q, err
	}
	return q, nil
}

func (f Filter) read(ctx context.Context, o *ops.Ops) (stored taskstore.Filter, err error) {
	order, known := orders[f.Sort]
	switch {
	case !known:
		return stored, ops.Refuse(ops.Invalid, "there is no order %.40q: give oldest, deadline or priority", f.Sort)
	case f.AnsweredBy != "" && (f.For != "" || f.Stranded):
		return stored, ops.Refuse(ops.Invalid, "a task that was answered waits for nobody: ask for the answered ones alone")
	}
	stored = taskstore.Filter{AnsweredBy: f.AnsweredBy, Assignee: f.Assignee, Unassigned: f.Unassigned, Group: f.Group, Process: f.Process, Order: order}
	if f.Priority != "" {
		least, err := model.ParsePriority(f.Priority)
		if err != nil {
			return stored, ops.Refuse(ops.Invalid, "%v", err)
		}
		stored.MinPriority = &least
	}
	stored.DueBy, _, err = o.ReadTime(ctx, f.Due)
	return stored, cmp.Or(err, ops.CheckOptionalID("assignee", f.Assignee), ops.CheckOptionalID("group", f.Group),
		ops.CheckOptionalID("process id", f.Process), ops.CheckOptionalID("name", f.For+f.AnsweredBy))
}

// narrow holds the query to what its actor may see. Others' tasks are for an operator, within the scope of that role.
func (q *query) narrow(ctx context.Context, f Filter) (err error) {
	q.scope = caller.ScopeOf(ctx)
	repaired, repairs := q.Actor.ScopeAs(ops.RoleOperator)
	whose, standing := cmp.Or(f.For, f.AnsweredBy), q.standing
	switch {
	case whose != "" && whose == q.Actor.Name:
	case repairs:
		q.scope, standing = repaired, nil
		if f.For != "" {
			standing, err = people.StandingOf(ctx, q.Ops, f.For)
		}
	case whose != "" || f.Stranded || f.Assignee != "" && !standing.Has(f.Assignee):
		return ops.Refuse(ops.Forbidden, "the role %s sees only the tasks that it may answer, and its own answers", q.Actor.Role)
	}
	q.stored.Inboxes = inboxesOf(standing)
	return err
}

// mentions looks at the texts as people read them, and not at their JSON.
func mentions(t taskstore.View, words []string) bool {
	var all strings.Builder
	fmt.Fprintln(&all, t.Title, t.ID, t.Process)
	details := json.NewDecoder(bytes.NewReader(t.Form.Details))
	details.UseNumber()
	for token, err := details.Token(); err == nil; token, err = details.Token() {
		switch token.(type) {
		case string, json.Number:
			fmt.Fprint(&all, "\n", token)
		}
	}
	text := model.FoldName(all.String())
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// each gives emit the first tasks after a place, up to limit.
func (q query) each(ctx context.Context, after taskstore.Place, limit int, emit func(taskstore.View)) error {
	ctx = caller.Within(ctx, q.scope)
	step := limit
	if q.keep != nil {
		step = 500
	}
	for {
		read, err := taskstore.List(ctx, q.Store, q.stored, after, step)
		if err != nil {
			return err
		}
		for _, t := range read {
			if limit > 0 && !slices.ContainsFunc(q.keep, func(keep func(taskstore.View) bool) bool { return !keep(t) }) {
				emit(t)
				limit--
			}
		}
		if limit == 0 || len(read) < step {
			return nil
		}
		after = q.stored.PlaceOf(read[len(read)-1])
	}
}

// A Page is a part of a list of tasks.
type Page struct {
	Tasks []Task `json:"tasks"`
	Next  string `json:"next,omitempty"` // the cursor of the next page; "" after the last
}

// List gives the page at a cursor; "" is the first. A limit of 0 is MaxPage.
func List(ctx context.Context, o *ops.Ops, f Filter, cursor string, limit int) (Page, error) {
	q, err := f.compile(ctx, o)
	if err != nil {
		return Page{}, err
	}
	return q.page(ctx, cursor, limit)
}

func (q query) page(ctx context.Context, cursor string, limit int) (Page, error) {
	after, err := q.readCursor(cursor)
	if err != nil {
		return Page{}, err
	}
	limit = ops.PageSize(limit)
	var found []taskstore.View
	err = q.each(ctx, after, limit+1, func(t taskstore.View) { found = append(found, t) })
	page := Page{Tasks: ops.DescribeAll(q.View, found[:min(limit, len(found))], describe)}
	if len(found) > limit {
		page.Next = cursorOf(q.stored.PlaceOf(found[limit-1]))
	}
	return page, err
}

// A cursor holds all that the list is sorted by, so it keeps its place though its own task has been answered.
func cursorOf(p taskstore.Place) string {
	if p.Time.IsZero() {
		return p.Age.String()
	}
	return fmt.Sprintf("%d_%d_%s", p.Time.UnixMicro(), p.Priority, p.Age)
}

func (q query) readCursor(cursor string) (p taskstore.Place, err error) {
	if cursor == "" || q.stored.Order == taskstore.OldestFirst && q.stored.AnsweredBy == "" {
		p.Age, err = ops.ReadPosition(cursor)
		return p, err
	}
	var micros int64
	var age string
	_, _ = fmt.Sscanf(cursor, "%d_%d_%s", &micros, &p.Priority, &age) // what cannot be read leaves no age
	p.Age, _ = model.ParsePosition(age)
	p.Time = time.UnixMicro(micros)
	if p.Age.IsZero() || cursorOf(p) != cursor {
		return p, ops.BadCursor(cursor)
	}
	return p, nil
}

// All joins the pages.
func All(ctx context.Context, o *ops.Ops, f Filter) ([]Task, error) {
	return ops.AllPages(0, func(cursor string, limit int) ([]Task, string, error) {
		page, err := List(ctx, o, f, cursor, limit)
		return page.Tasks, page.Next, err
	})
}

// MostCounted is where a count stops, so that a long list costs no more than a short one.
const MostCounted = 10_000

// A CountedPage is a page, with the length of its whole list up to MostCounted.
type CountedPage struct {
	Page
	Count int `json:"count"`
}

// Counted is List with a count.
func Counted(ctx context.Context, o *ops.Ops, f Filter, cursor string, limit int) (p CountedPage, err error) {
	q, err := f.compile(ctx, o)
	if err != nil {
		return p, err
	}
	p.Page, err = q.page(ctx, cursor, limit)
	switch {
	case err != nil || cursor == "" && p.Next == "":
		p.Count = len(p.Tasks)
	case q.keep == nil:
		p.Count, err = taskstore.Count(caller.Within(ctx, q.scope), q.Store, q.stored, MostCounted)
	default:
		err = q.each(ctx, taskstore.Place{}, MostCounted, func(taskstore.View) { p.Count++ })
	}
	return p, err
}
