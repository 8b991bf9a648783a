package explore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/bose-workflow/bose/internal/engine/sandbox"
	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// An outcome is where a step leads: to a state, to a fault, or to neither if a call has failed uncaught.
type outcome struct {
	next  *node
	fault *fault
	trail *trail
	// others are the same step, with another result for one of the calls that it left open.
	others    []Step
	readClock bool
	// unread is why the step has failed, if it could not read a real file.
	unread *lang.Error
}

type fault struct {
	kind    Kind
	message string
	place   lang.Place
}

// take takes one of the moves of n.
func (w *world) take(ctx context.Context, n *node, step Step) (o outcome, err error) {
	next := new(*n)
	next.process.Queue, next.now, next.ask, next.knot = n.process.Queue.Clone(), n.now.Add(step.After), nil, nil
	tr := w.trigger(n, next, &step)
	w.turn = turn{from: n, next: next, step: &step}
	t, out := &w.turn, (*model.Outcome)(nil)
	// After many commits in a row, the answer to the next takes its place in the queue.
	if n.ask == nil || tr.Due.Equal(model.First) {
		out, err = next.process.Apply(w.turns, w.engine, w, []model.Trigger{tr})
	}
	if errors.Is(t.failure, errNewSecret) {
		w.makeEngine()
		return w.take(ctx, n, step)
	}
	o.others, step.Calls = t.otherSteps()
	step.passed = next.now.Sub(n.now)
	o.trail, o.readClock = &trail{n.trail, step}, t.readClock
	w.seen.date = w.seen.date || t.readClock
	if t.pauses >= mostPauses && ctx.Err() == nil {
		w.begin(ctx)
		err = errEndless
	}
	if err != nil {
		return o, err
	}
	if out != nil {
		if incident := find(out.Settled, func(s *model.Settlement) bool { return s.Fate == model.Incident }); incident != nil {
			o.fault, o.unread = w.faultOf(incident), t.unreadFile()
			return o, nil
		}
		w.commit(out)
	}
	w.tidyQueue(next)
	next.trail, next.key = o.trail, w.keys.keyOf(next, w.matters.date)
	o.next = next
	return o, nil
}

// trigger queues the trigger of a step in next, unless it is there already. It moves the clock on to a deadline.
func (w *world) trigger(n, next *node, step *Step) model.Trigger {
	queue, s := &next.process.Queue, step.waiter
	tr := model.Trigger{Data: step.Data}
	switch {
	case n.ask != nil:
		tr = sandbox.Resume(n.ask)
		tr.Data = commitAnswer(queue, n.ask, step)
		return queue.Add(tr)
	case step.Event == GoOn:
		return find(queue.Rows, isReady).Trigger
	case step.Event == Deadline, step.Event == Granted:
		row := find(queue.Rows, func(r *sandbox.Row) bool {
			return r.Wait == s.row && (r.Kind == model.KindTimer) == (step.Event == Deadline)
		})
		queue.Admit(row)
		if row.Due.After(next.now) {
			next.now = row.Due.In(next.now.Location())
		}
		return row.Trigger
	case step.Event == Start:
		tr.Kind = model.KindStart
	case step.Event == Cancel:
		tr.Kind = model.KindCancel
	case step.Event == Arrival:
		tr.Kind, tr.Name = model.KindMessage, step.Name
	case step.Event == Continue, s.kind == model.WaitCallback:
		tr.Kind, tr.Subprocess = model.KindContinue, s.id
	case step.Event == Answer:
		answer := model.TaskAnswer{Choice: step.Name, Values: json.RawMessage(cmp.Or(step.Data, "{}")), Signer: model.Signer{By: answerer(s.task)}}
		tr = model.Trigger{Kind: model.KindAnswer, Subprocess: s.id, Wait: s.row, Data: dataOf(answer)}
	case step.Event == Failure:
		tr = model.Trigger{Kind: model.KindResult, Subprocess: s.id, Wait: s.row, Data: callers()[s.kind].failure}
	default:
		tr = w.replies.resultOf(s.kind, step.Data).trigger
		tr.Subprocess, tr.Wait = s.id, s.row
	}
	tr.Due = next.now
	if tr.Kind == model.KindMessage { // only a message may be kept for later
		return queue.Add(tr)
	}
	return queue.Number(tr)
}

func commitAnswer(queue *sandbox.Queue, ask *model.Ask, step *Step) (data string) {
	switch step.Event {
	case Granted:
		return dataOf(model.Answer{Grant: queue.Take(ask.Lock, 1)})
	case LockTaken:
		return dataOf(model.Answer{})
	case Failure:
		return callers()[model.WaitCommit].failure
	}
	data, _ = statementsResult(step.Data, len(ask.Statements))
	return data
}

// otherSteps gives the results that the turn's calls had, and the steps that differ from it in a later call than its own step named.
func (t *turn) otherSteps() (others []Step, taken []Result) {
	named := 0
	if len(t.step.Calls) > 0 {
		named = t.step.Calls[len(t.step.Calls)-1].Number
	}
	for i, f := range t.forks {
		if i >= named {
			for _, result := range f.results[1:] {
				other := *t.step
				other.Calls = append(slices.Clip(taken), result)
				others = append(others, other)
			}
		}
		if f.taken.Fails || f.taken.Reply != "" {
			taken = append(taken, f.taken)
		}
	}
	return others, taken
}

