package store

import (
	"slices"

	"github.com/bose-workflow/bose/internal/model"
)

// settleTriggers gives the turns' triggers their fates.
func (t *tx) settleTriggers(commits []*Commit) {
	var applied, revived, others []model.EventID
	var failed []model.Settlement
	fates := map[model.EventID]model.Fate{}
	for _, c := range commits {
		for _, s := range c.Outcome.Settled {
			switch s.Fate {
			case model.Applied:
				applied = append(applied, s.Event)
			case model.Incident:
				t.openIncident(s)
			case model.Failed:
				failed = append(failed, s)
				fallthrough
			default:
				others, fates[s.Event] = append(others, s.Event), s.Fate
			}
		}
		revived = append(revived, c.Outcome.Revived...)
	}
	t.deleteEvents(applied)

	byFate := map[model.Fate][]eventRow{}
	for _, e := range t.events(t.byKey()+" WHERE event_id IN (?)", ints(others)) {
		byFate[fates[e.ID]] = append(byFate[fates[e.ID]], e)
	}
	t.dropEvents(byFate[model.Dropped])
	t.setAside("K", byFate[model.Kept])
	t.setAside("H", byFate[model.Held])
	t.leaveLocks(byFate[model.Failed])
	byCause := map[string][]model.EventID{}
	for _, s := range failed {
		byCause[s.Cause] = append(byCause[s.Cause], s.Event)
	}
	for cause, ids := range byCause {
		t.failAlone(ids, cause)
	}
	t.exec("UPDATE bose_event"+t.byKey()+" SET ACTIVATE_FG = 'R' WHERE event_id IN (?) AND ACTIVATE_FG = 'K'", ints(revived))

	for _, c := range commits {
		if before := c.Outcome.CloseBefore; before != 0 {
			open := t.events(t.ofProcess()+" AND event_id < ? AND (ACTIVATE_FG <> 'E' OR incident = 1)", c.key(), before)
			t.closeEvents(slices.DeleteFunc(open, func(e eventRow) bool { return e.Kind.Own() }), wasCancelled)
		}
	}
}

const wasCancelled = "the process was cancelled"

// closeEvents drops triggers, and says so in their processes' logs.
func (t *tx) closeEvents(events []eventRow, why string) {
	notes := map[model.ProcessKey][]model.Entry{}
	for _, e := range events {
		if !e.Kind.Own() {
			notes[e.process] = append(notes[e.process], t.noteEntry("%s was dropped: %s", describe(e.Trigger), why))
		}
	}
	for key, entries := range notes {
		t.appendLog(key, entries)
	}
	t.dropEvents(events)
}
