package engine

import (
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// SPL's task module, in which a task is a subprocess and its name is the id.
func splTaskFunctions() []flowFunction {
	return []flowFunction{
		inPlaceOf("task_create", taskCreate, forks),
		inPlaceOf("task_pause", onTask(taskPause), 0),
		inPlaceOf("task_continue", onTask(taskContinue), 0),
		inPlaceOf("task_system", onTask(taskSystem), 0),
		inPlaceOf("task_public", onTask(taskPublic), 0),
		inPlaceOf("task_kill", onTask(call.kill), 0),
		inPlaceOf("task_getname", flowGetID, 0),
		inPlaceOf("task_check", taskCheck, needsNoSubprocess),
	}
}

// inPlaceOf gives the engine's body to a function that the language describes.
func inPlaceOf(name string, run func(call) (lang.Value, error), traits trait) flowFunction {
	standard := lang.StandardLibrary().Describe(name)
	return flowFunction{standard.Usage, standard.Help, run, traits}
}

// onTask applies f to the task that the call names, or else to the caller.
func onTask(f func(call, *subprocess) (lang.Value, error)) func(call) (lang.Value, error) {
	return func(c call) (lang.Value, error) {
		if !c.Arg(0).Defined() {
			return f(c, c.self)
		}
		target, err := c.subprocess(c.Arg(0))
		if err != nil || !target.alive() {
			return undef, err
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
	c.t.enqueue(child)
	return lang.Text(child.id), nil
}

func taskPause(c call, target *subprocess) (lang.Value, error) {
	switch {
	case target == c.self && target.cancelled:
		return undef, target.takeCancel()
	case target == c.self:
		return flowSleep(c)
	case target.wait.kind != model.WaitSleep:
		// It falls asleep when it would next run.
		target.paused, target.exclusive = true, false
	}
	return undef, nil
}

func taskContinue(c call, target *subprocess) (lang.Value, error) {
	target.paused, target.exclusive = false, false
	if target.wait.kind == model.WaitSleep {
		c.wakeUp(target)
	}
	return undef, nil
}

func taskSystem(_ call, target *subprocess) (lang.Value, error) {
	target.exclusive = true
	return undef, nil
}

// taskPublic has nothing to do: any subprocess can be woken by name from outside.
func taskPublic(call, *subprocess) (lang.Value, error) { return undef, nil }

func taskCheck(c call) (lang.Value, error) {
	s := c.t.subs[c.Arg(0).Text()]
	return lang.Bool(s != nil && s.alive()), nil
}
