package flowlib

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

var subprocessFamily = family{
	functions: []function{
		{"flow_fork_subprocess(code, id?, label?)", "Starts a subprocess, and gives its id.", flowFork, forks},
		{"flow_join_subprocess(ids, label:)", "Waits until all these subprocesses have ended.", flowJoin, waits},
		{"flow_join_subprocess_all(label:)", "Waits until the caller's children have ended.", flowJoinAll, waits},
		{"flow_map(items, function, limit:, label:)", "Runs a function for each item, some at a time, and gives the results in order.", flowMap, waits},
		{"flow_kill_subprocess(id)", "Ends a subprocess at once.", flowKill, 0},
		{"flow_cancel_subprocess(id)", "Throws CancelEx in a subprocess and its descendants.", flowCancel, 0},
		{"flow_get_subprocess_id()", "Gives the caller's id.", flowGetID, 0},
		{"flow_get_subprocess_id_list()", "Gives the ids of the caller's children.", flowGetIDList, 0},
		{"flow_get_subprocess_status(id)", "Gives start, exit, joined or killed.", flowGetStatus, needsNoSubprocess},
		{"flow_get_subprocess_result(id)", "Gives what a subprocess returned.", flowGetResult, needsNoSubprocess},
		{"flow_set_subprocess_var(id, name, value?)", "Keeps a value under a subprocess id and a name.", flowSetVar, needsNoSubprocess},
		{"flow_get_subprocess_var(id, name)", "Gives what flow_set_subprocess_var kept.", flowGetVar, needsNoSubprocess},
	},
	waits: scheduler.Rules{
		model.WaitJoin: {OnTargets: endJoin},
		model.WaitMap:  {Trigger: model.KindResume, OnTrigger: endMap, Rows: model.HasTrigger},
	},
}

func flowFork(c call) (lang.Value, error) {
	code := c.Arg(0)
	if code.Kind() != lang.KindFunction && code.Kind() != lang.KindText {
		return undef, errors.New(`the code must be text or a function: write flow_fork_subprocess("work(1);"), with the quotes`)
	}
	child, err := c.fork(c.Arg(1), label(c.Arg(2)), func() (*lang.Task, error) { return c.Fork(code) })
	if err != nil {
		return undef, err
	}
	id := lang.Text(child.ID)
	if code.Kind() == lang.KindFunction {
		// A function has no arguments that the child must evaluate before its parent goes on.
		c.p.Subprocesses.Ready(child)
		return id, nil
	}
	v, err := c.yield(id)
	c.p.Subprocesses.RunNext(child)
	return v, err
}

// fork makes a child of the caller, and leaves it to be queued.
func (c call) fork(name lang.Value, label string, newTask func() (*lang.Task, error)) (*state.Subprocess, error) {
	id := c.optionalID("subprocess id", name)
	if c.err != nil {
		return nil, c.err
	}
	if id == "" {
		id = c.p.State.NewSubprocessID()
	} else if s := c.p.State.Find(id); s != nil && s.Alive() {
		return nil, fmt.Errorf(`the subprocess %q is still alive: join it first, choose another id, or pass "" to have one generated`, id)
	}
	task, err := newTask()
	if err != nil {
		return nil, err
	}
	child := c.p.Subprocesses.Spawn(id, c.self, task)
	child.Label = label
	c.p.Out.Record(model.Entry{Kind: model.StepFork, Subprocess: c.self.ID, Label: label, Others: []string{id}})
	return child, nil
}

// subprocesses finds those that the caller is to wait for.
func (c call) subprocesses(ids lang.Value) []*state.Subprocess {
	list := texts("subprocess id", ids, c.requiredID)
	targets := make([]*state.Subprocess, len(list))
	for i, id := range list {
		targets[i] = c.subprocess(lang.Text(id))
		if targets[i] == c.self {
			c.failf("the subprocess %q cannot wait for its own end: leave it out", id)
		}
	}
	return targets
}

func flowJoin(c call) (lang.Value, error) {
	if !c.Arg(0).Defined() {
		return undef, errors.New("give an array of subprocess ids, or call flow_join_subprocess_all()")
	}
	targets := c.subprocesses(c.Arg(0))
	if c.err != nil {
		return undef, c.err
	}
	return c.join(targets)
}

