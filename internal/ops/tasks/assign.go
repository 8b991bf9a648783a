package tasks

import (
	"cmp"
	"context"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/people"
	taskstore "github.com/bose-workflow/bose/internal/store/tasks"
)

// Candidates are those to whom a task may be reassigned.
type Candidates struct {
	People []string `json:"people"`
	Groups []string `json:"groups"`
}

// CandidatesFor lists the people who may answer a task, and the groups that have such a member.
func CandidatesFor(ctx context.Context, o *ops.Ops, t Task) (Candidates, error) {
	if err := checkRepairs(o, t.Script); err != nil {
		return Candidates{}, err
	}
	d, err := people.Load(ctx, o)
	return candidates(d, t.Script, t.NotBy), err
}

func candidates(d people.Directory, script string, notBy []string) Candidates {
	c := Candidates{People: []string{}, Groups: []string{}}
	for _, p := range d.Assignees(script) {
		if !bars(notBy, p) {
			c.People, c.Groups = append(c.People, p.Name), append(c.Groups, p.Groups...)
		}
	}
	slices.Sort(c.Groups)
	c.Groups = slices.Compact(c.Groups)
	return c
}

func checkRepairs(o *ops.Ops, script string) error {
	if !o.Actor.HasFor(ops.RoleOperator, script) {
		return ops.Refuse(ops.Forbidden, "only an operator of %s may reassign its tasks", script)
	}
	return nil
}

// A Reassignment gives a task to a person, to a group or, with neither, to anybody.
// A group's task that goes to a person stays the group's, as if they had claimed it.
type Reassignment struct {
	To     model.Audience
	Serial int64 // that of the task which was seen; 0 takes the one that has the id now
	// From and FromGroup are the assignee and the group that were seen, unless they are nil.
	From, FromGroup *string
	By              string
}

// Reassign changes whom an open task is for. With a refusal it gives the task as it stands.
func Reassign(ctx context.Context, o *ops.Ops, id string, r Reassignment) (Task, error) {
	if err := cmp.Or(ops.CheckOptionalID("assignee", r.To.Assignee), ops.CheckOptionalID("group", r.To.Group)); err != nil {
		return Task{}, err
	}
	if r.To.Assignee != "" && r.To.Group != "" {
		return Task{}, ops.Refuse(ops.Invalid, "give either a person or a group")
	}
	d, err := open(ctx, o)
	if err != nil {
		return Task{}, err
	}
	directory, err := people.Load(ctx, o)
	if err != nil {
		return Task{}, err
	}
	return d.changeOpen(ctx, id, r.Serial, func(task *taskstore.View) error {
		to := r.To
		if to.Assignee != "" {
			to.Group = task.Group
		}
		if err := cmp.Or(checkRepairs(o, task.Script), r.checkSeen(*task, to), checkCandidate(directory, *task, r.To)); err != nil {
			return err
		}
		did := "reassigned to " + r.To.String()
		if to == (model.Audience{}) {
			did = "opened to anybody"
		}
		return d.move(ctx, task, to, taskstore.Move{Verb: "reassign", Did: did, Who: model.Signer{By: r.By}, Tell: true})
	})
}

func (r Reassignment) checkSeen(t taskstore.View, to model.Audience) error {
	if t.Audience != to && (r.From != nil && *r.From != t.Assignee || r.FromGroup != nil && *r.FromGroup != t.Group) {
		return ops.Changed(model.AssigneeChanged, "the task %q was reassigned to %s since you saw it", t.ID, t.Audience)
	}
	return nil
}

