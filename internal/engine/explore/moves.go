package explore

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/engine/sandbox"
	"github.com/bose-workflow/bose/internal/model"
)

// moves lists all that can happen next. Of two paths of one length, the search
// reports that with the earlier moves, so the everyday ones come first.
func (w *world) moves(n *node) (steps []Step) {
	switch {
	case n.process.Status == model.Pending:
		for _, data := range w.plan.Data {
			steps = append(steps, Step{Event: Start, Data: data})
		}
		return steps
	case n.ask != nil: // a commit's answer goes before all else
		return w.commitMoves(n)
	}
	steps = queueMoves(n)
	for _, m := range w.plan.Messages {
		awaited := find(n.waiters, func(s *waiter) bool { return slices.Contains(s.names, m.Name) }) != nil
		unread := find(n.process.Queue.Rows, func(r *sandbox.Row) bool { return r.Name == m.Name }) != nil
		// Otherwise a message that comes early does the same as one that comes just as its wait begins.
		if !unread && (awaited || w.matters.earlyMail) {
			steps = append(steps, Step{Event: Arrival, Name: m.Name, Data: m.Data})
		}
	}
	for i := range n.waiters {
		steps = w.waitMoves(steps, &n.waiters[i])
	}
	if w.plan.Cancel && !n.cancelling {
		steps = append(steps, Step{Event: Cancel})
	}
	return steps
}

func stepFor(event Event, s *waiter) Step { return Step{Event: event, Subprocess: s.id, waiter: s} }

// queueMoves lists the rows that can be applied. Deadlines come in their order. Another
// process may hold a lock for any time, so a row that needs one can be overtaken by all.
func queueMoves(n *node) (steps []Step) {
	queue, latest := &n.process.Queue, time.Time{}
	if first := n.firstDeadline(); first != nil {
		latest = first.Due
	}
	if ready := find(queue.Rows, isReady); ready != nil {
		steps = append(steps, Step{Event: GoOn, Name: ready.Name, waiter: n.waiterFor(ready.Wait)})
		if latest.IsZero() || latest.After(n.now) {
			latest = n.now
		}
	}
	var locks []string // those that have a first in line
	for i := range queue.Rows {
		r := &queue.Rows[i]
		if r.Kind != model.KindTimer && r.Kind != model.KindLock || slices.Contains(locks, r.Lock) {
			continue
		}
		if r.Lock != "" {
			locks = append(locks, r.Lock)
		}
		switch {
		case r.Lock != "" && !queue.HasSlot(r.Lock, r.Slots):
		case r.Kind == model.KindLock:
			steps = append(steps, stepFor(Granted, n.waiterFor(r.Wait)))
		case latest.IsZero() || !r.Due.After(latest):
			steps = append(steps, stepFor(Deadline, n.waiterFor(r.Wait)))
		}
	}
	return steps
}

func (w *world) commitMoves(n *node) []Step {
	s := n.waiterOf(n.ask.Resume.Subprocess)
	switch {
	case n.ask.Lock == "":
		fits := func(reply string) bool {
			_, ok := statementsResult(reply, len(n.ask.Statements))
			return ok
		}
		return withFailure(w.replyMoves(nil, Success, s, fits), s)
	case n.process.Queue.HasSlot(n.ask.Lock, 1):
		return []Step{stepFor(Granted, s), stepFor(LockTaken, s)}
	}
	return []Step{stepFor(LockTaken, s)}
}

// waitMoves adds what the outside world can do for one subprocess.
func (w *world) waitMoves(steps []Step, s *waiter) []Step {
	anything := func(string) bool { return true }
	switch {
	case s.kind == model.WaitSleep, s.kind == model.WaitTimer && s.subject == "" && !w.plan.FullSleeps:
		return w.replyMoves(steps, Continue, s, anything)
	case s.kind == model.WaitTask:
		return w.answerMoves(steps, s)
	case !sandbox.AwaitsReply(s.kind):
		return steps
	case s.cancelled:
		return append(steps, stepFor(Success, s))
	}
	steps = w.replyMoves(steps, Success, s, func(reply string) bool { return w.replies.resultOf(s.kind, reply).fits })
	return withFailure(steps, s)
}

func withFailure(steps []Step, s *waiter) []Step {
	if s.catches {
		return append(steps, stepFor(Failure, s))
	}
	return steps
}

func (w *world) replyMoves(steps []Step, event Event, s *waiter, fits func(reply string) bool) []Step {
	step := stepFor(event, s)
	step.Name = callers()[s.kind].function
	for _, step.Data = range w.replies.choose(step.Name, s.label, s.call, fits) {
		steps = append(steps, step)
	}
	return steps
}

