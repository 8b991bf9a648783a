package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/repairs"
	"github.com/bose-workflow/bose/internal/ops/triggers"
)

// onProcess makes a route of an operator's action. A refusal shows the process again, with the form as it was typed.
func onProcess(act func(v *visit, id string, seen model.Seen) (notice, error)) func(*visit) error {
	return func(v *visit) error {
		id := v.query("id")
		seen, err := addressedSeen(v)
		if err != nil {
			return err
		}
		did, err := act(v, id, seen)
		if err != nil {
			return v.showRefused(err, showProcess)
		}
		return v.done(did, id, link("/process", "id", id, "retried", v.query("retried")))
	}
}

func retry(v *visit, id string, seen model.Seen) (notice, error) {
	_, err := repairs.Retry(v.r.Context(), v.ops, id, seen, nil, v.token.Name)
	return "retried", err
}

func retryWithCode(v *visit, id string, seen model.Seen) (notice, error) {
	_, err := repairs.Retry(v.r.Context(), v.ops, id, seen, new(v.typed("code")), v.token.Name)
	if errors.Is(err, ops.Invalid) || errors.Is(err, ops.TooLarge) {
		err = fieldFault{"code", err}
	}
	return "retried", err
}

func discard(v *visit, id string, seen model.Seen) (notice, error) {
	_, err := repairs.Discard(v.r.Context(), v.ops, id, seen, v.token.Name)
	return "discarded", err
}

func cancel(v *visit, id string, seen model.Seen) (notice, error) {
	c, err := repairs.Cancel(v.r.Context(), v.ops, id, seen, v.typed("force") != "", v.token.Name)
	if errors.Is(err, ops.Conflict) {
		// A second click finds the process cancelled, which is what it asked for.
		if p, _ := processes.Find(v.r.Context(), v.ops, id); p.Serial == seen.Serial && p.Status == model.Cancelled {
			return "cancelled", nil
		}
	}
	if c.Ended {
		return "cancelled", err
	}
	return "cancelling", err
}

func setPaused(paused bool, did notice) func(*visit, string, model.Seen) (notice, error) {
	return func(v *visit, id string, seen model.Seen) (notice, error) {
		_, err := repairs.SetPaused(v.r.Context(), v.ops, id, seen, paused, v.token.Name)
		return did, err
	}
}

func continueSubprocess(v *visit, id string, seen model.Seen) (notice, error) {
	subprocess, err := typedSubprocess(v, id)
	if err != nil {
		return "", err
	}
	trigger, err := typedTrigger(v)
	if err != nil {
		return "", err
	}
	trigger.Code, trigger.Seen = v.typed("code"), seen
	queued, err := triggers.Continue(v.r.Context(), v.ops, id, subprocess, model.Token{}, trigger)
	return unlessRepeat(queued, "continued"), err
}

func send(v *visit, id string, seen model.Seen) (notice, error) {
	d, err := processes.Show(v.r.Context(), v.ops, id)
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
	queued, err := triggers.Send(v.r.Context(), v.ops, id, name, trigger)
	if !slices.Contains(awaited, name) {
		return unlessRepeat(queued, "kept"), err
	}
	return unlessRepeat(queued, "sent"), err
}

// unlessRepeat keeps a form that was edited between two clicks from passing for sent.
func unlessRepeat(queued triggers.Queued, did notice) notice {
	if queued.Repeat {
		return "repeated"
	}
	return did
}

func typedID(v *visit, field, what string) (string, error) {
	id := v.typed(field)
	if id == "" {
		return "", fieldFault{field, v.refuse(http.StatusBadRequest, "Fill this in.")}
	}
	if err := model.CheckID(what, id); err != nil {
		return "", fieldFault{field, &problem{http.StatusBadRequest, v.Retell(err.Error())}}
	}
	return id, nil
}

// typedTrigger reads a form's data, and the key that makes a second click harmless.
func typedTrigger(v *visit) (model.Submission, error) {
	t := model.Submission{Trigger: model.Trigger{Data: strings.TrimSpace(v.typed("data"))}, Key: v.typed("key"), By: v.token.Name}
	if t.Data != "" && !json.Valid([]byte(t.Data)) {
		return t, fieldFault{"data", v.refuse(http.StatusBadRequest, `Write JSON, such as {"quantity": 3}, or leave this empty.`)}
	}
	return t, nil
}
