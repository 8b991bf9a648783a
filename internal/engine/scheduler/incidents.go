package scheduler

import (
	"fmt"
	"slices"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/parts"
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

// incidents opens and closes the incidents of the process.
type incidents struct {
	state        *state.State
	out          *draft.Outcome
	triggers     *triggers
	peers        *Peers
	subprocesses *Subprocesses
	openIncidents

	// A process with many incidents asks the store for those that it needs. These are the
	// answers, which outlast a step that is undone. byMessage then counts on from storedMessages.
	stored         map[string][]model.Trigger
	storedMessages map[string]int
}

// of gives the incidents that freeze a subprocess.
func (in *incidents) of(id string) []*model.Trigger {
	list, known := in.bySubprocess[id]
	if known || !in.triggers.in.ManyIncidents {
		return list
	}
	stored, asked := in.stored[id]
	if !asked {
		var err error
		stored, err = in.triggers.in.Stored.IncidentsOf(id)
		in.check(err)
		put(&in.stored, id, stored)
	}
	for i := range stored {
		list = append(list, &stored[i])
	}
	return list
}

// check abandons the turn at once after an error of the store, since a frozen subprocess must not run.
func (in *incidents) check(err error) {
	if err != nil {
		panic(&parts.Fault{Err: in.peers.noteError(err)})
	}
}

// frozen says whether an incident keeps the subprocess from waking.
func (in *incidents) frozen(id string) bool { return len(in.of(id)) > 0 }

// holdsContinues says whether even a continue cannot wake the subprocess. One can
// if only its command has failed.
func (in *incidents) holdsContinues(id string) bool {
	return slices.ContainsFunc(in.of(id), func(tr *model.Trigger) bool { return tr.Kind != model.KindExit })
}

// holdsMessages says whether a failed message holds back the later ones of its name.
func (in *incidents) holdsMessages(name string) bool {
	stored, asked := in.storedMessages[name]
	if !asked && in.triggers.in.ManyIncidents {
		var err error
		stored, err = in.triggers.in.Stored.FailedMessages(name)
		in.check(err)
		put(&in.storedMessages, name, stored)
	}
	return stored+in.byMessage[name] > 0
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
	put(&in.bySubprocess, f.Target, in.of(f.Target))
	in.add(&incident)
	in.subprocesses.setAside(f.Target)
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
	open := in.of(id)
	for _, tr := range open {
		if drop || tr.Kind.Own() || in.triggers.closed(tr) {
			in.triggers.settle(tr.ID, model.Dropped)
		} else {
			in.triggers.reject(tr.ID, "it failed, and then %s", why)
		}
		in.out.Note(id, fmt.Sprintf("closed the incident of the %s: %s", describeTrigger(tr), why))
		in.state.ForgetKept(tr)
		switch tr.Kind {
		case model.KindMessage:
			put(&in.byMessage, tr.Name, in.byMessage[tr.Name]-1)
		case model.KindResume:
			splitCheckpoints(in.state, in.out, tr, "")
		case model.KindRequest:
			in.out.ReplyError(tr.ID, why)
		}
		in.triggers.releaseHeld()
	}
	if len(open) > 0 {
		put(&in.bySubprocess, id, nil)
	}
}
