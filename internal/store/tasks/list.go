package tasks

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/ages"
	"github.com/bose-workflow/bose/internal/store/dialect"
)

// A Filter picks tasks: the open ones, unless AnsweredBy is set. Each part that is given narrows it.
type Filter struct {
	Inboxes     []Inbox // those that are in any of these
	AnsweredBy  string  // those that were answered by or for this person
	Assignee    string
	Unassigned  bool // those of anybody: beside the Assignee's, or alone
	Group       string
	Process     string
	DueBy       time.Time
	MinPriority *int
	Order       Order
}

// An Inbox is the tasks that one person may answer for one principal.
type Inbox struct {
	Assignee string
	Groups   []string // of these, the tasks that nobody has claimed
	Anybody  bool
	Barred   []string // none whose not_by has one of these
}

// An Order is that of a list.
type Order int

// The orders. Those that were answered always come newest answer first.
const (
	OldestFirst Order = iota
	ByDeadline        // then by priority
	ByPriority        // then by deadline
)

// A Place is where a task stands in a list. The zero Place is before the first.
type Place struct {
	Time     time.Time // its deadline, or when it was answered
	Priority int
	Age      model.Position
}

// never stands for no deadline in the column due_at, which then sorts last.
var never = time.Date(9999, 12, 31, 23, 59, 59, 999999000, time.UTC)

// PlaceOf gives the place of a task in the filter's list.
func (f Filter) PlaceOf(v View) Place {
	switch {
	case f.AnsweredBy != "":
		return Place{Time: v.Closed, Age: v.age}
	case f.Order == OldestFirst:
		return Place{Age: v.age}
	}
	return Place{cmp.Or(v.Until, never), v.Priority, v.age}
}

func (f Filter) compare(one, other View) int {
	a, b := f.PlaceOf(one), f.PlaceOf(other)
	byTime, byPriority, byAge := a.Time.Compare(b.Time), cmp.Compare(b.Priority, a.Priority), a.Age.Compare(b.Age)
	switch {
	case f.AnsweredBy != "":
		return -cmp.Or(byTime, byAge)
	case f.Order == ByPriority:
		return cmp.Or(byPriority, byTime, byAge)
	}
	return cmp.Or(byTime, byPriority, byAge)
}

// A condition is a part of a WHERE, with its arguments.
type condition struct {
	sql  string
	args []any
}

func (c condition) and(sql string, args ...any) condition {
	return condition{c.sql + " AND " + sql, slices.Concat(c.args, args)}
}

// sorting gives the ORDER BY that agrees with compare, and narrows c to the tasks that follow a place.
func (f Filter) sorting(q *store.Query, c condition, after Place) (string, condition) {
	at, rank, age := after.Time, after.Priority, ages.By(q.Store, "k.task_key", "k.created_at")
	direction, side := "ASC", ">"
	if f.AnsweredBy != "" {
		direction, side = "DESC", "<"
	}
	// What follows the place is either later by the first columns, or equal in those and later by age.
	first, later := "", condition{sql: "(1 = 1"}
	switch {
	case f.AnsweredBy != "":
		first, later = "k.closed_at DESC, ", condition{"k.closed_at <= ? AND (k.closed_at < ? OR 1 = 1", []any{at, at}}
	case f.Order == ByDeadline:
		first, later = "k.due_at, k.priority DESC, ", condition{"k.due_at >= ? AND (k.due_at > ? OR k.priority < ? OR k.priority = ?", []any{at, at, rank, rank}}
	case f.Order == ByPriority:
		first, later = "k.priority DESC, k.due_at, ", condition{"k.priority <= ? AND (k.priority < ? OR k.due_at > ? OR k.due_at = ?", []any{rank, rank, at, at}}
	}
	if !after.Age.IsZero() {
		byAge, args := age.Beyond(side, after.Age)
		c = c.and(later.sql, later.args...).and(byAge+")", args...)
	}
	return first + age.Order(direction), c
}

// common gives what holds for every task k of the filter.
func (f Filter) common(q *store.Query) condition {
	c := condition{"k.state = 'open' AND k.due_at > ?", []any{q.Now()}}
	if f.AnsweredBy != "" {
		c = condition{sql: "k.state = 'answered'"}
	}
	c.sql += " /*+ SCOPE OF k.process_key */"
	switch {
	case f.Unassigned:
		c = c.and("k.assignee IN (?, '') AND (k.assignee <> '' OR k.group_name = '')", f.Assignee)
	case f.Assignee != "":
		c = c.and("k.assignee = ?", f.Assignee)
	}
	if f.Group != "" {
		c = c.and("k.group_name = ?", f.Group)
	}
	if f.Process != "" {
		c = c.and("k.process_key = (SELECT process_key FROM bose_process WHERE process_id = ?)", f.Process)
	}
	if !f.DueBy.IsZero() {
		c = c.and("k.until_at <= ?", f.DueBy)
	}
	if f.MinPriority != nil {
		c = c.and("k.priority >= ?", *f.MinPriority)
	}
	return c
}

