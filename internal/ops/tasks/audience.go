package tasks

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/people"
	taskstore "github.com/bose-workflow/bose/internal/store/tasks"
)

// This file says who may answer a task. inboxesOf says the same to the store.

func isFor(a model.Audience, p people.Principal) bool {
	if a.Assignee != "" {
		return a.Assignee == p.Name
	}
	return a.Group == "" || slices.Contains(p.Groups, a.Group)
}

func bars(notBy []string, p people.Principal) bool {
	return slices.ContainsFunc(p.Aliases(), func(alias string) bool { return slices.Contains(notBy, alias) })
}

// A Footing is how a person stands to a task.
type Footing struct {
	For    string // in whose name they may answer it: their own, or a principal's. "" if it is not for them.
	Barred string // whom not_by names, if that keeps them from it
}

func footingOf(a model.Audience, notBy []string, s people.Standing) (f Footing) {
	if bars(notBy, s[0]) {
		return Footing{Barred: s[0].Name}
	}
	for _, p := range s {
		switch {
		case !isFor(a, p):
		case bars(notBy, p):
			f.Barred = p.Name
		default:
			return Footing{For: p.Name}
		}
	}
	return f
}

func inboxesOf(s people.Standing) (inboxes []taskstore.Inbox) {
	for i, p := range s {
		barred := slices.Compact(slices.Sorted(slices.Values(slices.Concat(s[0].Aliases(), p.Aliases()))))
		inboxes = append(inboxes, taskstore.Inbox{Assignee: p.Name, Groups: p.Groups, Anybody: i == 0, Barred: barred})
	}
	return inboxes
}

// FootingOf says how the actor stands to a task.
func FootingOf(ctx context.Context, o *ops.Ops, t Task) (Footing, error) {
	standing, err := people.StandingOf(ctx, o, o.Actor.Name)
	return footingOf(t.Audience, t.NotBy, standing), err
}

// refusal says why a person may not act on a task, or is nil if it is for them.
func (f Footing) refusal(t taskstore.View, name string) error {
	switch {
	case f.Barred == name:
		return ops.Refuse(ops.Forbidden, "%s may not answer the task %q, whose not_by: names them", name, t.ID)
	case f.Barred != "":
		return ops.Refuse(ops.Forbidden, "%s may not answer the task %q as the deputy of %s, whom its not_by: names", name, t.ID, f.Barred)
	case f.For != "":
		return nil
	case t.Claimed():
		return ops.Changed(model.AssigneeChanged, "the task %q of the group %s is with %s", t.ID, t.Group, t.Assignee)
	}
	return ops.Refuse(ops.Forbidden, "the task %q is for %s, and not for %s", t.ID, t.Audience, name).Offer("reassign it", "task", "reassign", t.ID, name)
}

// A census tells which tasks somebody can sign in and answer. An admin counts only for the tasks that are for them.
type census struct {
	people.Directory
	answerers map[string][]people.Standing // by script
}

func takeCensus(ctx context.Context, o *ops.Ops) (census, error) {
	d, err := people.Load(ctx, o)
	return census{d, map[string][]people.Standing{}}, err
}

func (c census) answerable(script string, a model.Audience, notBy []string) bool {
	if _, counted := c.answerers[script]; !counted {
		c.answerers[script] = c.Answerers(script)
	}
	return slices.ContainsFunc(c.answerers[script], func(s people.Standing) bool { return footingOf(a, notBy, s).For != "" })
}

// A Stranded counts the open tasks of one audience that nobody can answer.
type Stranded struct {
	model.Audience
	Why   Obstacle `json:"why"`
	Count int      `json:"count"`
}

// An Obstacle is why nobody can answer a task.
type Obstacle string

// The obstacles.
const (
	UnknownName Obstacle = "unknown"  // there is no such person or group
	NoRight     Obstacle = "no_right" // nobody whom it is for can sign in and answer the script's tasks
	AllBarred   Obstacle = "not_by"   // not_by names all who could
)

func (c census) obstacle(p taskstore.Pile) Obstacle {
	switch {
	case c.answerable(p.Script, p.Audience, nil):
		return AllBarred
	case p.Assignee != "" && !c.Knows(p.Assignee), p.Assignee == "" && p.Group != "" && !slices.Contains(c.Groups(), p.Group):
		return UnknownName
	}
	return NoRight
}

// ListStranded counts the tasks that nobody can answer, the largest counts first.
func ListStranded(ctx context.Context, o *ops.Ops) ([]Stranded, error) {
	piles, err := taskstore.Piles(ctx, o.Store)
	if err != nil || len(piles) == 0 {
		return []Stranded{}, err
	}
	c, err := takeCensus(ctx, o)
	counts := map[Stranded]int{}
	for _, p := range piles {
		if !c.answerable(p.Script, p.Audience, p.NotBy) {
			counts[Stranded{Audience: p.Audience, Why: c.obstacle(p)}] += p.Count
		}
	}
	stranded := ops.Mapped(slices.Collect(maps.Keys(counts)), func(s Stranded) Stranded { return Stranded{s.Audience, s.Why, counts[s]} })
	slices.SortFunc(stranded, func(a, b Stranded) int {
		return cmp.Or(b.Count-a.Count, strings.Compare(a.String(), b.String()), cmp.Compare(a.Why, b.Why))
	})
	return stranded, err
}