func (w *world) answerMoves(steps []Step, s *waiter) []Step {
	step, choices := stepFor(Answer, s), s.task.Form.Choices
	if len(choices) == 0 { // such a task takes any word
		for _, answer := range w.plan.Answers {
			choices = addOnce(choices, answer.Choice)
		}
	}
	if len(choices) == 0 {
		choices = []string{""}
	}
	for _, step.Name = range choices {
		for _, step.Data = range w.valuesFor(s.task.Form, step.Name) {
			steps = append(steps, step)
		}
	}
	return steps
}

// valuesFor gives the ways to fill in a form for a choice. Unless the plan has its own, they are the
// required fields alone, and then each field in turn with each of its samples.
func (w *world) valuesFor(form model.TaskForm, choice string) (ways []string) {
	least := map[string]json.RawMessage{}
	for _, field := range form.Fields {
		if field.RequiredWith(choice) {
			least[field.Name] = samples(field, choice, w.subject.Start)[0]
		}
	}
	add := func(more map[string]json.RawMessage) {
		values := maps.Clone(least)
		maps.Copy(values, more)
		ways = addOnce(ways, formValues(form, values))
	}
	for _, answer := range w.plan.Answers {
		if answer.Choice == choice {
			var given map[string]json.RawMessage
			_ = json.Unmarshal(answer.Values, &given) // an answer may have no values
			add(given)
		}
	}
	if len(ways) > 0 {
		return ways
	}
	add(nil)
	for _, field := range form.Fields {
		for _, sample := range samples(field, choice, w.subject.Start) {
			add(map[string]json.RawMessage{field.Name: sample})
		}
	}
	return ways
}

// formValues writes the values of a form's own fields, in their order. It gives "" for none.
func formValues(form model.TaskForm, values map[string]json.RawMessage) string {
	var members []byte
	for _, field := range form.Fields {
		if v := values[field.Name]; v != nil {
			members = fmt.Appendf(members, ",%s:%s", jsonText(field.Name), v)
		}
	}
	if members == nil {
		return ""
	}
	return "{" + string(members[1:]) + "}"
}

func jsonText(text string) json.RawMessage { return json.RawMessage(dataOf(text)) }

func samples(field model.TaskField, choice string, today time.Time) (list []json.RawMessage) {
	switch field.Type {
	case model.FieldNumber:
		return []json.RawMessage{[]byte("1"), []byte("0")}
	case model.FieldDate:
		return []json.RawMessage{jsonText(today.Format(time.DateOnly))}
	case model.FieldCheckbox:
		if field.RequiredWith(choice) {
			return []json.RawMessage{[]byte("true")}
		}
		return []json.RawMessage{[]byte("true"), []byte("false")}
	case model.FieldSelect:
		for _, option := range field.Options {
			list = append(list, jsonText(option))
		}
		return list
	}
	return []json.RawMessage{jsonText("text")}
}

// answerer names who answers a task. Without an assignee, that is somebody whom its not_by: does not name.
func answerer(task *model.Task) string {
	name := cmp.Or(task.Assignee, "somebody")
	for n := 2; task.Assignee == "" && slices.Contains(task.NotBy, name); n++ {
		name = fmt.Sprint("somebody ", n)
	}
	return name
}

// laterMoments gives the other delays that are worth a try for a step which led from n to o, without delay.
// An event may come at any time before the next deadline. That shows only if its turn reads the clock, or sets
// a deadline beside others. So it is tried as late as can be, and just late enough to change each such order.
func laterMoments(n *node, o *outcome) (delays []time.Duration) {
	first := n.firstDeadline()
	if first == nil {
		return nil
	}
	latest := first.Due.Sub(n.now) - time.Second
	add := func(delay time.Duration) {
		if 0 < delay && delay <= latest {
			delays = addOnce(delays, delay)
		}
	}
	if o.readClock {
		add(latest)
	}
	if o.next == nil {
		return delays
	}
	var older, newer []time.Time
	for _, r := range o.next.process.Queue.Rows {
		switch {
		case r.Kind != model.KindTimer:
		case slices.ContainsFunc(n.process.Queue.Rows, func(old sandbox.Row) bool { return old.ID == r.ID }):
			older = append(older, r.Due)
		default:
			newer = append(newer, r.Due)
		}
	}
	for _, set := range newer {
		for _, other := range older {
			add(other.Sub(set) + time.Second)
			add(latest)
		}
	}
	return delays
}
