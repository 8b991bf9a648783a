package engine

import (
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

var commitFunctions = []flowFunction{
	{"flow_checkpoint()", "Waits until the turn has committed.", flowCheckpoint, waits},
	{"flow_transaction(statements)", "Runs [sql, params...] items exactly once, in the commit of the snapshot.", flowTransaction, waits},
}

const (
	// After this many commits in a row, other triggers and subprocesses go first.
	fairCommits = 100
	// A commit counts against the time limit for at most this long, so that a
	// loop of them ends in time while an outage ends none.
	longestCommit = 100 * time.Millisecond
)

// Checkpoints that follow each other share one resume trigger. Each is still
// woken in a step of its own. When the turn ends among them, or one fails,
// those that are left get a new trigger.

func flowCheckpoint(c call) (lang.Value, error) {
	c.t.checkpoint(c.self)
	return c.Wait()
}

func (t *turn) checkpoint(s *subprocess) {
	w := wait{kind: model.WaitCheckpoint, id: t.newWaitID()}
	if n := len(t.out.Queued); n > 0 {
		last := t.out.Queued[n-1].Wait
		if sharers := t.waiters[last]; len(sharers) > 0 && sharers[0].wait.kind == model.WaitCheckpoint {
			w.row = last
		}
	}
	if w.row == 0 {
		t.queue(model.Trigger{Kind: model.KindResume, Subprocess: s.id, Wait: w.id})
	}
	t.beginWait(s, w)
}

// nextCheckpoint gives the next subprocess whose checkpoint tr ends, or nil.
func (t *turn) nextCheckpoint(tr *model.Trigger) *subprocess {
	if tr.Kind != model.KindResume {
		return nil
	}
	for _, s := range t.waiters[tr.Wait] {
		if s.wait.kind == model.WaitCheckpoint && !t.frozen(s.id) {
			return s
		}
	}
	return nil
}

func (t *turn) applyCheckpoint(tr *model.Trigger, s *subprocess) {
	if t.shared == nil {
		t.consume(tr, s)
		t.shared = tr
	}
	t.wake(s, waker{trigger: tr.Kind, text: "committed"}, undef)
}

func (t *turn) leaveSharedResume() {
	if t.shared != nil {
		t.splitCheckpoints(t.shared, "")
		t.shared = nil
	}
}

// splitCheckpoints moves the checkpoints of tr to a new trigger, all but that of except.
func (t *turn) splitCheckpoints(tr *model.Trigger, except string) {
	sharers := t.waiters[tr.Wait]
	if len(sharers) == 0 || sharers[0].wait.kind != model.WaitCheckpoint {
		return
	}
	delete(t.waiters, tr.Wait)
	var row model.WaitID
	for _, s := range sharers {
		if s.id != except {
			if row == 0 {
				row = t.newWaitID()
				t.out.Queued = append(t.out.Queued, model.Trigger{Kind: model.KindResume, Subprocess: s.id, Wait: row, Due: tr.Due})
			}
			s.wait.row = row
		}
		enlist(&t.waiters, s.wait.row, s)
	}
}

// commit ends the turn in the middle of its trigger, for work that only the
// store can do. The subprocesses that could run are set aside until the answer.
func (c call) commit(ask *model.Ask) (lang.Value, error) {
	t, s := c.t, c.self
	w := wait{kind: model.WaitCommit, id: t.newWaitID(), subject: ask.Lock, commits: t.commits + 1}
	for other := t.pop(); other != nil; other = t.pop() {
		w.targets = append(w.targets, other)
	}
	s.used += time.Since(t.started)

	t.ask(ask, s, &w)
	return c.wait(w)
}

func (t *turn) ask(ask *model.Ask, s *subprocess, w *wait) {
	ask.Resume = model.Trigger{Kind: model.KindResume, Subprocess: s.id, Wait: w.id, Due: model.First}
	if w.commits > fairCommits {
		ask.Resume.Due = t.now()
	}
	cause := t.step.trigger
	if slices.ContainsFunc(t.grants, func(g grant) bool { return g.Key == cause.Grant }) {
		ask.Resume.Lock, ask.Resume.Slots, ask.Resume.Grant = cause.Lock, cause.Slots, cause.Grant
	}
	t.out.Ask = ask
}

func (t *turn) applyCommit(tr *model.Trigger, s *subprocess) error {
	answer, err := decode[model.Answer](tr)
	if err != nil {
		return err
	}
	t.consume(tr, s)
	if tr.Mark == model.MarkRelaunch {
		t.note(s.id, "trying the transaction again")
		t.ask(&model.Ask{Statements: answer.Again}, s, &s.wait)
		return nil
	}
	w := s.wait
	s.wait.targets = nil
	s.used += min(max(t.now().Sub(w.since), 0), longestCommit)
	if retried(tr) {
		s.used = 0
	}
	t.spent, t.commits = s.used, w.commits
	if w.commits > fairCommits && !s.exclusive {
		t.resumeAll(w.targets)
	}

	switch lock := w.subject; {
	case answer.Error != "":
		t.interrupt(s, waker{trigger: tr.Kind, text: "rolled back"}, lang.Throw(sqlClass, answer.Error))
	case lock == "":
		t.wake(s, waker{trigger: tr.Kind, text: "committed"}, statementResults(answer.Results))
	case answer.Grant == 0:
		t.wake(s, waker{trigger: tr.Kind, text: "the lock is taken"}, lang.Int(0))
	default:
		t.grants = append(t.grants, grant{Grant: model.Grant{Key: answer.Grant, Lock: lock}, owner: s.id, source: byCreateLock})
		t.wake(s, waker{trigger: tr.Kind, text: "got the lock"}, lang.Int(1))
	}
	s.answered = true
	t.resumeAll(w.targets)
	return nil
}

func (t *turn) resumeAll(setAside []*subprocess) {
	for _, s := range setAside {
		if s.runnable() {
			t.enqueue(s)
		}
	}
}

// orphan gives a trigger to the subprocesses that were set aside for a commit
// whose answer will never apply. If one of them then fails, it fails alone.
func (t *turn) orphan(setAside []*subprocess) {
	for _, s := range setAside {
		if s.runnable() && !s.queued && s != t.running {
			t.checkpoint(s)
		}
	}
}

// freeUnseenLock frees the lock that a flow_create_lock took, when its caller
// will never learn so.
func (t *turn) freeUnseenLock(w *wait) {
	for _, tr := range slices.Concat(t.in.Incidents, t.in.Triggers) {
		if tr.Kind != model.KindResume || tr.Wait != w.row {
			continue
		}
		if answer, err := decode[model.Answer](&tr); err == nil && answer.Grant != 0 {
			t.free(model.Grant{Key: answer.Grant, Lock: w.subject})
		}
	}
}
