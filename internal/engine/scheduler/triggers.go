package scheduler

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// triggers keeps track of the turn's triggers, and of what has become of each.
type triggers struct {
	in  *model.Turn
	out *draft.Outcome
	// repairs is how many of the first triggers may be retried or discarded ones.
	repairs int
	// positions finds a trigger in in.Triggers. It is made on first use.
	positions map[model.TriggerID]int
	step      Step // the latest
	progress
}

type progress struct {
	fates []model.Fate // parallel to in.Triggers
	next  int          // no trigger before this one is left to look at
	// lastStep ends the turn after this step.
	lastStep bool
	// heldMayApply says that what held triggers back is gone.
	heldMayApply bool
	// keptApplied counts the kept triggers that were applied.
	keptApplied int
}

// nextDue gives the first trigger that is not settled yet, or nil.
func (t *triggers) nextDue() *model.Trigger {
	for ; t.next < len(t.fates); t.next++ {
		if tr := &t.in.Triggers[t.next]; t.fates[t.next] == 0 && !t.closed(tr) {
			return tr
		}
	}
	return nil
}

// closed says that a cancel in this turn makes the store drop tr.
func (t *triggers) closed(tr *model.Trigger) bool { return !tr.Kind.Own() && tr.ID < t.out.CloseBefore }

// releaseHeld ends the turn after this step, so that the triggers which were held back apply next.
func (t *triggers) releaseHeld() { t.lastStep, t.heldMayApply = true, true }

// position gives the place of a trigger among those of the turn, or -1.
func (t *triggers) position(id model.TriggerID) int {
	list := t.in.Triggers
	if t.next < len(list) && list[t.next].ID == id {
		return t.next
	}
	if t.positions == nil {
		t.positions = make(map[model.TriggerID]int, len(list))
		for i := range list {
			t.positions[list[i].ID] = i
		}
	}
	if i, ok := t.positions[id]; ok {
		return i
	}
	return -1
}

// inTurn gives a kept trigger if this turn has it and may still apply it.
func (t *triggers) inTurn(id model.TriggerID) *model.Trigger {
	i := t.position(id)
	if i < 0 || t.fates[i] != 0 && t.fates[i] != model.Kept {
		return nil
	}
	return &t.in.Triggers[i]
}

// settle decides the fate of a trigger, in place of any that it had before.
func (t *triggers) settle(id model.TriggerID, fate model.Fate) {
	t.settleAs(model.Settlement{Trigger: id, Fate: fate})
}

func (t *triggers) settleAs(s model.Settlement) {
	t.out.Settled = append(t.out.Settled, s)
	if i := t.position(s.Trigger); i >= 0 {
		t.fates[i] = s.Fate
	}
}

// reject fails a trigger without making an incident.
func (t *triggers) reject(id model.TriggerID, format string, args ...any) {
	t.settleAs(model.Settlement{Trigger: id, Fate: model.Failed, Cause: draft.OneLine(fmt.Sprintf(format, args...), draft.MaxCause)})
}

// causeOf gives what a script learns of the trigger that woke it.
func (t *triggers) causeOf(tr *model.Trigger) state.Cause {
	// This subtracts whole seconds, since a Duration spans only 292 years.
	now := t.out.Now()
	delay := now.Unix() - tr.Due.Unix()
	if now.Nanosecond() < tr.Due.Nanosecond() {
		delay--
	}
	return state.Cause{Code: tr.Code, Data: lang.Text(tr.Data), Delay: max(delay, 0)}
}

// awaitsReply says whether the sender of tr may be waiting for an answer.
func awaitsReply(tr *model.Trigger) bool {
	return tr.Kind == model.KindRequest || tr.Kind == model.KindUpgrade
}

func describeTrigger(tr *model.Trigger) string {
	if tr.Kind == model.KindMessage {
		return fmt.Sprintf("message %q (trigger %d)", tr.Name, tr.ID)
	}
	return fmt.Sprintf("%s (trigger %d)", tr.Kind, tr.ID)
}

// Decode reads the data of a trigger that BOSE itself wrote.
func Decode[T any](tr *model.Trigger) (data T, err error) {
	if err := json.Unmarshal([]byte(tr.Data), &data); err != nil {
		return data, fmt.Errorf("the data of the %s is damaged, so discard it: %w", describeTrigger(tr), err)
	}
	return data, nil
}

// ParseData gives the value of a trigger's data, which is undef if it has none.
func ParseData(data string) (lang.Value, error) {
	if data == "" {
		return lang.Value{}, nil
	}
	v, err := lang.ParseJSON(data)
	if err != nil {
		return v, errors.New("the trigger's data is not JSON: " + err.Error())
	}
	return v, nil
}

// A failed trigger had already won its wait. When it is retried it wins again,
// whatever has come for its subprocess meanwhile, since its first run may have
// acted on the outside world.

// retryMark says what a retry of tr is to do. class is that of the exception
// that went uncaught, if one did.
func retryMark(tr *model.Trigger, class string) model.Mark {
	switch {
	case tr.Kind == model.KindExit, tr.Mark == model.MarkRelaunch:
		return model.MarkRelaunch
	case tr.Kind == model.KindResume && (class == SQLEx || class == DiscardEx):
		var answer model.Answer
		if json.Unmarshal([]byte(tr.Data), &answer) == nil && len(answer.Again) > 0 {
			return model.MarkRelaunch
		}
	case tr.Kind == model.KindResult && (class == RunEx || class == HTTPEx || class == JobEx || class == DiscardEx):
		var result model.CallResult
		if json.Unmarshal([]byte(tr.Data), &result) == nil && (result.Error != "" || result.Status >= http.StatusMultipleChoices) {
			return model.MarkRelaunch
		}
	case tr.Kind == model.KindTimer && (class == TimeoutEx || class == DiscardEx):
		// No code handles the timeout, so only what was waited for can repair it.
		return ""
	}
	return model.MarkRetried
}

// repairsFirst puts retried and discarded triggers before the others. Upgrades go
// before everything, since an operator means the next instruction to be new code. All of
// these are among the first n triggers.
func repairsFirst(in *model.Turn) (_ *model.Turn, n int) {
	if !slices.ContainsFunc(in.Triggers, func(tr model.Trigger) bool { return tr.Mark != "" || tr.Kind == model.KindUpgrade }) {
		return in, 0
	}
	rank := func(tr model.Trigger) int {
		switch {
		case tr.Kind == model.KindUpgrade:
			return 0
		case tr.Due.Equal(model.First) && tr.Mark == "":
			return 1
		case tr.Mark != "":
			return 2
		}
		return 3
	}
	sorted := *in
	sorted.Triggers = slices.SortedStableFunc(slices.Values(in.Triggers), func(a, b model.Trigger) int { return cmp.Compare(rank(a), rank(b)) })
	for n < len(sorted.Triggers) && rank(sorted.Triggers[n]) < 3 {
		n++
	}
	return &sorted, n
}

func retried(tr *model.Trigger) bool { return tr.Mark == model.MarkRetried }

// awaitsRepair says whether a retry or a discard for the subprocess is yet to come in this turn.
func (t *triggers) awaitsRepair(subprocess string) bool {
	for i := range t.repairs {
		tr := &t.in.Triggers[i]
		if tr.Mark != "" && tr.Subprocess == subprocess && t.fates[i] == 0 && tr != t.step.Trigger {
			return true
		}
	}
	return false
}
