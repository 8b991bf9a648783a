package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/trace"
	"github.com/bose-workflow/bose/internal/web/frame"
)

// These pages each show in full one thing that a process's page cuts short.

// A variableRow is a variable, with the address of its whole value if that is cut short.
type variableRow struct {
	processes.Variable
	Whole string
}

// Rows takes the variables of a subprocess, or with "" the globals.
func (p processView) Rows(subprocess string, variables []processes.Variable) []variableRow {
	return ops.Mapped(variables, func(variable processes.Variable) variableRow {
		row := variableRow{Variable: variable}
		// A name alone does not tell apart the variables of two calls.
		twins := slices.ContainsFunc(variables, func(other processes.Variable) bool { return other.Name == variable.Name && other != variable })
		if strings.Contains(variable.Value, "...") && !twins {
			row.Whole = frame.Link("/process/value", "id", p.ID, "name", variable.Name, "subprocess", subprocess)
		}
		return row
	})
}

type valueView struct{ ID, Name, Text string }

// valuePage shows a variable, what a trigger carries, or the result.
func valuePage(v *frame.Visit) (err error) {
	view := valueView{ID: v.Query("id"), Name: v.Query("name")}
	if view.Name == "" {
		view.Name, view.Text, err = storedText(v, view.ID)
	} else {
		subprocess := cmp.Or(v.Query("subprocess"), processes.GlobalScope)
		var value json.RawMessage
		value, err = processes.Value(v.R.Context(), v.Ops, view.ID, subprocess, view.Name)
		view.Text = laidOut(string(value))
	}
	if err != nil {
		return err
	}
	return v.Show(frame.Page{Template: "value", Title: view.Name, Section: "/processes", Body: view})
}

// storedText gives the content of the trigger that the address names, or else the result.
func storedText(v *frame.Visit, id string) (name, text string, err error) {
	d, err := processes.Show(v.R.Context(), v.Ops, id)
	event := v.Query("event")
	if err != nil || event == "" {
		return v.Say("Result"), laidOut(string(d.Result)), err
	}
	for _, trigger := range slices.Concat(d.Incidents, d.Failed, d.Messages, d.Triggers) {
		if strconv.FormatInt(int64(trigger.Event), 10) == event {
			parts := slices.DeleteFunc([]string{trigger.Dump, trigger.Code, laidOut(trigger.Data)}, func(part string) bool { return part == "" })
			if trigger.Dump == "" && trigger.Cause != "" {
				parts = slices.Insert(parts, 0, trigger.Cause)
			}
			return v.Word(trigger.Kind), strings.Join(parts, "\n\n"), nil
		}
	}
	return "", "", v.Refuse(http.StatusNotFound, "That trigger has left the queue.")
}

// laidOut indents JSON, unless it is so deep that this would multiply its size.
func laidOut(text string) string {
	const deepest = 20
	depth := 0
	for i := 0; i < len(text) && depth <= deepest; i++ {
		switch text[i] {
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(0, depth-1)
		}
	}
	var out bytes.Buffer
	if depth > deepest || json.Indent(&out, []byte(text), "", "  ") != nil {
		return text
	}
	return out.String()
}

type pictureView struct {
	ID             string
	Full, TooLarge bool
}

// Address is that of the picture itself.
func (p pictureView) Address() string {
	if p.Full {
		return frame.Link("/process/trace.svg", "id", p.ID, "full", "1")
	}
	return frame.Link("/process/trace.svg", "id", p.ID)
}

// picturePage shows the trace in a frame that zooms. One that is too large with every step is shown folded.
func picturePage(v *frame.Visit) error {
	p, err := processes.Find(v.R.Context(), v.Ops, v.Query("id"))
	if err != nil {
		return err
	}
	view := pictureView{ID: p.ID, Full: v.Query("full") != ""}
	if view.Full {
		_, err := v.Pictures.Picture(v.R.Context(), v.Ops, p.ID, trace.FormatSVG, true) // the cache keeps it, and it tells of any other error itself
		view.TooLarge = errors.Is(err, ops.TooLarge)
		view.Full = !view.TooLarge
	}
	return v.Show(frame.Page{Template: "picture", Title: p.ID, Section: "/processes", Body: view})
}
