package scheduler

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// Subprocesses makes, orders, cancels and ends the subprocesses of a process.
type Subprocesses struct {
	process   *Process
	triggers  *triggers
	incidents *incidents
	queue     *runQueue
}

// Running gives the subprocess whose code is running, or nil.
func (ss *Subprocesses) Running() *state.Subprocess { return ss.queue.running }

// RunningID gives the id of that subprocess, or "".
func (ss *Subprocesses) RunningID() string {
	if ss.queue.running == nil {
		return ""
	}
	return ss.queue.running.ID
}

// Spawn makes a subprocess. It runs once it is passed to Ready or RunNext.
func (ss *Subprocesses) Spawn(id string, parent *state.Subprocess, task *lang.Task) *state.Subprocess {
	s := &state.Subprocess{ID: id, Parent: parent, Life: &state.Life{Task: task}}
	if parent != nil {
		s.InRequest, s.RequestLock, s.RequestDelay = parent.InRequest, parent.RequestLock, parent.RequestDelay
		// The child would have been cancelled with its parent, if that cancel had not been put off.
		s.CancelPending = parent.CancelPending
	}
	ss.process.State.Add(s)
	return s
}

// Ready lets s run after those that can already.
func (ss *Subprocesses) Ready(s *state.Subprocess) { ss.queue.add(s) }

// RunNext lets a new subprocess run before all others.
func (ss *Subprocesses) RunNext(s *state.Subprocess) { ss.queue.addFirst(s) }

// Yield prepares for the running subprocess to yield, and then to go on first with result.
func (ss *Subprocesses) Yield(result lang.Value) {
	ss.queue.addFirst(ss.queue.running)
	ss.queue.yielded = result
}

// TakeCancel gives the exception that a cancel throws in s, which is then no longer pending.
func TakeCancel(s *state.Subprocess) error {
	s.CancelPending = false
	return lang.Throw(CancelEx, "cancelled")
}

// Cancel throws CancelEx in s, which is not running. by is the subprocess that
// asks for it, if one does.
func (ss *Subprocesses) Cancel(s *state.Subprocess, by string) {
	p, kind, frozen := ss.process, s.Wait.Kind, ss.incidents.frozen(s.ID)
	s.Paused = false
	switch {
	case !frozen && p.Waits.rules[kind].FinishesTry:
		if !s.CancelPending {
			p.Out.Stopped = append(p.Out.Stopped, s.Wait.ID)
		}
		s.CancelPending = true
	case !frozen && kind == model.WaitCommit, s.AnswerUnseen:
		// The commit has happened, and the script has to learn so first.
		s.CancelPending = true
	case kind == 0:
		s.Task.Throw(TakeCancel(s))
		ss.queue.add(s)
	default:
		p.Waits.Throw(s, Waker{Text: "cancelled", Subprocess: by}, TakeCancel(s))
	}
	ss.incidents.close(s.ID, "its subprocess was cancelled")
}

// Kill ends s at once. by is the other subprocess that asks for it, if one does.
func (ss *Subprocesses) Kill(s *state.Subprocess, by string) { ss.end(s, state.Killed, by, "killed") }

// end ends s. how says in a word what happened to one that was killed.
func (ss *Subprocesses) end(s *state.Subprocess, as state.Status, by, how string) {
	p := ss.process
	p.Waits.End(s, "")
	for _, k := range s.Kept {
		if k.Trigger == 0 {
			p.Out.Unused = append(p.Out.Unused, s.ID)
		} else {
			ss.triggers.reject(k.Trigger, "the subprocess %q ended before it slept again", s.ID)
		}
	}
	s.Kept = nil
	if as == state.Killed {
		p.Out.Record(model.Entry{Kind: model.StepKill, Subprocess: s.ID, Text: how, Others: others(by)})
		ss.incidents.close(s.ID, "its subprocess was "+how)
	} else {
		p.Out.Record(model.Entry{Kind: model.StepEnd, Subprocess: s.ID})
	}
	p.Locks.freeAllOf(s)
	ss.deliverResult(s, as, how)
	if s != ss.queue.running {
		s.Task.Kill()
	}
	item := s.Item
	for _, joiner := range p.State.End(s, as) {
		p.Waits.Review(joiner)
	}
	ss.endItem(item, s.Result)
}

// deliverResult hands what main or a request returned to whoever waits outside.
func (ss *Subprocesses) deliverResult(s *state.Subprocess, as state.Status, how string) {
	p, isMain := ss.process, s.IsMain()
	if !isMain && s.Request == 0 {
		return
	}
	result, err := "null", error(nil)
	if as == state.Killed {
		err = errors.New("the request was " + how)
	} else if s.Result.Defined() {
		result, err = s.Result.JSON(p.Limits.OneValue())
		if err != nil {
			err = fmt.Errorf("the result cannot be written as JSON: %w", err)
			p.Out.Note(s.ID, err.Error())
		}
	}
	switch {
	case isMain && err == nil:
		p.State.Result = lang.Text(result)
	case isMain:
	case err != nil:
		p.Out.ReplyError(s.Request, err.Error())
	default:
		p.Out.Reply(s.Request, result)
	}
}
