package engine

import (
	"fmt"

	"github.com/bose-workflow/bose/internal/model"
)

// position gives the place of an event among the turn's triggers, or -1.
func (t *turn) position(event model.EventID) int {
	triggers := t.in.Triggers
	if t.next < len(triggers) && triggers[t.next].ID == event {
		return t.next
	}
	if t.positions == nil {
		t.positions = make(map[model.EventID]int, len(triggers))
		for i := range triggers {
			t.positions[triggers[i].ID] = i
		}
	}
	if i, ok := t.positions[event]; ok {
		return i
	}
	return -1
}

// settle decides the fate of a trigger, in place of any that it had before.
func (t *turn) settle(event model.EventID, fate model.Fate) {
	t.settleAs(model.Settlement{Event: event, Fate: fate})
}

func (t *turn) settleAs(s model.Settlement) {
	t.out.Settled = append(t.out.Settled, s)
	if i := t.position(s.Event); i >= 0 {
		t.fates[i] = s.Fate
	}
}

// reject fails a trigger without making an incident.
func (t *turn) reject(event model.EventID, format string, args ...any) {
	t.settleAs(model.Settlement{Event: event, Fate: model.Failed, Cause: oneLine(fmt.Sprintf(format, args...), maxCause)})
}

// turnAway settles the triggers of a process that has ended.
func turnAway(in *model.Turn) *model.Outcome {
	out := &model.Outcome{Status: in.Process.Status}
	cause := fmt.Sprintf("the process has ended (%s)", in.Process.Status)
	for _, tr := range in.Triggers {
		settlement := model.Settlement{Event: tr.ID, Fate: model.Failed, Cause: cause}
		if tr.Kind.Own() || tr.Mark == model.MarkDiscard {
			settlement = model.Settlement{Event: tr.ID, Fate: model.Dropped}
		}
		out.Settled = append(out.Settled, settlement)
		if awaitsReply(&tr) {
			out.Replies = append(out.Replies, model.Reply{Event: tr.ID, Error: cause})
		}
	}
	return out
}
