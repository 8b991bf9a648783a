package repairs

import (
	"context"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/facts"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// A Correction gives one failed trigger other data.
type Correction struct {
	Trigger model.TriggerID
	Data    string
	How     string // for the log, as in "with new data"
}

// RetryCorrected makes one failed trigger due again, with other data. It is applied with
// that data, and launches nothing again. The process's other incidents stay open.
func RetryCorrected(ctx context.Context, s *store.Store, processID string, seen model.Seen, c Correction, by string) error {
	if refusal := intake.Check(s, &model.Submission{Process: processID, Trigger: model.Trigger{Data: c.Data}}); refusal != nil {
		return refusal
	}
	return s.At(processID).Write(ctx, func(t *store.Tx) {
		p, _ := intake.LockSeenProcess(t, processID, seen)
		incidents := slices.DeleteFunc(queue.Incidents(t.Query, p.Key), func(e queue.Row) bool { return e.ID != c.Trigger })
		if len(incidents) == 0 {
			t.Fail(noIncident(p))
			return
		}
		if p.Version == 0 {
			pinScript(t, p)
		}
		record(t, "retry", p, by, replacement{Data: c.Data})
		t.Exec("UPDATE bose_event SET data = ?, mark = ? WHERE event_id = ?", t.RawText(c.Data), string(model.MarkRetried), c.Trigger)
		if incidents[0].Kind == model.KindStart {
			facts.ReplaceData(t, p.Key, c.Data)
		}
		queueForFreedLock(t, incidents[0])
		history.Note(t, p.Key, "%s was retried%s, %s", queue.Describe(incidents[0].Trigger), history.ByWhom(by), c.How)
		reopen(t, p, incidents)
	})
}
