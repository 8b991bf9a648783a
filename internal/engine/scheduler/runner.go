package scheduler

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

const (
	// timeSlice is the instructions that a subprocess runs before the others get their turn.
	timeSlice = 1_000_000
	// switchesPerPause stands for a time slice among subprocesses that keep waking each other.
	switchesPerPause = 10_000
)

// runQueue holds the subprocesses that can run in this step.
type runQueue struct {
	urgent  []*state.Subprocess // a stack, which goes before the rest
	ready   []*state.Subprocess
	running *state.Subprocess
	// yielded is the result of the built-in in which running has just yielded.
	yielded lang.Value
}

// add lets s run after those that can already.
func (q *runQueue) add(s *state.Subprocess) {
	if !s.Queued {
		s.Queued = true
		q.ready = append(q.ready, s)
	}
}

// addFirst lets s, which is not in the queue, run before all others.
func (q *runQueue) addFirst(s *state.Subprocess) {
	s.Queued = true
	q.urgent = append(q.urgent, s)
}

func (q *runQueue) pop() *state.Subprocess {
	for {
		var s *state.Subprocess
		switch last := len(q.urgent) - 1; {
		case last >= 0:
			s, q.urgent = q.urgent[last], q.urgent[:last]
		case len(q.ready) > 0:
			s, q.ready = q.ready[0], q.ready[1:]
		default:
			return nil
		}
		if s.Alive() {
			s.Queued = false
			return s
		}
	}
}

// Run gives the subprocesses in the queue their time slices, until each waits or has ended, or one needs a commit.
func (sc *Scheduler) Run() error {
	for switches := 1; sc.Process.Out.Ask == nil; switches++ {
		s := sc.queue.pop()
		if s == nil {
			break
		}
		if err := sc.runSlice(s); err != nil {
			return err
		}
		if switches%switchesPerPause == 0 {
			sc.turn.Pause()
		}
	}
	return nil
}

// runSlice gives s one time slice. After an error, s is still the running one.
func (sc *Scheduler) runSlice(s *state.Subprocess) error {
	p, q := &sc.Process, &sc.queue
	if s.Paused {
		s.Paused = false
		p.Waits.Begin(s, state.Wait{Kind: model.WaitSleep})
		return nil
	}
	if err := sc.turn.CheckMemory(); err != nil {
		return err
	}
	task, limit := s.Task, sc.Clock.current()
	if limit.Err() != nil {
		task.Throw(limit.cause())
	}
	q.running, s.AnswerUnseen, s.Ran = s, false, true
	p.Subprocesses.takeBack(s)
	stop, err := task.Run(limit, timeSlice)
	p.Out.FlushOutput()
	how := killedBy(s, err)
	if err != nil && how == "" {
		return err
	}
	if stop == lang.Done && s.Alive() && s.IsMain() {
		// A process must not end without the result that it gave.
		result, err := task.Result().JSONText(p.Limits.OneValue())
		if err != nil {
			return fmt.Errorf("the result of main cannot be stored: %w; return plain data within [limits] snapshot, or nothing", err)
		}
		if result.IsSecret() {
			return draft.SecretError("result of main", result)
		}
	}
	q.running = nil
	switch {
	case !s.Alive():
		task.Kill()
	case stop == lang.Failed:
		p.Subprocesses.end(s, state.Killed, "", how)
	case stop == lang.Done:
		s.Result = task.Result()
		p.Subprocesses.end(s, state.Exited, "", "")
	case stop == lang.Waiting && q.yielded.Defined():
		task.Resume(q.yielded)
		q.yielded = lang.Value{}
	case stop == lang.Entered:
		q.add(s)
	case stop == lang.Preempted:
		sc.preempt(s)
	}
	return nil
}

// killedBy says in a word how an uncaught exception has killed s, or gives "" if it is a failure. An item
// of a flow_map cannot catch a discard before its first statement, and an operator must be able to skip it.
func killedBy(s *state.Subprocess, err error) string {
	switch e, inScript := errors.AsType[*lang.Error](err); {
	case inScript && e.Class == CancelEx:
		return "cancelled"
	case inScript && e.Class == DiscardEx && s.Alive() && s.Item != nil:
		return "discarded"
	}
	return ""
}

func (sc *Scheduler) preempt(s *state.Subprocess) {
	if s.CancelPending {
		s.Task.Throw(TakeCancel(s))
	}
	if s.Exclusive {
		sc.queue.addFirst(s)
	} else {
		sc.queue.add(s)
	}
	sc.turn.Pause()
}
