package engine

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/model"
)

// The most bytes of the texts that the engine writes for people.
const (
	maxLabel = 500
	maxCause = 2000
	maxNote  = 16 << 10
	maxDump  = 60 << 10
)

// recordSize is about what one record of an outcome takes, without its texts.
const recordSize = 128

// journal gathers what a step prints.
type journal struct {
	// output belongs to the log's last entry, and becomes its text when flushed.
	output []byte
	// written and noted count the bytes of write, and of debug and warning.
	written, noted int
}

// record adds an entry to the process's log.
func (t *turn) record(e model.Entry) {
	t.flushOutput()
	if e.At.IsZero() {
		e.At = t.now()
	}
	t.size += recordSize + len(e.Label) + len(e.Text) + 16*len(e.Others)
	if e.For != nil {
		t.size += recordSize + len(e.For.Subject)
	}
	if t.out.Log == nil {
		t.out.Log = make([]model.Entry, 0, 4)
	}
	t.out.Log = append(t.out.Log, e)
}

func (t *turn) note(subprocess, text string) {
	t.record(model.Entry{Kind: model.Note, Subprocess: subprocess, Text: clip(text, maxNote)})
}

func (t *turn) flushOutput() {
	if len(t.output) > 0 {
		t.out.Log[len(t.out.Log)-1].Text = string(t.output)
		t.output = t.output[:0]
	}
}

func (t *turn) runningID() string {
	if t.running == nil {
		return ""
	}
	return t.running.id
}

func others(id string) []string {
	if id == "" {
		return nil
	}
	return []string{id}
}

// outputWriter takes what write prints.
type outputWriter turn

func (w *outputWriter) Write(p []byte) (int, error) {
	t := (*turn)(w)
	limit := t.engine.config.Limits.TurnOutput
	if t.written += len(p); t.written > limit {
		return 0, fmt.Errorf("the output passes the limit of %d bytes for one turn: "+
			"write less, call flow_checkpoint() on the way, or raise [limits] turn_output", limit)
	}
	if len(t.output) == 0 && len(p) > 0 {
		t.record(model.Entry{Kind: model.Output, Subprocess: t.runningID()})
	}
	t.output = append(t.output, p...)
	t.size += len(p)
	return len(p), nil
}

// noteWriter takes the lines of debug and warning. Past the limit they are left
// out, since they are no reason to fail a flow.
type noteWriter turn

func (w *noteWriter) Write(p []byte) (int, error) {
	t := (*turn)(w)
	limit := t.engine.config.Limits.TurnOutput
	if t.noted <= limit {
		text := strings.TrimSuffix(string(p), "\n")
		if t.noted += recordSize + min(len(p), maxNote); t.noted > limit {
			text = "further debug and warning lines of this turn are left out: they pass [limits] turn_output"
		}
		t.note(t.runningID(), text)
	}
	return len(p), nil
}

// clip gives valid UTF-8 of at most limit bytes.
func clip(text string, limit int) string {
	const ellipsis = "..."
	text = strings.ToValidUTF8(text[:min(len(text), limit+utf8.UTFMax)], "\uFFFD")
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}

// oneLine is clip for a text that must stay on one line.
func oneLine(text string, limit int) string {
	text = clip(text, limit)
	if strings.ContainsAny(text, "\r\n") {
		return strings.Join(strings.Fields(text), " ")
	}
	return text
}
