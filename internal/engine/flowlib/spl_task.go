package flowlib

import (
	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// splTaskFamily is SPL's task module, in which a task is a subprocess and its name is the id.
func splTaskFamily() family {
	return family{functions: []function{
		inPlaceOf("task_create", taskCreate, forks),
		inPlaceOf("task_pause", onTask(taskPause), 0),
		inPlaceOf("task_continue", onTask(taskContinue), 0),
		inPlaceOf("task_system", onTask(taskSystem), 0),
		inPlaceOf("task_public", onTask(taskPublic), 0),
		inPlaceOf("task_kill", onTask(call.kill), 0),
		inPlaceOf("task_getname", flowGetID, 0),
		inPlaceOf("task_check", taskCheck, needsNoSubprocess),
	}}
}

// inPlaceOf gives the engine's body to a function that the language describes.
func inPlaceOf(name string, run func(call) (lang.Value, error), traits trait) function {
	standard := lang.StandardLibrary().Describe(name)
	return function{standard.Usage, standard.Help, run, traits}
}

// onTask applies f to the task that the call names, or else to the caller.
func onTask(f func(call, *state.Subprocess) (lang.Value, error)) func(call) (lang.Value, error) {
	return func(c call) (lang.Value, error) {
		if !c.Arg(0).Defined() {
			return f(c, c.self)
		}
		target := c.subprocess(c.Arg(0))
		if c.err != nil || !target.Alive() {
			return undef, c.err
		}
		return f(c, target)
	}
}

func taskCreate(c call) (lang.Value, error) {
	child, err := c.fork(c.Arg(0), "", func() (*lang.Task, error) {
		if scope := c.Arg(2); scope.Defined() {
			return c.ForkIn(c.Arg(1), scope)
		}
		return c.Fork(c.Arg(1))
	})
	if err != nil {
		return undef, err
	}
	c.p.Subprocesses.Ready(child)
	return lang.Text(child.ID), nil
}

func taskPause(c call, target *state.Subprocess) (lang.Value, error) {
	switch {
	case target == c.self && target.CancelPending:
		return undef, scheduler.TakeCancel(target)
	case target == c.self:
		return flowSleep(c)
	case target.Wait.Kind != model.WaitSleep:
		// It falls asleep when it would next run.
		target.Paused, target.Exclusive = true, false
	}
	return undef, nil
}

func taskContinue(c call, target *state.Subprocess) (lang.Value, error) {
	target.Paused, target.Exclusive = false, false
	if target.Wait.Kind == model.WaitSleep {
		c.p.Waits.WakeUp(target, c.self)
	}
	return undef, nil
}

func taskSystem(_ call, target *state.Subprocess) (lang.Value, error) {
	target.Exclusive = true
	return undef, nil
}

// taskPublic has nothing to do: any subprocess can be woken by name from outside.
func taskPublic(call, *state.Subprocess) (lang.Value, error) { return undef, nil }

func taskCheck(c call) (lang.Value, error) {
	s := c.p.State.Find(c.Arg(0).Text())
	return lang.Bool(s != nil && s.Alive()), nil
}
