package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
)

// onProcess makes a route of an operator's action. A refusal shows the process again, with the form as it was typed.
func onProcess(act func(v *visit, id string) (notice, error)) func(*visit) error {
	return func(v *visit) error {
		id := v.query("id")
		did, err := act(v, id)
		if p := refusal(err); p != nil {
			return v.showProcess(p.Status, v.refusedForm(err, p))
		}
		if err != nil {
			return err
		}
		return v.done(did, id, processLink(id))
	}
}

func retry(v *visit, id string) (notice, error) {
	_, err := v.ops.Retry(v.r.Context(), id, nil, v.token.Name)
	return "retried", err
}

func retryWithCode(v *visit, id string) (notice, error) {
	_, err := v.ops.Retry(v.r.Context(), id, new(v.typed("code")), v.token.Name)
	if errors.Is(err, ops.Invalid) || errors.Is(err, ops.TooLarge) {
		err = fieldFault{"code", err}
	}
	return "retried", err
}

func discard(v *visit, id string) (notice, error) {
	_, err := v.ops.Discard(v.r.Context(), id, v.token.Name)
	return "discarded", err
}

func cancel(v *visit, id string) (notice, error) {
	c, err := v.ops.Cancel(v.r.Context(), id, v.typed("force") != "", v.token.Name)
	if c.Ended {
		return "cancelled", err
	}
	return "cancelling", err
}

func continueSubprocess(v *visit, id string) (notice, error) {
	subprocess, err := v.typedID("subprocess", "subprocess id")
	if err != nil {
		return "", err
	}
	trigger, err := v.trigger()
	if err != nil {
		return "", err
	}
	trigger.Code = v.typed("code")
	_, err = v.ops.Continue(v.r.Context(), id, subprocess, model.Token{}, trigger)
	return "continued", err
}

func send(v *visit, id string) (notice, error) {
	name, err := v.typedID("name", "message name")
	if err != nil {
		return "", err
	}
	trigger, err := v.trigger()
	if err != nil {
		return "", err
	}
	_, err = v.ops.Send(v.r.Context(), id, name, trigger)
	return "sent", err
}

// upgrade moves to the version that the page offered, though a newer one may have come since.
func upgrade(v *visit, id string) (notice, error) {
	to, err := v.number("to")
	if err != nil {
		return "", err
	}
	moves, err := v.ops.Upgrade(v.r.Context(), ops.UpgradePlan{IDs: []string{id}, To: to}, v.token.Name, nil)
	for _, move := range moves {
		switch move.Outcome {
		case ops.MoveRefused:
			return "", &problem{http.StatusConflict, move.Error}
		case ops.MoveUnchanged:
			return "", v.refuse(http.StatusConflict, "The process is on that version already.")
		default:
		}
	}
	return "upgraded", err
}

func (v *visit) typedID(field, what string) (string, error) {
	id := v.typed(field)
	if id == "" {
		return "", fieldFault{field, v.refuse(http.StatusBadRequest, "Fill this in.")}
	}
	if err := model.CheckID(what, id); err != nil {
		return "", fieldFault{field, &problem{http.StatusBadRequest, err.Error()}}
	}
	return id, nil
}

// trigger reads a form's data, and the key that makes a second click harmless.
func (v *visit) trigger() (ops.Trigger, error) {
	t := ops.Trigger{Data: strings.TrimSpace(v.typed("data")), Key: v.typed("key"), By: v.token.Name}
	if t.Data != "" && !json.Valid([]byte(t.Data)) {
		return t, fieldFault{"data", v.refuse(http.StatusBadRequest, `Write JSON, such as {"quantity": 3}, or leave this empty.`)}
	}
	return t, nil
}
