package scheduler

import (
	"fmt"
	"slices"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
)

// openIncidents are the failed triggers that wait for an operator. The store
// gives them with each turn, and no snapshot holds them.
type openIncidents struct {
	bySubprocess map[string][]*model.Trigger // by the subprocess that they freeze
	byMessage    map[string]int              // how many are messages of a name
}

func (o *openIncidents) add(incident *model.Trigger) {
	// A mark shares these slices, so they are never appended to in place.
	put(&o.bySubprocess, incident.Subprocess, append(slices.Clip(o.bySubprocess[incident.Subprocess]), incident))
	if incident.Kind == model.KindMessage {
		put(&o.byMessage, incident.Name, o.byMessage[incident.Name]+1)
	}
}

// frozen says whether an incident keeps the subprocess from waking.
func (o *openIncidents) frozen(id string) bool { return len(o.bySubprocess[id]) > 0 }

// holdsContinues says whether even a continue cannot wake the subprocess. One can
// if only its command has failed.
func (o *openIncidents) holdsContinues(id string) bool {
	return slices.ContainsFunc(o.bySubprocess[id], func(tr *model.Trigger) bool { return tr.Kind != model.KindExit })
}

// holdsMessages says whether a failed message holds back the later ones of its name.
func (o *openIncidents) holdsMessages(name string) bool { return o.byMessage[name] > 0 }

// incidents opens and closes the incidents of the process.
type incidents struct {
	state    *state.State
	out      *draft.Outcome
	triggers *triggers
	openIncidents
}

func (in *incidents) init(st *state.State, out *draft.Outcome, t *triggers) {
	in.state, in.out, in.triggers = st, out, t
}

// reserved says whether nothing but a failed trigger may end the wait of s: one
// that is still an incident, or whose repair is yet to come in this turn.
func (in *incidents) reserved(s *state.Subprocess) bool {
	return in.frozen(s.ID) || in.triggers.awaitsRepair(s.ID)
}

func (in *incidents) open(f *Failure) {
	settlement, entry := f.report(in.out.Now())
	in.triggers.settleAs(settlement)
	in.out.Log = append(in.out.Log, entry)
	in.out.Size += len(settlement.Dump)
	incident := *f.Trigger
	incident.Subprocess = f.Target
	in.add(&incident)
}

// refuse makes an incident of the step's trigger, which has changed nothing.
func (in *incidents) refuse(err error) {
	in.open(&Failure{Step: in.triggers.step, Err: err, culprit: in.triggers.step.Target})
}

// close closes the incidents that freeze a subprocess which has left its wait. A
// trigger from outside stays visibly failed, unless an operator cancels the process.
func (in *incidents) close(id, why string) { in.closeAs(id, why, false) }

// closeAs is close. With drop, no trigger stays failed, because an operator has chosen to do without it.
func (in *incidents) closeAs(id, why string, drop bool) {
	for _, tr := range in.bySubprocess[id] {
		if drop || tr.Kind.Own() || in.triggers.closed(tr) {
			in.triggers.settle(tr.ID, model.Dropped)
		} else {
			in.triggers.reject(tr.ID, "it failed, and then %s", why)
		}
		in.out.Note(id, fmt.Sprintf("closed the incident of the %s: %s", describeTrigger(tr), why))
		in.state.ForgetKept(tr)
		switch tr.Kind {
		case model.KindMessage:
			in.byMessage[tr.Name]--
		case model.KindResume:
			splitCheckpoints(in.state, in.out, tr, "")
		case model.KindRequest:
			in.out.ReplyError(tr.ID, why)
		}
		in.triggers.releaseHeld()
	}
	delete(in.bySubprocess, id)
}
