package engine

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

var subprocessFunctions = []flowFunction{
	{"flow_fork_subprocess(code, id?, label?)", "Starts a subprocess, and gives its id.", flowFork, forks},
	{"flow_join_subprocess(ids)", "Waits until all these subprocesses have ended.", flowJoin, waits},
	{"flow_join_subprocess_all()", "Waits until the caller's children have ended.", flowJoinAll, waits},
	{"flow_kill_subprocess(id)", "Ends a subprocess at once.", flowKill, 0},
	{"flow_get_subprocess_id()", "Gives the caller's id.", flowGetID, 0},
	{"flow_get_subprocess_id_list()", "Gives the ids of the caller's children.", flowGetIDList, 0},
	{"flow_get_subprocess_status(id)", "Gives start, exit, joined or killed.", flowGetStatus, needsNoSubprocess},
	{"flow_get_subprocess_result(id)", "Gives what a subprocess returned.", flowGetResult, needsNoSubprocess},
	{"flow_set_subprocess_var(id, name, value?)", "Keeps a value under a subprocess id and a name.", flowSetVar, needsNoSubprocess},
	{"flow_get_subprocess_var(id, name)", "Gives what flow_set_subprocess_var kept.", flowGetVar, needsNoSubprocess},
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
	id := lang.Text(child.id)
	if code.Kind() == lang.KindFunction {
		// It has no arguments to evaluate.
		c.t.enqueue(child)
		return id, nil
	}
	v, err := c.yield(id)
	c.t.runNext(child)
	return v, err
}

// fork makes a child of the caller, and leaves it to be queued.
func (c call) fork(name lang.Value, label string, newTask func() (*lang.Task, error)) (*subprocess, error) {
	t := c.t
	id, err := optionalID("subprocess id", name)
	if err != nil {
		return nil, err
	}
	if id == "" {
		id = t.newSubprocessID()
	} else if s := t.subs[id]; s != nil && s.alive() {
		return nil, fmt.Errorf(`the subprocess %q is still alive: join it first, choose another id, or pass "" to have one generated`, id)
	}
	task, err := newTask()
	if err != nil {
		return nil, err
	}
	child := t.spawn(id, c.self, task)
	child.label = label
	t.record(model.Entry{Kind: model.StepFork, Subprocess: c.self.id, Label: label, Others: others(id)})
	return child, nil
}

func (t *turn) newSubprocessID() string {
	for {
		t.lastID++
		if id := "sub-" + strconv.FormatInt(t.lastID, 10); t.subs[id] == nil {
			return id
		}
	}
}

// subprocesses finds those that the caller is to wait for.
func (c call) subprocesses(ids lang.Value) ([]*subprocess, error) {
	list, err := texts("subprocess id", ids, requiredID)
	if err != nil {
		return nil, err
	}
	targets := make([]*subprocess, len(list))
	for i, id := range list {
		switch targets[i] = c.t.subs[id]; targets[i] {
		case nil:
			return nil, c.t.unknownSubprocess(id)
		case c.self:
			return nil, fmt.Errorf("the subprocess %q cannot wait for its own end: leave it out", id)
		}
	}
	return targets, nil
}

func flowJoin(c call) (lang.Value, error) {
	if !c.Arg(0).Defined() {
		return undef, errors.New("give an array of subprocess ids, or call flow_join_subprocess_all()")
	}
	targets, err := c.subprocesses(c.Arg(0))
	if err != nil {
		return undef, err
	}
	return c.join(targets)
}

func flowJoinAll(c call) (lang.Value, error) {
	// The list stays until the join is over, since a cancel may cut that short.
	c.self.unjoined = slices.DeleteFunc(c.self.unjoined, func(s *subprocess) bool { return s.joined || s.forgotten })
	return c.join(slices.Clone(c.self.unjoined))
}

func (c call) join(targets []*subprocess) (lang.Value, error) {
	if slices.ContainsFunc(targets, (*subprocess).alive) {
		return c.wait(wait{kind: model.WaitJoin, targets: targets})
	}
	if len(targets) > 0 {
		c.t.completeJoin(c.self, targets)
	}
	return undef, nil
}

func (t *turn) completeJoin(s *subprocess, targets []*subprocess) {
	ids := make([]string, 0, len(targets))
	for _, target := range targets {
		target.joined = true
		if !target.forgotten {
			ids = append(ids, target.id)
		}
	}
	t.record(model.Entry{Kind: model.StepJoin, Subprocess: s.id, Others: ids})
}

func flowKill(c call) (lang.Value, error) {
	target, err := c.subprocess(c.Arg(0))
	if err != nil {
		return undef, err
	}
	return c.kill(target)
}

func (c call) kill(target *subprocess) (lang.Value, error) {
	switch {
	case target == c.self:
		c.t.end(target, killed, "", "killed")
		return c.Yield()
	case target.alive():
		c.t.end(target, killed, c.self.id, "killed")
	}
	return undef, nil
}

func flowGetID(c call) (lang.Value, error) { return lang.Text(c.self.id), nil }

func flowGetIDList(c call) (lang.Value, error) {
	// A forgotten child stays only as the way to its descendants.
	c.self.children = slices.DeleteFunc(c.self.children, func(s *subprocess) bool { return s.forgotten && len(s.children) == 0 })
	var ids []lang.Value
	for _, child := range c.self.children {
		if !child.forgotten && !child.adopted {
			ids = append(ids, lang.Text(child.id))
		}
	}
	return lang.List(ids...), nil
}

func flowGetStatus(c call) (lang.Value, error) {
	id, err := text("subprocess id", c.Arg(0))
	if err != nil {
		return undef, err
	}
	if s := c.t.subs[id]; s != nil {
		return lang.Text(s.statusText()), nil
	}
	return undef, nil
}

func flowGetResult(c call) (lang.Value, error) {
	s, err := c.subprocess(c.Arg(0))
	if err != nil {
		return undef, err
	}
	return s.result, nil
}

// variableKey reads the subprocess id and the name under which a value is kept.
func variableKey(c call) (id, name string, err error) {
	id, idErr := text("subprocess id", c.Arg(0))
	name, nameErr := text("name", c.Arg(1))
	return id, name, errors.Join(idErr, nameErr)
}

func flowSetVar(c call) (lang.Value, error) {
	id, name, err := variableKey(c)
	if err != nil {
		return undef, err
	}
	if err := c.Alloc(2*recordSize + len(id) + len(name)); err != nil {
		return undef, err
	}
	t := c.t
	if !t.vars.Defined() {
		t.vars = lang.Record()
	}
	if !t.vars.Get(id).Defined() {
		t.vars.Set(id, lang.Record())
	}
	t.vars.Get(id).Set(name, c.Arg(2))
	return undef, nil
}

func flowGetVar(c call) (lang.Value, error) {
	id, name, err := variableKey(c)
	return c.t.vars.Get(id).Get(name), err
}
