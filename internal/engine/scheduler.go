package engine

import (
	"errors"
	"fmt"
	"time"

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
	urgent  []*subprocess // a stack, which goes before the rest
	ready   []*subprocess
	running *subprocess
	// yielded is the result of the built-in in which running has just yielded.
	yielded lang.Value

	// started is when the step began, and spent the time that it inherited.
	started  time.Time
	spent    time.Duration
	deadline *deadline
	// commits counts those in a row that led to this step.
	commits int
}

// enqueue lets s run after those that can already.
func (q *runQueue) enqueue(s *subprocess) {
	if !s.queued {
		s.queued = true
		q.ready = append(q.ready, s)
	}
}

// runNext lets s, which is not in the queue, run before all others.
func (q *runQueue) runNext(s *subprocess) {
	s.queued = true
	q.urgent = append(q.urgent, s)
}

func (q *runQueue) pop() *subprocess {
	for {
		var s *subprocess
		switch last := len(q.urgent) - 1; {
		case last >= 0:
			s, q.urgent = q.urgent[last], q.urgent[:last]
		case len(q.ready) > 0:
			s, q.ready = q.ready[0], q.ready[1:]
		default:
			return nil
		}
		if s.alive() {
			s.queued = false
			return s
		}
	}
}

// runAll runs subprocesses until each waits or has ended, or one needs a commit.
func (t *turn) runAll() error {
	for switches := 1; t.out.Ask == nil; switches++ {
		s := t.pop()
		if s == nil {
			break
		}
		if err := t.run(s); err != nil {
			return t.blameRefusal(err)
		}
		if switches%switchesPerPause == 0 {
			t.host.Pause()
		}
	}
	return t.reviewRefusals()
}

// run gives s one time slice. After an error, s is still the running one.
func (t *turn) run(s *subprocess) error {
	if s.paused {
		s.paused = false
		t.beginWait(s, wait{kind: model.WaitSleep})
		return nil
	}
	if err := t.checkMemory(); err != nil {
		return err
	}
	task, limit := s.task, t.currentDeadline()
	if limit.Err() != nil {
		task.Throw(limit.cause())
	}
	t.running, s.answered = s, false
	stop, err := task.Run(limit, timeSlice)
	t.flushOutput()
	if err != nil {
		if e, ok := errors.AsType[*lang.Error](err); !ok || e.Class != cancelClass {
			return err
		}
	}
	if stop == lang.Done && s.alive() {
		if err := t.checkResult(s); err != nil {
			return err
		}
	}
	t.running = nil
	switch {
	case !s.alive():
		task.Kill()
	case stop == lang.Failed:
		t.end(s, killed, "", "cancelled")
	case stop == lang.Done:
		s.result = task.Result()
		t.end(s, exited, "", "")
	case stop == lang.Waiting && t.yielded.Defined():
		task.Resume(t.yielded)
		t.yielded = undef
	case stop == lang.Entered:
		t.enqueue(s)
	case stop == lang.Preempted:
		t.preempt(s)
	}
	return nil
}

func (t *turn) preempt(s *subprocess) {
	if s.cancelled {
		s.task.Throw(s.takeCancel())
	}
	if s.exclusive {
		t.runNext(s)
	} else {
		t.enqueue(s)
	}
	t.host.Pause()
}

// spawn makes a subprocess, and leaves it to the caller to queue it.
func (t *turn) spawn(id string, parent *subprocess, task *lang.Task) *subprocess {
	s := &subprocess{id: id, parent: parent, life: &life{task: task}}
	if parent != nil {
		s.inRequest, s.requestLock, s.requestDelay = parent.inRequest, parent.requestLock, parent.requestDelay
		// It would have been cancelled with its parent, had that not been put off.
		s.cancelled = parent.cancelled
	}
	t.add(s)
	return s
}

// end ends s. by is the other subprocess that killed it, if one did, and how
// says in a word what happened to one that was killed.
func (t *turn) end(s *subprocess, as status, by, how string) {
	t.endWait(s, "")
	for _, k := range s.kept {
		if k.event == 0 {
			t.out.Unused = append(t.out.Unused, s.id)
		} else {
			t.reject(k.event, "the subprocess %q ended before it slept again", s.id)
		}
	}
	s.kept = nil
	if as == killed {
		t.record(model.Entry{Kind: model.StepKill, Subprocess: s.id, Text: how, Others: others(by)})
		t.closeIncidents(s.id, "its subprocess was "+how)
	} else {
		t.record(model.Entry{Kind: model.StepEnd, Subprocess: s.id})
	}
	t.freeLocksOf(s)
	t.deliverResult(s, as, how)
	if s != t.running {
		s.task.Kill()
	}

	joiners, wasRequest := s.joiners, s.request != 0
	t.clock++
	s.status, s.ended, s.life = as, t.clock, nil
	t.live--
	for _, joiner := range joiners {
		joiner.wait.pending--
	}
	for _, joiner := range joiners {
		t.review(joiner)
	}
	if wasRequest {
		s.forgotten = true
		delete(t.subs, s.id)
	}
}

func (s *subprocess) isMain() bool {
	return s.id == model.MainSubprocess && s.parent == nil && !s.adopted
}

// deliverResult hands what main or a request returned to whoever waits outside.
func (t *turn) deliverResult(s *subprocess, as status, how string) {
	isMain := s.isMain()
	if !isMain && s.request == 0 {
		return
	}
	result, err := "null", error(nil)
	if as == killed {
		err = errors.New("the request was " + how)
	} else if s.result.Defined() {
		if result, err = s.result.JSON(t.engine.config.Limits.Snapshot); err != nil {
			err = fmt.Errorf("the result cannot be written as JSON: %w", err)
			t.note(s.id, err.Error())
		}
	}
	switch {
	case isMain && err == nil:
		t.result = result
	case isMain:
	case err != nil:
		t.replyError(s.request, err.Error())
	default:
		t.size += len(result)
		t.out.Replies = append(t.out.Replies, model.Reply{Event: s.request, Result: result})
	}
}
