// Package waits keeps what a process waits for as data, and puts it into words where it is shown.
//
// A new kind of wait needs a case in Words.subject, and that case's phrase in the console's
// Japanese. Its fields are stored by their tags in model.Wait.
package waits

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/model"
)

// Words is a language: it fills in the English format, or its translation. Times are written in the zone that they carry.
type Words func(format string, args ...any) string

// English is the language of the commands and the API.
var English Words = fmt.Sprintf

// Line says what a process waits for, such as "main: for the lock stock; side: for a continue".
func (say Words) Line(waiting model.Waiting) string {
	var parts []string
	for _, w := range waiting.Waits {
		if w.Subprocess == "" {
			parts = append(parts, say.Wait(w))
		} else {
			parts = append(parts, w.Subprocess+": "+say.Wait(w))
		}
	}
	if waiting.More > 0 {
		parts = append(parts, say("%s more", strconv.Itoa(waiting.More)))
	}
	return strings.Join(parts, "; ")
}

// Wait says what a subprocess waits for, such as "for the message paid until 2027/04/01 09:00:00".
func (say Words) Wait(w model.Wait) string {
	until := w.UntilText
	if !w.Until.IsZero() {
		until = civil.Stamp(w.Until)
	}
	var text string
	switch {
	case w.Kind == model.WaitTimer && w.Subject != "":
		text = say("until %s, then for the lock %s", until, w.Subject)
	case w.Kind == model.WaitTimer:
		text = say("until %s", until)
	case until != "":
		text = say("%s until %s", say.subject(w), until)
	default:
		text = say.subject(w)
	}
	if w.Label != "" {
		text += " (" + w.Label + ")"
	}
	if w.Cancelled {
		text = say("being cancelled, after the wait %s", text)
	}
	return text
}

func (say Words) subject(w model.Wait) string {
	switch w.Kind {
	case model.WaitSleep:
		return say("for a continue")
	case model.WaitJoin:
		return say("for %s", cmp.Or(say.Names(w.Ends), say("subprocesses that have ended")))
	case model.WaitCheckpoint, model.WaitCommit:
		return say("for the commit")
	case model.WaitCallback:
		return say("for the answer of %s", w.Subject)
	case model.WaitRun, model.WaitHTTP:
		return say("for %s", w.Subject)
	case model.WaitJob:
		return say("for a job in %s", w.Subject)
	case model.WaitLock:
		return say("for the lock %s", w.Subject)
	case model.WaitProcess:
		return say("for the process %s", w.Subject)
	case model.WaitTask:
		return say("for the task %s", w.Subject)
	case model.WaitMessage, model.WaitSelect:
		return say.events(say.Names(w.Messages), say.Names(w.Ends))
	case model.WaitMap:
		return say("for %s of %s items", strconv.Itoa(w.Left), strconv.Itoa(w.Items))
	case model.WaitDispatcher:
		return say("for a dispatcher")
	case model.WaitMemory:
		return say("for memory: other turns hold all of [dispatcher] memory_budget")
	case model.WaitStatements:
		return say("for the statements of flow_transaction, which are slow or wait for a locked row")
	default:
		return w.Subject
	}
}

func (say Words) events(messages, ends string) string {
	switch {
	case messages != "" && ends != "":
		return say("for the message %s or the end of %s", messages, ends)
	case messages != "":
		return say("for the message %s", messages)
	case ends != "":
		return say("for the end of %s", ends)
	}
	return say("for its time")
}

// Names lists names, such as "a, b, c and 4 more".
func (say Words) Names(names model.Names) string {
	text := strings.Join(names.First, ", ")
	if names.More > 0 {
		return say("%s and %s more", text, strconv.Itoa(names.More))
	}
	return text
}
