package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/waits"
)

// An Event is what happens to a process in one step. Saved tests hold these words.
type Event string

// The events.
const (
	Start     Event = "start"
	Success   Event = "reply"   // Name is the function that was called
	Failure   Event = "failure" // of a call, after all its tries
	Answer    Event = "answer"  // Name is the choice, and Data holds the fields
	Arrival   Event = "message"
	Continue  Event = "continue"
	Deadline  Event = "deadline"
	Granted   Event = "lock"
	LockTaken Event = "lock taken" // flow_create_lock gives 0
	Cancel    Event = "cancel"
	GoOn      Event = "go on" // the next trigger that the process has queued for itself
)

// Events lists them all.
var Events = []Event{Start, Success, Failure, Answer, Arrival, Continue, Deadline, Granted, LockTaken, Cancel, GoOn}

// A Step is an event, and the results of the calls that the script then makes at once.
type Step struct {
	Event      Event
	Subprocess string
	Name       string
	Data       string        // JSON, or "" for none
	After      time.Duration // passes before the event
	Calls      []Result      // in their order, without those that are an empty success

	// The rest is for the step's words.
	waiter *waiter
	passed time.Duration
}

// A Result is what became of a call that does not wait.
type Result struct {
	Number   int // of the call in its step, from 1
	Function string
	Fails    bool
	Reply    string // JSON

	subject string
	line    int
}

// A trail is a path, from its end. The empty one is nil.
type trail struct {
	before *trail
	step   Step
}

// finding gives the finding at the end of a path.
func (t *trail) finding(wrong fault) Finding {
	f := Finding{Kind: wrong.kind, Message: wrong.message, Line: Line{wrong.place.File, wrong.place.Line}}
	for ; t != nil; t = t.before {
		f.Steps = append(f.Steps, t.step)
	}
	slices.Reverse(f.Steps)
	for _, step := range f.Steps {
		f.Path = append(f.Path, step.Words()...)
	}
	return f
}

// String gives the path on one line.
func (t *trail) String() string { return strings.Join(t.finding(fault{}).Path, "; ") }

// maxWords is the most bytes that a path shows of one value or call.
const maxWords = 200

func brief(text string) string { return draft.OneLine(text, maxWords) }

// Words tells of the event, and then of each of its results.
func (s Step) Words() []string {
	words := s.eventWords()
	if s.waiter != nil {
		words += fmt.Sprintf(" (line %d)", s.waiter.place.Line)
	}
	if s.passed > 0 {
		words = lengthOf(s.passed) + " later, " + words
	}
	lines := []string{words}
	for _, r := range s.Calls {
		lines = append(lines, fmt.Sprintf("%s %s (line %d)", strings.TrimSpace(r.Function+" "+brief(r.subject)), outcomeWords(r.Fails, r.Reply), r.line))
	}
	return lines
}

func outcomeWords(fails bool, reply string) string {
	switch {
	case fails:
		return "fails"
	case reply == "":
		return "succeeds, with an empty reply"
	}
	return "gives " + brief(reply)
}

func (s Step) eventWords() string {
	w, with := s.waiter, ""
	if s.Data != "" {
		with = " with " + brief(s.Data)
	}
	switch s.Event {
	case Start:
		return "it starts" + cmp.Or(with, " without data")
	case Success, Failure:
		if w.cancelled && w.kind != model.WaitCommit {
			return fmt.Sprintf("%s: %s ends, too late", w.id, brief(w.call))
		}
		return fmt.Sprintf("%s: %s %s", w.id, brief(w.call), outcomeWords(s.Event == Failure, s.Data))
	case Answer:
		return fmt.Sprintf("%s: %s answers %q%s to the task %q", w.id, answerer(w.task), s.Name, with, brief(w.task.Title))
	case Arrival:
		return fmt.Sprintf("the message %q arrives%s", s.Name, with)
	case Continue:
		return w.id + ": a continue wakes it" + with
	case Deadline:
		return w.id + ": " + w.deadlineWords()
	case Granted:
		return fmt.Sprintf("%s: it gets the lock %q", w.id, w.subject)
	case LockTaken:
		return fmt.Sprintf("%s: it finds the lock %q taken", w.id, w.subject)
	case Cancel:
		return "the process is cancelled"
	}
	if w == nil {
		return fmt.Sprintf("the message %q, which was sent earlier, is delivered", s.Name)
	}
	return w.id + ": it goes on"
}

func (w *waiter) deadlineWords() string {
	switch w.kind {
	case model.WaitTimer:
		return "its sleep is over"
	case model.WaitTask:
		return fmt.Sprintf("nobody has answered the task %q", brief(w.task.Title))
	}
	wait := model.Wait{Kind: w.kind, Subject: w.subject, Messages: model.Names{First: w.names}, Ends: model.Names{First: w.targets}}
	return "it has waited in vain " + waits.English.Wait(wait)
}

// lengthOf spells a time in the units that it needs.
func lengthOf(d time.Duration) string {
	var parts []string
	for _, unit := range []struct {
		name   string
		length time.Duration
	}{{"day", 24 * time.Hour}, {"hour", time.Hour}, {"minute", time.Minute}, {"second", time.Second}} {
		switch n := d / unit.length; {
		case n == 1:
			parts = append(parts, "1 "+unit.name)
		case n > 1:
			parts = append(parts, fmt.Sprintf("%d %ss", int64(n), unit.name))
		}
		d %= unit.length
	}
	return cmp.Or(strings.Join(parts, " "), "a moment")
}
