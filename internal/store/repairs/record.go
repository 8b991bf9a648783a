package repairs

import (
	"fmt"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/audit"
	"github.com/bose-workflow/bose/internal/store/processes"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// stood is a process as a repair found it, for the audit log.
type stood struct {
	Serial  model.ProcessKey `json:"serial"`
	Version int64            `json:"version"`
	Status  model.Status     `json:"status"`
	Failed  []failure        `json:"failed,omitempty"`
}

// A failure is a failed trigger, of whose texts the beginnings are kept.
type failure struct {
	Kind       string `json:"kind"`
	Subprocess string `json:"subprocess,omitempty"`
	Name       string `json:"name,omitempty"`
	Cause      string `json:"cause"`
	Code       string `json:"code,omitempty"`
	Data       string `json:"data,omitempty"`
}

// replacement is what a retry gives a failed trigger in place of its own.
type replacement struct {
	Code *string `json:"code,omitempty"`
	Data string  `json:"data,omitempty"`
}

// forced marks a cancel that ran none of the script's code.
type forced struct {
	Force bool `json:"force"`
}

func failures(q *store.Query, where string, args ...any) []failure {
	rows := q.Rows("SELECT kind, subprocess_id, name, cause, code, data FROM bose_event"+where+" ORDER BY event_id LIMIT 20", args...)
	return store.Collect(rows, func(r store.Row, f *failure) {
		r.Scan(&f.Kind, &f.Subprocess, &f.Name, &f.Cause, &f.Code, &f.Data)
		for _, text := range []*string{&f.Cause, &f.Code, &f.Data} {
			*text = fmt.Sprintf("%.10000s", *text)
		}
	})
}

// record puts a repair into the audit log. It goes before the repair, which changes what was seen.
func record(t *store.Tx, verb string, p processes.Row, by string, sent any) {
	saw := stood{p.Key, p.Version, p.Status, failures(t.Query, queue.OfProcess+" AND "+queue.WithIncident, p.Key)}
	audit.RecordAtHome(t, audit.Act{Action: "process." + verb, Who: model.Signer{By: by}, Script: p.Script, Subject: p.ID, Saw: saw, Sent: sent})
}

// recordCleared is record for triggers that failed alone, which need not have a process.
func recordCleared(t *store.Tx, ids []model.TriggerID, by string) {
	type cleared struct {
		id              model.TriggerID
		process, script string
	}
	rows := t.Rows("SELECT e.event_id, SUBSTR(e.process_id, 1, 191), p.script FROM bose_event e /*+ BY KEY */"+
		" LEFT JOIN bose_process p ON p.process_key = e.process_key WHERE e.event_id IN (?)", store.Ints(ids))
	all := store.Collect(rows, func(r store.Row, c *cleared) { r.Scan(&c.id, &c.process, &c.script) })
	for _, c := range all {
		if model.CheckID("", c.process) != nil { // an application may have written anything there
			c.process = ""
		}
		audit.RecordAtHome(t, audit.Act{Action: "process.clear", Who: model.Signer{By: by}, Script: c.script, Subject: c.process, Saw: failures(t.Query, " WHERE event_id = ?", c.id)})
	}
}
