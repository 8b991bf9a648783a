package trace

import (
	"cmp"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
)

// A waitLook gives a kind of wait its shape, and words that need no knowledge of BOSE.
type waitLook struct {
	shape shape
	words string
	// verb replaces the "for" of the wait's text, as in "for the lock stock", and that text is then shown in place of
	// words. Without a verb the text is left out.
	verb string
	// usualEnd is how the text of an ordinary wake-up begins. Such a wake-up is not shown.
	usualEnd string
}

var waitLooks = map[model.WaitKind]waitLook{
	model.WaitSleep:      {shapeEvent, "Wait to be continued", "", "continue"},
	model.WaitTimer:      {shapeTimer, "Wait for a time", "", "timer"},
	model.WaitCallback:   {shapeEvent, "Wait for a program's answer", "Wait for", "continue"},
	model.WaitCheckpoint: {shapePassage, "Checkpoint", "", "committed"},
	model.WaitLock:       {shapeEvent, "Wait for a lock", "Wait for", "got the lock"},
	model.WaitMessage:    {shapeEvent, "Wait for a message", "Wait for", "message "},
	model.WaitSelect:     {shapeEvent, "Wait for the first of several events", "Wait for", ""},
	model.WaitRun:        {shapeAction, "Run a program", "Run", "result"},
	model.WaitHTTP:       {shapeAction, "Call a web service", "Call", "result"},
	model.WaitJob:        {shapeAction, "Job for a worker", "Do", "result"},
	model.WaitProcess:    {shapeEvent, "Wait for another process", "Wait for", "done"},
	model.WaitTask:       {shapeEvent, "Task for a person", "", ""},
	model.WaitMap:        {shapeEvent, "Wait for all items", "", "done"},
	model.WaitCommit:     {shapePassage, "Save to the database", "", "committed"},
}

func waitStep(e model.Entry) *step {
	look := waitLooks[e.Wait]
	label, words, deadline := e.Label, cmp.Or(look.words, "Wait"), ""
	subject := e.Text
	if i := strings.LastIndex(subject, " until "); i >= 0 && startsWithDigit(subject[i+len(" until "):]) {
		subject, deadline = subject[:i], subject[i+1:]
	}
	if what, found := strings.CutPrefix(subject, "for "); found && look.verb != "" {
		words = look.verb + " " + what
	} else if e.Wait == model.WaitTimer && e.Text != "" {
		words = "Wait " + e.Text
	}
	// If the script gave no label, the engine has put the wait's subject there. The words name that already, so it is
	// shown once.
	if lead, found := strings.CutSuffix(words, " "+label); found && look.verb != "" {
		label, words = "", lead+" “"+label+"”"
	} else if strings.Contains(words, " the message "+label+" or ") {
		label = ""
	}
	s := &step{shape: cmp.Or(look.shape, shapeEvent), line: e.Line, from: e.At}
	s.name, s.notes = nameAndNotes(label, words, deadline)
	return s
}

func startsWithDigit(text string) bool { return text != "" && text[0] >= '0' && text[0] <= '9' }

// outcome says how a wait ended, unless it ended in the usual way.
func outcome(kind model.WaitKind, text string) []string {
	if usual := waitLooks[kind].usualEnd; text == "" || usual != "" && strings.HasPrefix(text, usual) {
		return nil
	}
	return []string{"→ " + text}
}
