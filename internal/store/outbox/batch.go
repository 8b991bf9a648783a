package outbox

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/dialect"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// The states of a row of bose_command. Statements spell them out.
const (
	scheduled = "Q" // until due_at
	running   = "R" // until its heartbeats stop at due_at
	held      = "H" // while its process is paused, or an alert's earlier notice has not ended
	done      = "D"
	// WaitingCall and WaitingJob are due, and wait in their call queue: for a dispatcher, and for a worker.
	WaitingCall = "W"
	WaitingJob  = "J"
)

// specBytes is the size of the specs at which a batch reads no further commands.
const specBytes = 16 << 20

// A commandRow is a command as a transaction has locked it. Its Spec is empty until readSpec.
type commandRow struct {
	Launch
	state           string
	due             time.Time
	closed, stopped bool
	paused          bool // its process is
	lastError       string
	jobTry          jobTry
	storedSpec      []byte // nil if it was not asked for
	changed         bool
}

// A commandKey names a row, whatever its launch.
type commandKey struct {
	process model.ProcessKey
	wait    model.WaitID
}

// A batch is the commands that one transaction decides about. They are locked together, changed in
// memory and saved together, so that a hundred take no more statements than one.
type batch struct {
	*store.Tx
	rows    map[commandKey]*commandRow
	changed []*commandRow
	results []queue.Row
	notes   map[model.ProcessKey][]model.Entry
}

// lock reads the commands of tokens. It locks their processes' rows first, as a turn's commit does.
// With specs, it leaves out the commands that would make the batch too large.
func lock(t *store.Tx, tokens []model.Token, specs bool) *batch {
	b := &batch{Tx: t, rows: map[commandKey]*commandRow{}, notes: map[model.ProcessKey][]model.Entry{}}
	waits := queue.Waits{}
	for _, token := range tokens {
		waits.Add(token.Process, token.Wait)
	}
	keys, paused := slices.Collect(maps.Keys(waits)), map[model.ProcessKey]bool{}
	t.Claimable(keys...)
	t.Later(func(r store.Row) bool {
		var key, flag int64
		r.Scan(&key, &flag)
		paused[model.ProcessKey(key)] = flag != 0
		return true
	}, "SELECT process_key, paused FROM bose_process /*+ BY KEY */ WHERE process_key IN (?) /*+ SCOPE bose_process.script */ ORDER BY process_key FOR UPDATE", store.Ints(keys))
	spec, size := "NULL", 0
	if specs {
		spec = "spec"
	}
	read := func(r store.Row) bool {
		c, try := new(commandRow), ""
		r.Scan((*int64)(&c.Token.Process), (*int64)(&c.Token.Wait), &c.Token.Launch, &c.state, &c.due, (*string)(&c.Kind), &c.Tries, &c.closed, &c.stopped,
			&c.ProcessID, &c.Subprocess, &c.Key, &c.Place.Queue, &c.lastError, &try, &c.storedSpec)
		isPaused, inScope := paused[c.Token.Process]
		c.Wait, c.paused, c.jobTry = c.Token.Wait, isPaused, parseJobTry(try)
		if size <= specBytes && (inScope || c.Token.Process == model.AlertsKey) {
			b.rows[commandKey{c.Token.Process, c.Wait}] = c
		}
		size += len(c.storedSpec)
		return size <= specBytes
	}
	for keys, waits := range waits.Lists() {
		t.Later(read, "SELECT process_key, wait_id, launches, state, due_at, kind, tries, closed, stopped, process_id, subprocess_id,"+
			" idempotency_key, queue, last_error, job_try, "+spec+" FROM bose_command"+ofCommands+" FOR UPDATE", keys, waits)
	}
	t.Flush()
	return b
}

const (
	ofCommand  = " WHERE process_key = ? AND wait_id = ?"
	ofCommands = " WHERE process_key IN (?) AND wait_id IN (?)"
)

// find gives the command of a token, whatever its launch, or nil.
func (b *batch) find(token model.Token) *commandRow {
	return b.rows[commandKey{token.Process, token.Wait}]
}

// running gives the command whose launch under a token still stands, or nil. This check is a launch's fence.
func (b *batch) running(token model.Token) *commandRow {
	c := b.find(token)
	if c == nil || c.Token != token || c.state != running {
		return nil
	}
	return c
}

// set gives a command its state and due time. All its other changes are saved with them.
func (b *batch) set(c *commandRow, state string, due time.Time) {
	c.state, c.due = state, due
	if !c.changed {
		c.changed, b.changed = true, append(b.changed, c)
	}
}

var commandChange = dialect.Update{
	Table: "bose_command", Key: []string{"process_key", "wait_id"}, Required: []string{"kind", "process_id", "subprocess_id", "idempotency_key", "spec"},
	Set: []string{"state", "due_at", "launches", "tries", "last_error", "job_try"},
}

// save writes the changes, and queues the results.
func (b *batch) save() {
	const width = 13
	args := make([]any, 0, width*len(b.changed))
	for _, c := range b.changed {
		var try any
		if c.Kind == model.Job {
			try = b.Json(c.jobTry)
		}
		args = append(args, int64(c.Token.Process), int64(c.Wait), string(c.Kind), c.ProcessID, c.Subprocess, c.Key, []byte{0},
			c.state, c.due, int64(c.Token.Launch), int64(c.Tries), store.OrNull(c.lastError), try)
	}
	b.UpdateRows(commandChange, args)
	history.AppendToLocked(b.Tx, b.notes)
	queue.Insert(b.Tx, b.results...)
}

// readSpec fills in a command's Spec. If that is damaged, it ends the command and says false.
func (b *batch) readSpec(c *commandRow) bool {
	if c.storedSpec == nil {
		b.First("SELECT spec FROM bose_command"+ofCommand, c.Token.Process, c.Wait).Scan(&c.storedSpec)
	}
	err := json.Unmarshal(c.storedSpec, &c.Spec)
	if err != nil {
		cause := fmt.Sprint("the stored command is damaged: ", err)
		b.note(c, cause)
		b.finish(c, model.CallResult{Error: cause, Status: -1})
	}
	return err == nil
}

// note adds a remark to the log of a command's process, unless the text is empty or it has none.
func (b *batch) note(c *commandRow, text string) {
	if text == "" || c.Token.Process == model.AlertsKey {
		return
	}
	entry := history.NoteEntry(b.Tx, "%s", text)
	entry.Subprocess = c.Subprocess
	b.notes[c.Token.Process] = append(b.notes[c.Token.Process], entry)
}

// finish marks a command done, and tells its waiter what it needs to know.
func (b *batch) finish(c *commandRow, result model.CallResult) {
	if c.Token.Process == model.AlertsKey {
		b.finishAlert(c, result.Error)
		return
	}
	b.set(c, done, c.due)
	unawaited := c.Kind == model.Call || c.Kind == model.Notice
	if unawaited { // nothing launches it again
		b.Exec("UPDATE bose_command SET spec = ''"+ofCommand, c.Token.Process, c.Wait)
	}
	kind := model.KindResult
	if c.Kind == model.Callback {
		kind = model.KindExit
	}
	if c.closed || unawaited || c.Kind == model.Callback && result.Error == "" {
		return
	}
	result.Tries = c.Tries
	trigger := model.Trigger{Kind: kind, Wait: c.Wait, Subprocess: c.Subprocess, Data: b.Json(result)}
	b.results = append(b.results, queue.Row{Trigger: trigger, Process: c.Token.Process, ProcessID: c.ProcessID})
}
