// Package draft gathers the outcome of a turn while it runs: its log, and what
// it asks of the store. It counts the bytes, and keeps texts within their limits.
package draft

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

const (
	// RecordSize is about what one record of an outcome takes, without its texts.
	RecordSize = 128
	// Large is the size at which a turn takes no further trigger.
	Large = 4 << 20
)

// Outcome is an outcome in the making. Its slices only grow, so a copy that is
// taken between two steps is a point to which the turn can return.
type Outcome struct {
	model.Outcome
	// Size is about how many bytes it holds.
	Size int
	// Now is the host's clock.
	Now func() time.Time

	// output belongs to the log's last entry, and becomes its text when flushed.
	output []byte
	// written counts this step's bytes of write, and noted those of debug and warning.
	written, noted int
}

// Queue adds one of the engine's own triggers, due now unless it says otherwise.
func (o *Outcome) Queue(tr model.Trigger) {
	if now := o.Now(); tr.Due.Before(now) {
		tr.Due = now
	}
	o.Size += RecordSize
	o.Queued = append(o.Queued, tr)
}

// Reply answers the caller who waits for a trigger, with JSON.
func (o *Outcome) Reply(id model.TriggerID, result string) {
	o.Size += len(result)
	o.Replies = append(o.Replies, model.Reply{Trigger: id, Result: result})
}

// ReplyError tells the caller who waits for a trigger why there is no result.
func (o *Outcome) ReplyError(id model.TriggerID, why string) {
	o.Replies = append(o.Replies, model.Reply{Trigger: id, Error: OneLine(why, MaxCause)})
}

// Record adds an entry to the process's log.
func (o *Outcome) Record(e model.Entry) {
	o.FlushOutput()
	if e.At.IsZero() {
		e.At = o.Now()
	}
	o.Size += RecordSize + len(e.Label) + len(e.Text) + 16*len(e.Others)
	if e.For != nil {
		o.Size += RecordSize + len(e.For.Subject)
	}
	if len(o.Log) == cap(o.Log) { // append would grow a long log by a quarter at a time, and so copy it far more often
		o.Log = append(make([]model.Entry, 0, max(2, 2*len(o.Log))), o.Log...)
	}
	o.Log = append(o.Log, e)
}

// ExpectSteps makes room in the log for so many steps, most of which record their beginning and their end.
func (o *Outcome) ExpectSteps(n int) { o.Log = slices.Grow(o.Log, 2*n+n/8) }

// Note adds a remark of the engine to the log.
func (o *Outcome) Note(subprocess, text string) {
	o.Record(model.Entry{Kind: model.Note, Subprocess: subprocess, Text: Clip(text, maxNote)})
}

// BeginStep gives the next step the whole of [limits] turn_output.
func (o *Outcome) BeginStep() { o.written, o.noted = 0, 0 }

// Print takes what a subprocess passes to write.
func (o *Outcome) Print(subprocess string, text []byte, limit int) error {
	o.written += len(text)
	if o.written > limit {
		return fmt.Errorf("the output passes the limit of %d bytes for one turn: "+
			"write less, call flow_checkpoint() on the way, or raise [limits] turn_output", limit)
	}
	if len(o.output) == 0 && len(text) > 0 {
		o.Record(model.Entry{Kind: model.Output, Subprocess: subprocess})
	}
	o.output = append(o.output, text...)
	o.Size += len(text)
	return nil
}

// Debug takes a line of debug or warning. Past the limit such lines are left
// out, since they are no reason to fail a flow.
func (o *Outcome) Debug(subprocess string, line []byte, limit int) {
	if o.noted > limit {
		return
	}
	text := strings.TrimSuffix(string(line), "\n")
	o.noted += RecordSize + min(len(line), maxNote)
	if o.noted > limit {
		text = "further debug and warning lines of this turn are left out: they pass [limits] turn_output"
	}
	o.Note(subprocess, text)
}

// FlushOutput ends the entry that Print adds to.
func (o *Outcome) FlushOutput() {
	if len(o.output) > 0 {
		o.Log[len(o.Log)-1].Text = string(o.output)
		o.output = o.output[:0]
	}
}