func flowJoinAll(c call) (lang.Value, error) {
	return c.join(c.p.State.Unjoined(c.self))
}

func (c call) join(targets []*state.Subprocess) (lang.Value, error) {
	if slices.ContainsFunc(targets, (*state.Subprocess).Alive) {
		return c.wait(state.Wait{Kind: model.WaitJoin, Targets: targets})
	}
	if len(targets) > 0 {
		completeJoin(c.p, c.self, targets, c.label())
	}
	return undef, nil
}

func endJoin(p *scheduler.Process, s, _ *state.Subprocess) {
	targets := s.Wait.AllTargets()
	p.Waits.End(s, "")
	completeJoin(p, s, targets, "")
	p.Subprocesses.Ready(s)
}

// completeJoin records a join. label is for one that did not have to wait, and so has no earlier entry.
func completeJoin(p *scheduler.Process, s *state.Subprocess, targets []*state.Subprocess, label string) {
	ids := make([]string, 0, len(targets))
	for _, target := range targets {
		target.Joined = true
		if !target.Forgotten {
			ids = append(ids, target.ID)
		}
	}
	p.Out.Record(model.Entry{Kind: model.StepJoin, Subprocess: s.ID, Label: label, Others: ids})
}

func flowKill(c call) (lang.Value, error) {
	target := c.subprocess(c.Arg(0))
	if c.err != nil {
		return undef, c.err
	}
	return c.kill(target)
}

func (c call) kill(target *state.Subprocess) (lang.Value, error) {
	switch {
	case target == c.self:
		c.p.Subprocesses.Kill(target, "")
		return c.Yield()
	case target.Alive():
		c.p.Subprocesses.Kill(target, c.self.ID)
	}
	return undef, nil
}

func flowGetID(c call) (lang.Value, error) { return lang.Text(c.self.ID), nil }

func flowGetIDList(c call) (lang.Value, error) {
	var ids []lang.Value
	for _, child := range c.p.State.Children(c.self) {
		if !child.Forgotten && !child.Adopted {
			ids = append(ids, lang.Text(child.ID))
		}
	}
	return lang.List(ids...), nil
}

func flowGetStatus(c call) (lang.Value, error) {
	id := c.text("subprocess id", c.Arg(0))
	if c.err != nil {
		return undef, c.err
	}
	if s := c.p.State.Find(id); s != nil {
		return lang.Text(s.StatusText()), nil
	}
	return undef, nil
}

func flowGetResult(c call) (lang.Value, error) {
	s := c.subprocess(c.Arg(0))
	if c.err != nil {
		return undef, c.err
	}
	return s.Result, nil
}

// variableKey reads the subprocess id and the name under which a value is kept. If both are wrong, it tells of both.
func variableKey(c call) (id, name string, err error) {
	var ofName reader
	id, name = c.text("subprocess id", c.Arg(0)), ofName.text("name", c.Arg(1))
	return id, name, errors.Join(c.err, ofName.err)
}

func flowSetVar(c call) (lang.Value, error) {
	id, name, err := variableKey(c)
	if err != nil {
		return undef, err
	}
	if err := c.Alloc(2*draft.RecordSize + len(id) + len(name)); err != nil {
		return undef, err
	}
	if !c.p.State.Vars.Defined() {
		c.p.State.Vars = lang.Record()
	}
	if !c.p.State.Vars.Get(id).Defined() {
		c.p.State.Vars.Set(id, lang.Record())
	}
	c.p.State.Vars.Get(id).Set(name, c.Arg(2))
	return undef, nil
}

func flowGetVar(c call) (lang.Value, error) {
	id, name, err := variableKey(c)
	return c.p.State.Vars.Get(id).Get(name), err
}

func flowCancel(c call) (lang.Value, error) {
	target := c.subprocess(c.Arg(0))
	if c.err != nil {
		return undef, c.err
	}
	var own error
	for family := []*state.Subprocess{target}; len(family) > 0; family = family[1:] {
		s := family[0]
		family = append(family, c.p.State.Children(s)...)
		if s == c.self {
			own = scheduler.TakeCancel(s)
		} else if s.Alive() {
			c.p.Subprocesses.Cancel(s, c.self.ID)
		}
	}
	return undef, own
}