// A part is the tasks of a filter that lie together in one index.
type part struct {
	index string
	condition
}

// parts splits the filter, so that a page costs the same however many tasks others have.
func (f Filter) parts(c condition) (parts []part) {
	everybodys, personal := "bose_task_due", "bose_task_inbox_due"
	if f.Order == OldestFirst {
		everybodys, personal = "bose_task_state", "bose_task_inbox"
	}
	if f.Process != "" {
		everybodys, personal = "bose_task_process", "bose_task_process"
	}
	inboxes := f.Inboxes
	switch {
	case f.AnsweredBy != "":
		return []part{{"bose_task_answered_by", c.and("k.answered_by = ?", f.AnsweredBy)}, {"bose_task_answered_for", c.and("k.answered_for = ?", f.AnsweredBy)}}
	case inboxes == nil && f.Assignee == "" && !f.Unassigned:
		return []part{{everybodys, c}}
	case inboxes == nil:
		inboxes = []Inbox{{Assignee: f.Assignee, Anybody: f.Unassigned}}
	}
	for _, in := range inboxes {
		allowed := c
		for _, name := range in.Barred {
			allowed = allowed.and("INSTR(COALESCE(k.not_by, ''), ?) = 0", store.JoinNames([]string{name}))
		}
		if in.Assignee != "" {
			parts = append(parts, part{personal, allowed.and("k.assignee = ?", in.Assignee)})
		}
		if in.Anybody {
			parts = append(parts, part{personal, allowed.and("k.assignee = '' AND k.group_name = ''")})
		}
		if len(in.Groups) > 0 {
			groups := make([]any, len(in.Groups))
			for i, group := range in.Groups {
				groups[i] = group
			}
			parts = append(parts, part{personal, allowed.and("k.assignee = '' AND k.group_name IN ("+dialect.Placeholders(len(groups))+")", groups...)})
		}
	}
	return parts
}

// keys gives a table of the keys of the tasks that c picks, with at most limit from each part.
func (f Filter) keys(c condition, orderBy string, limit int) (table string, args []any) {
	var selects []string
	for _, p := range f.parts(c) {
		selects = append(selects, "SELECT task_key FROM (SELECT k.task_key FROM bose_task k /*+ INDEX "+p.index+" */ WHERE "+p.sql+orderBy+" LIMIT ?) part")
		args = append(append(args, p.args...), limit)
	}
	return "(" + strings.Join(selects, " UNION ") + ") found", args
}

// List lists the tasks that follow a place.
func List(ctx context.Context, s *store.Store, f Filter, after Place, limit int) ([]View, error) {
	return store.GatherPage(ctx, s, limit, f.compare, func(q *store.Query) []View {
		order, c := f.sorting(q, f.common(q), after)
		keys, args := f.keys(c, " ORDER BY "+order, limit)
		return taskViews(q, keys+" CROSS JOIN bose_task k ON k.task_key = found.task_key ORDER BY "+order+" LIMIT ?", append(args, limit)...)
	})
}

// Count counts the tasks, up to most.
func Count(ctx context.Context, s *store.Store, f Filter, most int) (int, error) {
	f.Order = ByDeadline // its indexes hold due_at, so that fewer rows are read
	total, err := store.Sum(ctx, s, func(q *store.Query) int {
		keys, args := f.keys(f.common(q), "", most)
		return q.Count(keys, args...)
	})
	return min(total, most), err
}

// A Pile is the open tasks of one script that the same people may answer.
type Pile struct {
	model.Audience
	Script string
	NotBy  []string
	Count  int
}

// Piles counts the open tasks by who may answer them. A pile may come in several parts.
func Piles(ctx context.Context, s *store.Store) ([]Pile, error) {
	return store.Gather(ctx, s, func(q *store.Query) []Pile {
		const same = "k.assignee, k.group_name, p.script, k.not_by"
		rows := q.Rows("SELECT "+same+", COUNT(*) FROM bose_task k /*+ INDEX bose_task_due */ CROSS JOIN bose_process p ON p.process_key = k.process_key"+
			" WHERE k.state = 'open' AND k.due_at > ? /*+ SCOPE p.script */ GROUP BY "+same, q.Now())
		return store.Collect(rows, func(r store.Row, p *Pile) {
			var notBy string
			r.Scan(&p.Assignee, &p.Group, &p.Script, &notBy, &p.Count)
			p.NotBy = store.SplitNames(notBy)
		})
	})
}
