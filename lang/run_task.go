package lang

import (
	"errors"
	"fmt"
)

// taskBuiltins is SPL's task module for [Program.Run]. A host with a scheduler
// of its own hides them with its own.
func taskBuiltins() []Builtin {
	return []Builtin{
		{Usage: "task_create(name, code, ctx?)", Help: "Starts a task, whose code runs in the scope ctx if that is given.", Run: scheduled((*scheduler).create), SeesScope: true},
		{Usage: "task_pause(name?)", Help: "Puts a task, or the caller, to sleep.", Run: onThread(func(s *scheduler, c *Call, th *thread) (Value, error) {
			th.paused, th.exclusive = true, false
			if th == s.current {
				return c.Yield()
			}
			return Value{}, nil
		})},
		{Usage: "task_continue(name?)", Help: "Wakes a task.", Run: onThread(func(s *scheduler, _ *Call, th *thread) (Value, error) {
			th.paused, th.exclusive = false, false
			if th != s.current {
				s.enqueue(th)
			}
			return Value{}, nil
		})},
		{Usage: "task_system(name?)", Help: "Lets no other task run until this one sleeps.", Run: onThread(func(_ *scheduler, _ *Call, th *thread) (Value, error) {
			th.exclusive = true
			return Value{}, nil
		})},
		{Usage: "task_public(name?)", Help: "Does nothing: any task can be continued.", Run: onThread(func(*scheduler, *Call, *thread) (Value, error) { return Value{}, nil })},
		{Usage: "task_kill(name?)", Help: "Ends a task, or the caller, at once.", Run: onThread(func(s *scheduler, _ *Call, th *thread) (Value, error) {
			s.kill(th)
			return Value{}, nil
		})},
		{Usage: "task_getname()", Help: "Gives the caller's name.", Run: scheduled(func(s *scheduler, _ *Call) (Value, error) {
			if s.current.name == "" {
				return Value{}, nil
			}
			return Text(s.current.name), nil
		})},
		{Usage: "task_check(name)", Help: "Gives 1 if the task is alive.", Run: scheduled(func(s *scheduler, c *Call) (Value, error) {
			return Bool(s.named[c.Arg(0).Text()] != nil), nil
		})},
	}
}

func scheduled(f func(*scheduler, *Call) (Value, error)) Func {
	return func(c *Call) (Value, error) {
		s, ok := c.Context().Value(schedulerKey{}).(*scheduler)
		if !ok {
			return Value{}, errors.New("there are no tasks here; use it in a process, or with bose exec")
		}
		return f(s, c)
	}
}

// onThread applies f to the task that the call names, or else to the caller. A
// task that is not there may have ended, so that is no error.
func onThread(f func(*scheduler, *Call, *thread) (Value, error)) Func {
	return scheduled(func(s *scheduler, c *Call) (Value, error) {
		th := s.current
		if c.Arg(0).Defined() {
			th = s.named[c.Arg(0).Text()]
		}
		if th == nil {
			return Value{}, nil
		}
		return f(s, c, th)
	})
}

func (s *scheduler) create(c *Call) (Value, error) {
	name := c.Arg(0).Text()
	if s.named[name] != nil {
		return Value{}, fmt.Errorf("the task %.40q is still alive; choose another name", name)
	}
	task, err := c.ForkIn(c.Arg(1), c.Arg(2))
	if err != nil {
		return Value{}, err
	}
	s.add(name, task)
	return c.Arg(0), nil
}
