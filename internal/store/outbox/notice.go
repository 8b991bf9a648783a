package outbox

import (
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

// This file is the side of the outbox for what BOSE itself has to tell. Nothing waits for a notice.
//
// A task's mail is a command of the task's process, under a wait id below 0, which no turn gives out.
// An alert's notice has model.AlertsKey for its process, and the alert's name for its subprocess. Those of one
// alert to one address are a line with consecutive wait ids. Each is held until the one before it has
// ended, so that "it is over" never comes first. A line keeps an ended notice only while its last one was given up.

// lineBits is how many of a wait id's low bits count the notices of a line.
const lineBits = 24

const insertNotice = "INSERT INTO bose_command (process_key, wait_id, state, due_at, kind, process_id, subprocess_id, idempotency_key, spec)"

// A Notice is one for the outbox.
type Notice struct {
	Key  string // its idempotency key
	Spec model.CommandSpec
}

// A TaskMail is a notice about a task of a process.
type TaskMail struct {
	Notice
	Process               model.ProcessKey
	ProcessID, Subprocess string
}

// InsertTaskMails queues mails, whose processes live on the transaction's shard.
func InsertTaskMails(t *store.Tx, mails []TaskMail) {
	var args []any
	for _, m := range mails {
		args = append(args, int64(m.Process), -1-rand.Int64N(1<<62), scheduled, t.Now(), string(model.Notice), m.ProcessID, m.Subprocess, m.Key, []byte(t.Json(m.Spec)))
	}
	t.InsertRows(insertNotice, 9, args, "")
}

// InsertAlert queues an alert's notice. number counts up by one from each of the alert's notices to its next.
func InsertAlert(t *store.Tx, alert string, number int64, n Notice) {
	line := sha256.Sum256([]byte(alert + "\n" + n.Spec.Notice.To))
	wait := int64(binary.BigEndian.Uint64(line[:])>>(lineBits+1)<<lineBits) + number%(1<<lineBits)
	state := scheduled
	// The write makes the end of the one before either come first, or see this one.
	if t.Change("UPDATE bose_command SET answered_by = 1"+ofCommand+" AND /*+ NO INDEX */ state <> 'D'", model.AlertsKey, wait-1) > 0 {
		state = held
	}
	t.InsertRows(insertNotice, 9, []any{int64(model.AlertsKey), wait, state, t.Now(), string(model.Notice), store.Main, alert, n.Key, []byte(t.Json(n.Spec))}, "")
}

const ofAlert = "bose_command WHERE process_key = ? AND subprocess_id = ?"

// DropAlert deletes the notices of an alert.
func DropAlert(t *store.Tx, alert string) { t.Exec("DELETE FROM "+ofAlert, model.AlertsKey, alert) }

// HurryAlert makes those of an alert's notices due that wait for another try, and forgets the errors so far.
func HurryAlert(t *store.Tx, alert string) {
	t.Exec("DELETE FROM "+ofAlert+" AND /*+ NO INDEX */ state = 'D'", model.AlertsKey, alert)
	t.Exec("UPDATE bose_command SET due_at = ?, last_error = NULL WHERE process_key = ? AND subprocess_id = ? AND /*+ NO INDEX */ state = 'Q'",
		t.Now(), model.AlertsKey, alert)
}

// A Backlog is what an alert has not delivered.
type Backlog struct {
	Waiting int
	Error   string // why the last try of a notice failed, whether or not it will have another
}

// Backlogs gives the backlog of each alert that has one.
func Backlogs(q *store.Query) map[string]Backlog {
	backlogs := map[string]Backlog{}
	for r := range q.Rows("SELECT subprocess_id, COUNT(CASE WHEN state <> 'D' THEN 1 END), MAX(last_error) FROM bose_command WHERE process_key = ? GROUP BY subprocess_id", model.AlertsKey) {
		var alert string
		var b Backlog
		r.Scan(&alert, &b.Waiting, &b.Error)
		backlogs[alert] = b
	}
	return backlogs
}

// outdated says that a command is the mail of a task which takes no answer any more.
func (b *batch) outdated(c *commandRow) bool {
	return c.Kind == model.Notice && c.Spec.Notice.Task != 0 &&
		!b.Exists("SELECT 1 FROM bose_task /*+ INDEX bose_task_process */"+ofCommand+" AND state = 'open' AND due_at > ?", c.Token.Process, c.Spec.Notice.Task, b.Now())
}

// finishAlert ends a notice of an alert, and lets the next of its line go.
func (b *batch) finishAlert(c *commandRow, cause string) {
	last := c.Wait
	if cause != "" {
		last, c.lastError = last-1, clipped(cause)
		b.set(c, done, c.due)
	}
	b.Exec("DELETE FROM bose_command WHERE process_key = ? AND wait_id BETWEEN ? AND ?", model.AlertsKey, c.Wait>>lineBits<<lineBits, last)
	b.Exec("UPDATE bose_command SET state = 'Q'"+ofCommand+" AND /*+ NO INDEX */ state = 'H'", model.AlertsKey, c.Wait+1)
}
