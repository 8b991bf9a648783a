package views

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// A FailedProcess is one that has incidents.
type FailedProcess struct {
	ID, Script string
	Cause      string    // the start of its first incident's
	Failed     time.Time // when its latest incident opened
	Seen       model.Seen
}

// FailedProcesses lists, oldest first, every process that has an incident. The script and the part of an id may be "".
func FailedProcesses(ctx context.Context, s *store.Store, script, search string) (failed []FailedProcess, err error) {
	err = s.Read(ctx, func(q *store.Query) {
		failed = nil
		runs := map[model.ProcessKey][]queue.FailedRun{}
		for r := range q.Rows("SELECT p.process_key, p.process_id, p.script, e.event_id, e.failed_at, SUBSTR(e.cause, 1, 200)"+
			" FROM bose_event e /*+ INDEX bose_event_due */ CROSS JOIN bose_process p ON p.process_key = e.process_key WHERE "+queue.WithIncident+
			" AND ? IN ('', p.script) AND INSTR(p.process_id, ?) > 0 ORDER BY p.process_key, e.event_id", script, search) {
			var p FailedProcess
			var trigger int64
			r.Scan((*int64)(&p.Seen.Serial), &p.ID, &p.Script, &trigger, &p.Failed, &p.Cause)
			key := p.Seen.Serial
			if runs[key] == nil {
				failed = append(failed, p)
			}
			runs[key] = append(runs[key], queue.FailedRun{Trigger: trigger, Micros: p.Failed.UnixMicro()})
			last := &failed[len(failed)-1]
			if p.Failed.After(last.Failed) {
				last.Failed = p.Failed
			}
		}
		for i := range failed {
			failed[i].Seen.Failure = queue.NameFailure(runs[failed[i].Seen.Serial])
		}
	})
	return failed, err
}
