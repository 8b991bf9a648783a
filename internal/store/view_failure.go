package store

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

// A failedRun is one failure of a trigger. A retry that fails again is another.
type failedRun struct {
	event  int64
	micros int64
}

func nameFailure(runs []failedRun) string {
	if len(runs) == 0 {
		return ""
	}
	return digest(runs)
}

// failure names what a discard would drop: a process's incidents or, with none, its triggers that failed alone.
func (q *query) failure(key model.ProcessKey) string {
	for _, condition := range []string{withIncident, loneFailure} {
		var runs []failedRun
		for r := range q.rows("SELECT event_id, failed_at FROM bose_event"+q.ofProcess()+" AND "+condition+" ORDER BY event_id", key) {
			var event int64
			var at time.Time
			r.scan(&event, &at)
			runs = append(runs, failedRun{event, at.UnixMicro()})
		}
		if len(runs) > 0 {
			return nameFailure(runs)
		}
	}
	return ""
}

// A FailedProcess is one that has incidents.
type FailedProcess struct {
	ID, Script string
	Cause      string    // the start of its first incident's
	Failed     time.Time // when its latest incident opened
	Seen       model.Seen
}

// FailedProcesses lists, oldest first, every process that has an incident. The script and the part of an id may be "".
func (s *Store) FailedProcesses(ctx context.Context, script, search string) (failed []FailedProcess, err error) {
	err = s.read(ctx, func(q *query) {
		failed = nil
		runs := map[model.ProcessKey][]failedRun{}
		for r := range q.rows("SELECT p.process_key, p.process_id, p.script, e.event_id, e.failed_at, SUBSTR(e.cause, 1, 200)"+
			" FROM bose_event e"+q.index("bose_event_due")+" CROSS JOIN bose_process p ON p.process_key = e.process_key WHERE "+withIncident+
			" AND ? IN ('', p.script) AND INSTR(p.process_id, ?) > 0 ORDER BY p.process_key, e.event_id", script, search) {
			var p FailedProcess
			var event int64
			r.scan((*int64)(&p.Seen.Serial), &p.ID, &p.Script, &event, &p.Failed, &p.Cause)
			key := p.Seen.Serial
			if runs[key] == nil {
				failed = append(failed, p)
			}
			runs[key] = append(runs[key], failedRun{event, p.Failed.UnixMicro()})
			if last := &failed[len(failed)-1]; p.Failed.After(last.Failed) {
				last.Failed = p.Failed
			}
		}
		for i := range failed {
			failed[i].Seen.Failure = nameFailure(runs[failed[i].Seen.Serial])
		}
	})
	return failed, err
}
