package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/engine/preview"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/previews"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/repairs"
	"github.com/bose-workflow/bose/internal/web/frame"
)

// FailedData gives the oldest incident whose data a retry can replace, or nil.
func (p processView) FailedData() *processes.QueueEntry {
	i := slices.IndexFunc(p.Incidents, func(e processes.QueueEntry) bool { return processes.TakesData(e.Kind) })
	if i < 0 {
		return nil
	}
	return &p.Incidents[i]
}

// resultForms are what the form for a result holds at first.
var resultForms = map[model.WaitKind]string{
	model.WaitHTTP: `{"status": 200, "body": ""}`, model.WaitRun: `{"stdout": ""}`, model.WaitJob: `{}`, model.WaitCommit: `[{"changes": 1, "rows": []}]`,
}

type failedCall struct{ Subprocess, Form string }

// FailedCall gives the first failed call that can be given a result, or nil.
func (p processView) FailedCall() *failedCall {
	for _, s := range p.Subprocesses {
		if s.Error != "" && processes.TakesResult(s.For) {
			return &failedCall{s.ID, resultForms[s.For.Kind]}
		}
	}
	return nil
}

// Likely gives the subprocess that an operator most likely wants to repair: one that has failed, or else the first alive.
func (p processView) Likely() string {
	if len(p.Alive) == 0 {
		return model.MainSubprocess
	}
	return p.Alive[max(0, slices.IndexFunc(p.Alive, func(s processes.Subprocess) bool { return s.Error != "" }))].ID
}

func retryCorrected(retry func(context.Context, *ops.Ops, string, repairs.Correction) (repairs.Repair, error)) func(*frame.Visit, string, model.Seen) (frame.Notice, error) {
	return func(v *frame.Visit, id string, seen model.Seen) (frame.Notice, error) {
		_, err := retry(v.R.Context(), v.Ops, id, repairs.Correction{JSON: v.Typed("json"), Subprocess: v.Typed("subprocess"), Seen: seen, By: v.Token.Name})
		if errors.Is(err, ops.Invalid) || errors.Is(err, ops.TooLarge) {
			err = frame.Blame("json", err)
		}
		return "retried", err
	}
}

func move(v *frame.Visit, id string, seen model.Seen) (frame.Notice, error) {
	line, _ := strconv.Atoi(typedWord(v, "line"))
	if line < 1 {
		return "", frame.Blame("line", v.Refuse(http.StatusBadRequest, "Write the number of a line."))
	}
	values, err := typedValues(v)
	if err != nil {
		return "", err
	}
	allowLongWork(v)
	moved, err := repairs.MoveTo(v.R.Context(), v.Ops, id, v.Typed("subprocess"), line, values, seen, v.Token.Name)
	if len(moved.Warnings) > 0 {
		return "moved with warnings", err
	}
	return "moved", err
}

func set(v *frame.Visit, id string, seen model.Seen) (frame.Notice, error) {
	values, err := typedValues(v)
	if err != nil {
		return "", err
	}
	if len(values) == 0 {
		return "", frame.Blame("values", v.Refuse(http.StatusBadRequest, "Fill this in."))
	}
	allowLongWork(v)
	_, err = repairs.Set(v.R.Context(), v.Ops, id, v.Typed("subprocess"), values, seen, v.Token.Name)
	return "set", err
}

func typedValues(v *frame.Visit) (map[string]json.RawMessage, error) {
	values, err := repairs.NamedValues("each line", typedLines(v, "values"))
	if err != nil {
		return nil, frame.Blame("values", err)
	}
	return values, nil
}

// typedLines gives the lines of a field that are not blank.
func typedLines(v *frame.Visit, field string) []string {
	return slices.DeleteFunc(ops.Mapped(strings.Split(v.Typed(field), "\n"), strings.TrimSpace), func(line string) bool { return line == "" })
}

// typedVersion reads the field "to", which is 0 if it is empty.
func typedVersion(v *frame.Visit) (int, error) {
	text := typedWord(v, "to")
	version, _ := strconv.Atoi(text)
	if text != "" && version < 1 {
		return 0, frame.Blame("to", v.Refuse(http.StatusBadRequest, "Write the number of a version."))
	}
	return version, nil
}

type previewView struct {
	ID      string
	Preview *previews.Preview // nil if the form was refused
}

var previewWarnings = map[string]frame.Phrase{
	preview.AsIfRetried:    frame.Phrase("The process has an incident, so this is what a retry would do."),
	preview.PlanLeftOver:   frame.Phrase("Some of the results or answers were not needed."),
	preview.FilesUnchanged: frame.Phrase("No file was changed, so what the preview reads from files may be out of date."),
}

// previewPage shows what a process would do, with what the form says the outside world does.
func previewPage(v *frame.Visit) (err error) {
	view := previewView{ID: v.Query("id")}
	if _, err := processes.Find(v.R.Context(), v.Ops, view.ID); err != nil {
		return err
	}
	if v.R.Method == http.MethodPost {
		v = v.With(frame.Form{Action: "preview", Typed: v.R.PostForm})
	}
	plan := previews.Plan{
		Messages: ops.Mapped(typedLines(v, "messages"), previews.ParseMessage), Answers: ops.Mapped(typedLines(v, "answers"), previews.ParseAnswer),
		Replies: ops.Mapped(typedLines(v, "replies"), func(line string) json.RawMessage { return json.RawMessage(line) }),
		Until:   typedWord(v, "until"),
	}
	var shown previews.Preview
	plan.To, err = typedVersion(v)
	if err == nil {
		allowLongWork(v)
		shown, err = previews.Run(v.R.Context(), v.Ops, view.ID, plan)
	}
	switch p := v.Refusal(err); {
	case p != nil:
		v = v.With(v.RefusedForm(err, p))
	case err != nil:
		return err
	default:
		shown.Warnings = ops.Mapped(shown.Warnings, func(w string) string { return cmp.Or(previewWarnings[w].In(v), w) })
		view.Preview = &shown
	}
	return v.Show(frame.Page{Template: "preview", Title: v.Say("Preview"), Section: "/processes", Body: view})
}