// afterTurn reads what the next moves depend on, while the process is still in memory.
func (w *world) afterTurn(p *scheduler.Process, failure error) {
	next := w.turn.next
	w.turn.failure = failure
	next.waiters, next.byRow, next.essence = nil, nil, nil
	if failure != nil || p.Machine == nil || p.Out.Status != model.Sleeping {
		return
	}
	next.waiters = make([]waiter, 0, p.State.Live())
	tasks := make([]*lang.Task, 0, p.State.Live())
	for _, s := range p.State.All() {
		if !s.Alive() || s.Runnable() {
			continue
		}
		wait := &s.Wait
		tasks = append(tasks, s.Task)
		next.waiters = append(next.waiters, waiter{
			id: s.ID, kind: wait.Kind, row: wait.Row, label: wait.Label, subject: wait.Subject, names: wait.Names,
			targets: p.State.Awaited(s), place: s.Task.Place(), timed: wait.Timed(), cancelled: s.CancelPending, standIn: s.StandIn,
		})
		if p.Out.Ask == nil || !p.Out.Ask.Resume.Due.Equal(model.First) {
			wait.Commits = 0 // it has lost its precedence, so a higher count changes nothing
		}
	}
	next.byRow = make([]*waiter, len(next.waiters))
	for i := range next.waiters {
		next.byRow[i] = &next.waiters[i]
	}
	slices.SortStableFunc(next.byRow, func(a, b *waiter) int { return cmp.Compare(a.row, b.row) })
	next.grants, next.cancelling = slices.Clone(p.State.Grants), p.State.Cancelling
	state.KeepEssence(&p.State, w.matters.orderOfEnds)
	essence, err := p.Machine.Snapshot(p.State.Snapshot().Write)
	if err != nil { // it was just within the limit; the snapshot itself merges fewer states, and no wrong ones
		essence = p.Out.Snapshot
	}
	next.essence = essence
	for i, task := range tasks { // last, since it makes the classes that it compares
		class := failureClasses[callers()[next.waiters[i].kind].function]
		next.waiters[i].catches = class != "" && task.Catches(class)
	}
}

// commit adds to the next state what the store would keep of an outcome, beside the process and its queue.
func (w *world) commit(out *model.Outcome) {
	t := &w.turn
	next := t.next
	next.ask, next.result = out.Ask, out.Result
	for i := range next.waiters {
		s := &next.waiters[i]
		if old := t.from.waiterFor(s.row); old != nil {
			s.call, s.task, s.named = old.call, old.task, old.named
			continue
		}
		s.task = find(out.Tasks, func(task *model.Task) bool { return task.Wait == s.row })
		s.named = s.task != nil && slices.Contains(t.namedIDs, s.task.ID)
		switch command := find(out.Commands, func(c *model.Command) bool { return c.Wait == s.row }); {
		case command != nil:
			s.call, _ = sandbox.DescribeCommand(command.Spec)
		case s.kind == model.WaitCommit && out.Ask != nil:
			s.call = sandbox.DescribeStatements(out.Ask.Statements)
		case s.kind == model.WaitProcess:
			s.call = "the process " + s.subject
		case s.standIn:
			s.call = s.subject
		}
	}
	for _, s := range out.Submitted {
		if s.Kind == model.KindStart && slices.Contains(t.namedIDs, s.Process) {
			next.started = append(slices.Clip(next.started), s.Process)
			slices.Sort(next.started)
		}
	}
	if w.plan.Invariant != nil {
		next.calls = slices.Concat(next.calls, t.calls)
		if t.step.Event == Failure {
			markFailed(next.calls[:len(t.from.calls)], t.step.Subprocess)
		}
	}
}

// tidyQueue drops the rows that nobody waits for, and notes what the others say.
func (w *world) tidyQueue(n *node) {
	queue, deadlines := &n.process.Queue, 0
	queue.Rows = slices.DeleteFunc(queue.Rows, func(r sandbox.Row) bool {
		// A stand-in's row would be an incident. Its retry is a call like any other.
		s := n.waiterFor(r.Wait)
		return r.Kind.Own() && (s == nil || s.standIn)
	})
	queue.Sort()
	for i := range queue.Rows {
		switch r := &queue.Rows[i]; r.Kind {
		case model.KindTimer:
			deadlines++
		case model.KindLock:
			n.waiterFor(r.Wait).slots = r.Slots
		}
	}
	w.seen.date = w.seen.date || deadlines > 1
}

// unreadFile gives the turn's failure if that is of a file which could not be read. Only such a FileEx is not made up.
func (t *turn) unreadFile() *lang.Error {
	e, inScript := errors.AsType[*lang.Error](t.failure)
	if inScript && e.Class == failureClasses["file_write"] && e.Exception.Get("type").Text() == "read" {
		return e
	}
	return nil
}

// faultOf gives what is wrong with a step that became an incident. It gives nil if a call failed, which a retry repairs.
func (w *world) faultOf(incident *model.Settlement) *fault {
	t := &w.turn
	if t.step.Event == Failure {
		t.failed = append(t.failed, failureClasses[callers()[t.step.waiter.kind].function])
	}
	f := &fault{kind: RuntimeError, message: incident.Cause, place: lang.Place{File: w.script, Line: 1}}
	if t.step.waiter != nil {
		f.place = t.step.waiter.place
	}
	e, inScript := errors.AsType[*lang.Error](t.failure)
	_, asserted := errors.AsType[lang.AssertionError](t.failure)
	switch {
	case asserted:
		f.kind = Assertion
	case incident.Mark == model.MarkRelaunch, inScript && e.Class != "" && slices.Contains(t.failed, e.Class):
		return nil
	case inScript && e.Exception.Defined():
		f.kind = Exception
	}
	if inScript {
		f.message, f.place = firstLine(e.Message), cmp.Or(e.Place, f.place)
	}
	return f
}
