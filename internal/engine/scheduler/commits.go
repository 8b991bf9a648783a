package scheduler

import (
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

const (
	// After this many commits in a row, other triggers and subprocesses go first.
	fairCommits = 100
	// A commit counts against the time limit for at most this long, so that an
	// endless loop of commits times out, and an outage of the store does not.
	longestCommit = 100 * time.Millisecond
	// At most this many checkpoints share a trigger, since a failure among them moves all the rest.
	mostSharing = 100
)

// Commits lets subprocesses wait for the commit of their turn: for a checkpoint,
// or for the answer to work that only the store can do.
//
// Checkpoints that follow each other share one resume trigger. Each is still
// woken in a step of its own. When the turn ends among them, or one fails,
// those that are left get a new trigger.
type Commits struct {
	process   *Process
	triggers  *triggers
	incidents *incidents
	queue     *runQueue
	clock     *Stopwatch
	// shared is the resume whose checkpoints are being woken one by one, or nil.
	shared *model.Trigger
	// inRow counts the commits in a row that led to this step.
	inRow int
	// passed counts the checkpoints that have begun or ended since the last save.
	passed int
}

// Checkpoint makes s wait until the turn has committed.
func (c *Commits) Checkpoint(s *state.Subprocess, label string) {
	p := c.process
	w := state.Wait{Kind: model.WaitCheckpoint, ID: p.State.NewWaitID(), Label: label}
	var sharing []*state.Subprocess
	if n := len(p.Out.Queued); n > 0 {
		sharing = checkpointsOf(&p.State, &p.Out.Queued[n-1])
	}
	if len(sharing) > 0 && len(sharing) < mostSharing {
		w.Row = sharing[0].Wait.Row
	} else {
		p.Out.Queue(model.Trigger{Kind: model.KindResume, Subprocess: s.ID, Wait: w.ID})
	}
	p.Waits.Begin(s, w)
	c.passed++
}

// EndCheckpoint wakes one of the subprocesses that share tr.
func (c *Commits) EndCheckpoint(tr *model.Trigger, s *state.Subprocess) {
	if c.shared == nil {
		c.process.Waits.Accept(tr, s)
		c.shared = tr
	}
	c.process.Waits.Wake(s, By(tr, "committed"), lang.Value{})
	c.passed++
}

// checkpointsOf gives the subprocesses whose checkpoints tr ends.
func checkpointsOf(st *state.State, tr *model.Trigger) []*state.Subprocess {
	waiters := st.Waiters(tr.Wait)
	if tr.Kind != model.KindResume || len(waiters) == 0 || waiters[0].Wait.Kind != model.WaitCheckpoint {
		return nil
	}
	return waiters
}

// nextCheckpoint gives the id of the next subprocess whose checkpoint tr ends, or "".
func (c *Commits) nextCheckpoint(tr *model.Trigger) string {
	for _, s := range checkpointsOf(&c.process.State, tr) {
		if !c.incidents.frozen(s.ID) {
			return s.ID
		}
	}
	return ""
}

func (c *Commits) leaveShared() {
	if c.shared != nil {
		splitCheckpoints(&c.process.State, &c.process.Out, c.shared, "")
		c.shared = nil
	}
}

// splitCheckpoints moves the checkpoints of tr to a new trigger, all but that of the subprocess except.
func splitCheckpoints(st *state.State, out *draft.Outcome, tr *model.Trigger, except string) {
	for _, s := range checkpointsOf(st, tr) {
		if s.ID != except {
			row := st.NewWaitID()
			out.Queued = append(out.Queued, model.Trigger{Kind: model.KindResume, Subprocess: s.ID, Wait: row, Due: tr.Due})
			st.MoveWaiters(tr.Wait, row, except)
			return
		}
	}
}

// Ask ends the turn in the middle of its trigger, and gives the wait in which s is
// to await the answer. The subprocesses that could run are set aside until then.
func (c *Commits) Ask(s *state.Subprocess, ask *model.Ask) state.Wait {
	w := state.Wait{Kind: model.WaitCommit, ID: c.process.State.NewWaitID(), Subject: ask.Lock, Commits: c.inRow + 1}
	for other := c.queue.pop(); other != nil; other = c.queue.pop() {
		w.Targets = append(w.Targets, other)
	}
	s.Used += time.Since(c.clock.started)
	c.AskFor(s, &w, ask)
	return w
}

// AskFor asks the commit for the answer that ends w.
func (c *Commits) AskFor(s *state.Subprocess, w *state.Wait, ask *model.Ask) {
	p, cause := c.process, c.triggers.step.Trigger
	ask.Resume = model.Trigger{Kind: model.KindResume, Subprocess: s.ID, Wait: w.ID, Due: model.First}
	if w.Commits > fairCommits {
		ask.Resume.Due = p.Out.Now()
	}
	if slices.ContainsFunc(p.State.Grants, func(g state.Grant) bool { return g.Key == cause.Grant }) {
		ask.Resume.Lock, ask.Resume.Slots, ask.Resume.Grant = cause.Lock, cause.Slots, cause.Grant
	}
	p.Out.Ask = ask
}

// Resume goes on after tr has brought the answer. It calls wake to end the wait of
// s, and lets those that were set aside run too.
func (c *Commits) Resume(tr *model.Trigger, s *state.Subprocess, wake func()) {
	w := s.Wait
	s.Wait.Targets = nil
	s.Used += min(max(c.process.Out.Now().Sub(w.Since), 0), longestCommit)
	if retried(tr) {
		s.Used = 0
	}
	c.clock.spent, c.inRow = s.Used, w.Commits
	if w.Commits > fairCommits && !s.Exclusive {
		c.resumeAll(w.Targets)
	}
	wake()
	s.AnswerUnseen = true
	c.resumeAll(w.Targets)
}

func (c *Commits) resumeAll(setAside []*state.Subprocess) {
	for _, s := range setAside {
		if s.Runnable() {
			c.queue.add(s)
		}
	}
}

// AfterWait cleans up after a wait for an answer that was not passed to Resume.
// Each subprocess that was set aside gets a checkpoint, so that it fails alone if it fails.
func (c *Commits) AfterWait(w *state.Wait, by model.Kind) {
	if by == "" {
		c.process.Locks.freeUnseen(w)
	}
	for _, s := range w.Targets {
		if s.Runnable() && !s.Queued && s != c.queue.running {
			c.Checkpoint(s, "")
		}
	}
}
