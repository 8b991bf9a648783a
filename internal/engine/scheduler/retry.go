package scheduler

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
)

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
	case tr.Kind == model.KindResult && (class == RunEx || class == HTTPEx || class == DiscardEx):
		var result model.CallResult
		if json.Unmarshal([]byte(tr.Data), &result) == nil && (result.Error != "" || result.Status >= http.StatusMultipleChoices) {
			return model.MarkRelaunch
		}
	case tr.Kind == model.KindTimer && (class == TimeoutEx || class == DiscardEx):
		// No code handles the timeout, so only what was waited for can repair it.
		return ""
	}
	return model.MarkAfresh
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

func retried(tr *model.Trigger) bool { return tr.Mark == model.MarkAfresh }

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
