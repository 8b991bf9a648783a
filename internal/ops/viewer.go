package ops

import (
	"regexp"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
)

// For gives the installation as a role may see it. A viewer sees where each
// process stands, but not its variables, data, result or dumps. What a role may
// do is for the caller to check.
func (o *Ops) For(role Role) *Ops {
	seen := *o
	seen.withholds = role == RoleViewer
	return &seen
}

// quotedValue matches the ways in which a cause quotes a script's data: as a
// text, as a container that was thrown, and as the last words of a command.
var quotedValue = regexp.MustCompile(`(?s)(")(?:[^"\\]|\\.)*"?|(uncaught \w+: )\[.*|(; it said: ).*`)

// cause gives the cause of a failure, for a viewer without the values that it quotes.
func (o *Ops) cause(text string) string {
	if !o.withholds {
		return text
	}
	return quotedValue.ReplaceAllString(text, "$1$2$3...$1")
}

// stackLine matches a call in the stack of a dump.
var stackLine = regexp.MustCompile(`(?m)^  at \S.*:\d+\b.*$`)

func (o *Ops) visibleTrigger(e QueueEntry) QueueEntry {
	e.Stack = strings.Join(stackLine.FindAllString(e.Dump, -1), "\n")
	if o.withholds {
		e.Code, e.Data, e.Dump, e.Cause = "", "", "", o.cause(e.Cause)
	}
	return e
}

func (o *Ops) visibleDetail(d Detail) Detail {
	if !o.withholds {
		return d
	}
	d.Withheld, d.Result, d.Variables = true, jsonOrNull(""), []Variable{}
	if d.Error != nil {
		d.Error = &d.Cause
	}
	for i := range d.Subprocesses {
		d.Subprocesses[i].Variables = nil
	}
	return d
}

func (o *Ops) visibleEntry(e model.Entry) model.Entry {
	switch {
	case !o.withholds:
	case e.Kind == model.StepRequest:
		e.Text = "" // the request's code
	case e.Kind == model.StepError:
		e.Text = o.cause(e.Text)
	}
	return e
}
