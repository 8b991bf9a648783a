package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/repairs"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/web/frame"
)

// onProcess makes a route of an operator's action. A refusal shows the process again, with the form as it was typed.
func onProcess(act func(v *frame.Visit, id string, seen model.Seen) (frame.Notice, error)) func(*frame.Visit) error {
	return func(v *frame.Visit) error {
		id := v.Query("id")
		seen, err := addressedSeen(v)
		if err != nil {
			return err
		}
		did, err := act(v, id, seen)
		if err != nil {
			return v.ShowRefused(err, processPage)
		}
		return v.Done(did, id, frame.Link("/process", "id", id, "retried", v.Query("retried")))
	}
}

func retry(v *frame.Visit, id string, seen model.Seen) (frame.Notice, error) {
	_, err := repairs.Retry(v.R.Context(), v.Ops, id, seen, nil, v.Token.Name)
	return "retried", err
}

func retryWithCode(v *frame.Visit, id string, seen model.Seen) (frame.Notice, error) {
	_, err := repairs.Retry(v.R.Context(), v.Ops, id, seen, new(v.Typed("code")), v.Token.Name)
	if errors.Is(err, ops.Invalid) || errors.Is(err, ops.TooLarge) {
		err = frame.Blame("code", err)
	}
	return "retried", err
}

func discard(v *frame.Visit, id string, seen model.Seen) (frame.Notice, error) {
	_, err := repairs.Discard(v.R.Context(), v.Ops, id, seen, v.Token.Name)
	return "discarded", err
}

func cancel(v *frame.Visit, id string, seen model.Seen) (frame.Notice, error) {
	c, err := repairs.Cancel(v.R.Context(), v.Ops, id, seen, v.Typed("force") != "", v.Token.Name)
	if errors.Is(err, ops.Conflict) {
		// A second click finds the process cancelled, which is what it asked for.
		if p, _ := processes.Find(v.R.Context(), v.Ops, id); p.Serial == seen.Serial && p.Status == model.Cancelled {
			return "cancelled", nil
		}
	}
	if c.Ended {
		return "cancelled", err
	}
	return "cancelling", err
}

func setPaused(paused bool, did frame.Notice) func(*frame.Visit, string, model.Seen) (frame.Notice, error) {
	return func(v *frame.Visit, id string, seen model.Seen) (frame.Notice, error) {
		_, err := repairs.SetPaused(v.R.Context(), v.Ops, id, seen, paused, v.Token.Name)
		return did, err
	}
}

func continueSubprocess(v *frame.Visit, id string, seen model.Seen) (frame.Notice, error) {
	subprocess, err := typedSubprocess(v, id)
	if err != nil {
		return "", err
	}
	trigger, err := typedTrigger(v)
	if err != nil {
		return "", err
	}
	trigger.Code, trigger.Seen = v.Typed("code"), seen
	queued, err := triggers.Continue(v.R.Context(), v.Ops, id, subprocess, model.Token{}, trigger)
	return unlessRepeat(queued, "continued"), err
}

func send(v *frame.Visit, id string, seen model.Seen) (frame.Notice, error) {
	d, err := processes.Show(v.R.Context(), v.Ops, id)
	if err != nil {
		return "", err
	}
	awaited := awaitedMessages(d)
	name, err := typedName(v, "name", "message name", awaited)
	if err != nil {
		return "", err
	}
	trigger, err := typedTrigger(v)
	if err != nil {
		return "", err
	}
	trigger.Seen = seen
	queued, err := triggers.Send(v.R.Context(), v.Ops, id, name, trigger)
	if !slices.Contains(awaited, name) {
		return unlessRepeat(queued, "kept"), err
	}
	return unlessRepeat(queued, "sent"), err
}

// unlessRepeat keeps a form that was edited between two clicks from passing for sent.
func unlessRepeat(queued triggers.Queued, did frame.Notice) frame.Notice {
	if queued.Repeat {
		return "repeated"
	}
	return did
}

func typedID(v *frame.Visit, field, what string) (string, error) {
	id := v.Typed(field)
	if id == "" {
		return "", frame.Blame(field, v.Refuse(http.StatusBadRequest, "Fill this in."))
	}
	if err := model.CheckID(what, id); err != nil {
		return "", frame.Blame(field, &frame.Problem{Status: http.StatusBadRequest, Message: v.Retell(err.Error())})
	}
	return id, nil
}

// typedTrigger reads a form's data, and the key that makes a second click harmless.
func typedTrigger(v *frame.Visit) (model.Submission, error) {
	t := model.Submission{Trigger: model.Trigger{Data: typedWord(v, "data")}, Key: v.Typed("key"), By: v.Token.Name}
	if t.Data != "" && !json.Valid([]byte(t.Data)) {
		return t, frame.Blame("data", v.Refuse(http.StatusBadRequest, `Write JSON, such as {"quantity": 3}, or leave this empty.`))
	}
	return t, nil
}
