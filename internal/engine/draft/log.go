package draft

import (
	"fmt"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
)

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
	if o.Log == nil {
		o.Log = make([]model.Entry, 0, 4)
	}
	o.Log = append(o.Log, e)
}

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
