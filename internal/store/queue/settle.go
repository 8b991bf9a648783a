package queue

import (
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/history"
)

// Settle gives the turns' triggers their fates.
func Settle(t *store.Tx, turns []store.Turn) {
	var applied, revived, others []model.TriggerID
	var failed []model.Settlement
	fates := map[model.TriggerID]model.Fate{}
	for _, turn := range turns {
		for _, s := range turn.Outcome.Settled {
			switch s.Fate {
			case model.Applied:
				if s.Trigger != 0 { // or it is an early turn's, which has no row
					applied = append(applied, s.Trigger)
				}
			case model.Incident:
				OpenIncident(t, s)
			case model.Failed:
				failed = append(failed, s)
				fallthrough
			default:
				others, fates[s.Trigger] = append(others, s.Trigger), s.Fate
			}
		}
		if len(turn.Outcome.Revived) > 0 {
			revived = append(revived, turn.Outcome.Revived...)
			t.Ready(turn.Process.Key)
		}
	}
	Delete(t, applied)

	byFate := map[model.Fate][]Row{}
	for _, e := range Select(t.Query, " /*+ BY KEY */ WHERE event_id IN (?)", store.Ints(others)) {
		byFate[fates[e.ID]] = append(byFate[fates[e.ID]], e)
	}
	Drop(t, byFate[model.Dropped])
	setAside(t, "K", byFate[model.Kept])
	setAside(t, "H", byFate[model.Held])
	LeaveLocks(t, byFate[model.Failed])
	byCause := map[string][]model.TriggerID{}
	for _, s := range failed {
		byCause[s.Cause] = append(byCause[s.Cause], s.Trigger)
	}
	for cause, ids := range byCause {
		FailAlone(t, ids, cause)
	}
	t.Exec("UPDATE bose_event /*+ BY KEY */ SET ACTIVATE_FG = 'R' WHERE event_id IN (?) AND ACTIVATE_FG = 'K'", store.Ints(revived))

	for _, turn := range turns {
		before := turn.Outcome.CloseBefore
		if before != 0 {
			open := Select(t.Query, OfProcess+" AND event_id < ? AND (ACTIVATE_FG <> 'E' OR incident = 1)", turn.Process.Key, before)
			DropNoted(t, slices.DeleteFunc(open, func(e Row) bool { return e.Kind.Own() }), WasCancelled)
		}
	}
}

// WasCancelled is how notes say that a process was cancelled.
const WasCancelled = "the process was cancelled"

// DropNoted drops triggers, and says so in their processes' logs.
func DropNoted(t *store.Tx, triggers []Row, why string) {
	notes := map[model.ProcessKey][]model.Entry{}
	for _, e := range triggers {
		if !e.Kind.Own() {
			notes[e.Process] = append(notes[e.Process], history.NoteEntry(t, "%s was dropped: %s", Describe(e.Trigger), why))
		}
	}
	history.AppendAll(t, notes)
	Drop(t, triggers)
}

// InsertOwn stores the triggers that the engine made for its own process.
func InsertOwn(t *store.Tx, turns []store.Turn) {
	var triggers []Row
	for _, turn := range turns {
		for _, trigger := range turn.Outcome.Queued {
			triggers = append(triggers, For(turn.Process, trigger))
		}
		for _, subprocess := range turn.Outcome.Unused {
			id := InsertOne(t, For(turn.Process, model.Trigger{Kind: model.KindContinue, Subprocess: subprocess}))
			FailAlone(t, []model.TriggerID{id}, "the subprocess ended before it slept again, so this wake-up was never used")
		}
	}
	Insert(t, triggers...)
}
