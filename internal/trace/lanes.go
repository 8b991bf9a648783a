package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// subprocess is a lane while the log is being read.
type subprocess struct {
	*lane
	guards   []string // conditions that no step has followed yet
	wait     *step    // the wait that is not over
	waitKind model.WaitKind
	awaited  []string // by that wait, if it is a join
	// undone marks a lane that only errors tell of, since the trigger that began it was rolled back.
	undone bool
	forked bool
}

// failure is an error in the log, which may or may not be an open incident.
type failure struct {
	in   *subprocess
	step *step
}

// reader sorts a log's entries into lanes.
type reader struct {
	all      []*subprocess
	byID     map[string]*subprocess // the life that began last
	failures []failure
	dated    int   // how many of the failures happened before the last upgrade
	latest   *step // the step finished last
}

// readLog gives the lanes that have no parent: main's, and one for each request.
// The others hang from their forks. Every lane has at least one step.
func readLog(p Process) []*lane {
	r := reader{byID: map[string]*subprocess{}}
	for _, e := range p.Log {
		r.read(e)
	}
	r.markIncidents(p.Incidents)
	if len(r.all) == 0 {
		main := r.begin(model.MainSubprocess, time.Time{})
		if !p.Status.Ended() {
			r.add(main, &step{shape: shapeEvent, state: waiting, name: "Not started yet"})
		}
	}
	for _, sub := range r.all {
		if sub.wait != nil && sub.waitKind == model.WaitJoin && !p.Status.Ended() {
			r.join(sub.wait, sub.awaited)
		}
	}
	var roots []*lane
	for _, sub := range r.all {
		r.finish(sub, p.Status)
		if !sub.forked {
			roots = append(roots, sub.lane)
		}
	}
	return roots
}

func (r *reader) read(e model.Entry) {
	if from := e.UpgradedFrom(); from != 0 {
		r.dateFailures(from)
	}
	if e.Kind == model.Output || e.Kind == model.Note {
		return
	}
	id := cmp.Or(e.Subprocess, model.MainSubprocess)
	s := &step{name: e.Label, line: e.Line, from: e.At}
	switch e.Kind {
	case model.StepStart:
		r.begin(id, e.At)
		return
	case model.StepRequest:
		r.add(r.begin(id, e.At), &step{shape: shapeEvent, name: "Request", notes: lines(e.Text), from: e.At})
		return
	}
	sub := r.byID[id]
	if sub == nil || !sub.live {
		sub = r.begin(id, e.At)
		sub.undone = e.Kind == model.StepError
	}
	switch e.Kind {
	case model.StepAction:
		s.shape = shapeAction
	case model.StepPassage:
		s.shape = shapePassage
	case model.StepDecision:
		s.shape = shapeDecision
	case model.StepForkBar:
		s.shape = shapeFork
	case model.StepJoinBar:
		s.shape = shapeJoin
	case model.StepCall:
		s.shape = shapeSend
		s.name, s.notes = nameAndNotes(e.Label, e.Text)
		if e.Text == "called "+e.Label {
			s.name, s.notes = "Launch “"+e.Label+"”", nil
		}
	case model.StepError:
		s.shape, s.name = shapeError, e.Text
		r.failures = append(r.failures, failure{sub, s})
	case model.StepEnd:
		s.shape, s.name = shapeEnd, ""
		sub.live, sub.wait = false, nil
	case model.StepKill:
		s.shape, s.name, s.cause = shapeKilled, "Stopped", r.lastFinished(e.Others)
		if len(e.Others) > 0 {
			s.notes = lines("by " + r.nameOf(e.Others[0]))
		}
		sub.endWait(e.At)
		sub.live = false
	default:
		r.readLink(sub, e)
		return
	}
	r.add(sub, s)
}

// dateFailures names the version on the errors that came before an upgrade. They quote
// the lines of that version, while the picture's title names the present one.
func (r *reader) dateFailures(version int) {
	for _, f := range r.failures[r.dated:] {
		f.step.notes = append(f.step.notes, fmt.Sprintf("On version %d, before an upgrade", version))
	}
	r.dated = len(r.failures)
}

// readLink reads the entries that may add to an earlier step instead of making their own.
func (r *reader) readLink(sub *subprocess, e model.Entry) {
	switch e.Kind {
	case model.StepCondition:
		sub.guards = append(sub.guards, e.Label)
	case model.StepFork:
		bar := r.bar(sub, shapeFork, e.At)
		for _, id := range e.Others {
			child := r.begin(id, e.At)
			child.forked, child.after = true, nil
			child.name, child.note = cmp.Or(e.Label, id), ""
			if child.name != id {
				child.note = id
			}
			bar.forks = append(bar.forks, child.lane)
		}
		if sub.wait != nil && sub.waitKind == model.WaitMap {
			sub.awaited = append(sub.awaited, e.Others...)
		}
	case model.StepWait:
		sub.endWait(e.At)
		if e.Wait == model.WaitJoin {
			sub.wait = r.bar(sub, shapeJoin, e.At)
			sub.wait.name, sub.wait.line = cmp.Or(sub.wait.name, e.Label), e.Line
		} else {
			sub.wait = waitStep(e)
			r.add(sub, sub.wait)
		}
		sub.waitKind, sub.awaited = e.Wait, e.Others
	case model.StepWake:
		if wait := sub.wait; wait != nil {
			if sub.waitKind == model.WaitMap {
				r.joinItems(sub)
			}
			wait.cause = r.lastFinished(e.Others)
			wait.notes = append(wait.notes, outcome(sub.waitKind, e.Text)...)
			sub.endWait(e.At)
			r.latest = wait
		}
	case model.StepJoin:
		bar := sub.wait
		if bar == nil || sub.waitKind != model.WaitJoin {
			bar = r.bar(sub, shapeJoin, e.At)
		}
		r.join(bar, e.Others)
		bar.name = cmp.Or(bar.name, e.Label)
		bar.from, sub.wait, r.latest = e.At, nil, bar
	}
}