// checkCandidate refuses to put a task where nobody would find it.
func checkCandidate(d people.Directory, t taskstore.View, to model.Audience) error {
	c, name := candidates(d, t.Script, t.NotBy), to.Assignee
	switch {
	case to == model.Audience{}, slices.Contains(c.People, name), slices.Contains(c.Groups, to.Group):
		return nil
	case slices.Contains(d.Groups(), to.Group):
		return ops.Refuse(ops.Invalid, "no member of the group %q may answer the task %q", to.Group, t.ID).Offer("list the groups", "group", "list")
	case to.Group != "":
		return ops.Refuse(ops.Invalid, "there is no group %q", to.Group).Suggest(to.Group, c.Groups).Offer("list the groups", "group", "list")
	case !d.Knows(name):
		return ops.Refuse(ops.Invalid, "there is no user or token %q", name).Suggest(name, c.People).
			Offer("add them", "user", "add", name).Offer("list the users", "user", "list")
	case slices.Contains(candidates(d, t.Script, nil).People, name):
		return ops.Refuse(ops.Invalid, "%s may not answer the task %q, whose not_by: names them", name, t.ID)
	}
	return ops.Refuse(ops.Invalid, "%s has no right to answer the tasks of %s", name, t.Script).Offer("see the tokens", "token", "list").Offer("see the groups", "group", "list")
}

func (d desk) move(ctx context.Context, task *taskstore.View, to model.Audience, m taskstore.Move) error {
	if task.Audience == to {
		return nil
	}
	err := taskstore.Reassign(ctx, d.Store, *task, to, m)
	if err == nil {
		task.Audience = to
	}
	return err
}

// A Hand says who answers, claims or releases a task.
type Hand struct {
	By        string
	EnteredBy string // the real user, if that is somebody else
	Serial    int64  // that of the task which they saw; 0 takes the one that has the id now
}

// open gives the actor's desk, and the standing of the person who is named. Only an admin may name somebody else.
func (h Hand) open(ctx context.Context, o *ops.Ops) (desk, people.Standing, error) {
	if err := ops.CheckID("name", h.By); err != nil {
		return desk{}, nil, err
	}
	d, err := open(ctx, o)
	if err != nil || h.By == o.Actor.Name {
		return d, d.standing, err
	}
	if err := o.AdminOnly("act in the name of somebody else"); err != nil {
		return d, nil, err
	}
	standing, err := people.StandingOf(ctx, o, h.By)
	return d, standing, err
}

// Claim takes a group's task out of the other members' inboxes. Of two claims exactly one
// is taken. A deputy claims it for their principal, who finds it there on their return.
func Claim(ctx context.Context, o *ops.Ops, id string, h Hand) (Task, error) {
	return handle(ctx, o, id, h, taskstore.Move{Verb: "claim", Did: "claimed"}, func(t taskstore.View, principal string) model.Audience {
		return model.Audience{Assignee: principal, Group: t.Group}
	})
}

// Release gives a claimed task back to its group.
func Release(ctx context.Context, o *ops.Ops, id string, h Hand) (Task, error) {
	return handle(ctx, o, id, h, taskstore.Move{Verb: "release", Did: "released"}, func(t taskstore.View, _ string) model.Audience { return model.Audience{Group: t.Group} })
}

func handle(ctx context.Context, o *ops.Ops, id string, h Hand, m taskstore.Move, to func(t taskstore.View, principal string) model.Audience) (Task, error) {
	d, standing, err := h.open(ctx, o)
	if err != nil {
		return Task{}, err
	}
	return d.changeOpen(ctx, id, h.Serial, func(task *taskstore.View) error {
		if task.Group == "" {
			return ops.Refuse(ops.Conflict, "the task %q is for %s, and only a group's task can be %s", id, task.Audience, m.Did)
		}
		f := footingOf(task.Audience, task.NotBy, standing)
		if err := f.refusal(*task, h.By); err != nil {
			return err
		}
		next := to(*task, f.For)
		m.Who, m.Tell = f.signer(h.By, h.EnteredBy), !next.Claimed() // whoever claims a task needs no mail about it
		return d.move(ctx, task, next, m)
	})
}

// signer records a person with the principal, if any, for whom they act.
func (f Footing) signer(by, enteredBy string) model.Signer {
	s := model.Signer{By: by}
	if f.For != by {
		s.OnBehalfOf = f.For
	}
	if enteredBy != by {
		s.EnteredBy = enteredBy
	}
	return s
}