// joinItems makes the wait of a flow_map the bar that joins its items, which were forked after it began.
func (r *reader) joinItems(sub *subprocess) {
	at := slices.Index(sub.steps, sub.wait)
	sub.steps = append(slices.Delete(sub.steps, at, at+1), sub.wait)
	sub.wait.shape = shapeJoin
	r.join(sub.wait, sub.awaited)
}

// join leads branches into a bar. Joining all children names those of earlier joins again,
// so a branch leads only into the first bar that joins it.
func (r *reader) join(bar *step, ids []string) {
	for _, id := range ids {
		if branch := r.byID[id]; branch != nil && !branch.joined {
			branch.joined = true
			bar.joins = append(bar.joins, branch.lane)
		}
	}
}

// begin starts a lane, or takes up the one that a failed try left.
func (r *reader) begin(id string, at time.Time) *subprocess {
	if sub := r.byID[id]; sub != nil && sub.undone {
		sub.undone = false
		return sub
	}
	sub := &subprocess{lane: &lane{id: id, name: id, after: r.latest, live: true}}
	r.all, r.byID[id] = append(r.all, sub), sub
	if id == model.MainSubprocess {
		r.add(sub, &step{shape: shapeStart, from: at})
	}
	return sub
}

func (r *reader) add(sub *subprocess, s *step) {
	s.guard, sub.guards = strings.Join(sub.guards, ", "), nil
	sub.steps = append(sub.steps, s)
	if s != sub.wait {
		r.latest = s
	}
}

// bar gives the bar on which the engine's fork or join is drawn: the lane's last
// step if that is such a bar, as after flow_fork_block or another fork, else a new one.
func (r *reader) bar(sub *subprocess, kind shape, at time.Time) *step {
	if len(sub.steps) == 0 || sub.last().shape != kind || len(sub.guards) > 0 {
		r.add(sub, &step{shape: kind, from: at})
	}
	return sub.last()
}

func (sub *subprocess) endWait(at time.Time) {
	if sub.wait != nil {
		sub.wait.to, sub.wait = at, nil
	}
}

// lastFinished gives the last step that the first of ids has finished, if any.
func (r *reader) lastFinished(ids []string) *step {
	if len(ids) == 0 || r.byID[ids[0]] == nil {
		return nil
	}
	sub := r.byID[ids[0]]
	for _, s := range slices.Backward(sub.steps) {
		if s != sub.wait {
			return s
		}
	}
	return nil
}

func (r *reader) nameOf(id string) string {
	if sub := r.byID[id]; sub != nil {
		return sub.name
	}
	return id
}

// markIncidents finds the error behind each open incident: the newest with its
// cause, in the frozen subprocess if there is one there. An incident that left no
// error in the log, as when dispatchers kept dying, gets a step of its own.
func (r *reader) markIncidents(incidents []Incident) {
	inLane, anywhere := map[Incident]*step{}, map[string][]*step{}
	for _, f := range r.failures {
		inLane[Incident{f.in.id, f.step.name}] = f.step
		anywhere[f.step.name] = append(anywhere[f.step.name], f.step)
	}
	var elsewhere []Incident
	for _, incident := range incidents {
		if s := inLane[incident]; s != nil {
			s.state = failed
		} else {
			elsewhere = append(elsewhere, incident)
		}
	}
	for _, incident := range elsewhere {
		steps := anywhere[incident.Cause]
		for len(steps) > 0 && steps[len(steps)-1].state == failed {
			steps = steps[:len(steps)-1]
		}
		anywhere[incident.Cause] = steps
		if len(steps) == 0 {
			r.read(model.Entry{Kind: model.StepError, Subprocess: incident.Subprocess, Text: incident.Cause})
			steps = []*step{r.latest}
		}
		steps[len(steps)-1].state = failed
	}
}

// finish settles how a lane ends, once the whole log is read.
func (r *reader) finish(sub *subprocess, status model.Status) {
	switch {
	case !sub.live:
		// A joined branch flows into its bar, and needs no dot of its own.
		if end := sub.last(); end.shape == shapeEnd && sub.joined {
			end.shape, end.name = shapePassage, "Finished"
			if len(sub.steps) > 1 && end.guard == "" {
				sub.steps = sub.steps[:len(sub.steps)-1]
			}
		}
	case status == model.Cancelled && (!sub.undone || sub.id == model.MainSubprocess):
		r.add(sub, &step{shape: shapeKilled, name: "Cancelled"})
	case len(sub.steps) == 0:
		r.add(sub, &step{shape: shapePassage, name: "Started"})
	case sub.wait != nil && !status.Ended() && sub.last().state != failed:
		// Only errors that were dealt with can follow a wait that still stands. They go before it.
		at := slices.Index(sub.steps, sub.wait)
		sub.steps = append(slices.Delete(sub.steps, at, at+1), sub.wait)
		sub.wait.state = waiting
		if sub.waitKind == model.WaitJoin {
			sub.wait.notes = lines("for its branches to finish")
		}
	}
}
