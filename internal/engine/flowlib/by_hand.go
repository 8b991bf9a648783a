package flowlib

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// ResultByHand turns what an operator says that a call gave into the data of the trigger that
// ends its wait. The operator writes it as the script would see it, and may leave members out.
func ResultByHand(kind model.WaitKind, result string) (string, error) {
	v, err := lang.ParseJSON(result)
	if err != nil {
		return "", fmt.Errorf("the result is not JSON: %w", err)
	}
	var data any
	switch kind {
	case model.WaitRun:
		err = checkMembers(v, `flow_run gives an object such as {"stdout": "done"}`, "stdout", "stderr")
		data = model.CallResult{Output: bytesOf(v.Get("stdout")), Stderr: bytesOf(v.Get("stderr"))}
	case model.WaitHTTP:
		data, err = replyByHand(v)
	case model.WaitJob:
		data = model.CallResult{Output: []byte(result)}
	default:
		data, err = answerByHand(v)
	}
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(data)
	return string(text), err
}

// checkMembers refuses a value that is no object of these members. form says what is wanted.
func checkMembers(v lang.Value, form string, members ...string) error {
	if v.Kind() != lang.KindContainer {
		return errors.New(form)
	}
	for name := range v.All() {
		if err := oneOf("member", name, members); err != nil {
			return fmt.Errorf("%s, and %w", form, err)
		}
	}
	return nil
}

// bytesOf gives a text as it is, and an object or an array as JSON, so that a body need not be quoted twice.
func bytesOf(v lang.Value) []byte {
	if v.Kind() != lang.KindContainer {
		return []byte(v.Text())
	}
	text, _ := v.JSON(math.MaxInt32) // it was read from JSON
	return []byte(text)
}

func replyByHand(v lang.Value) (reply model.CallResult, err error) {
	if err := checkMembers(v, `flow_http gives an object such as {"status": 200, "body": "ok"}`, "status", "headers", "body"); err != nil {
		return reply, err
	}
	reply.Status, reply.Output = http.StatusOK, bytesOf(v.Get("body"))
	if status := v.Get("status"); status.Defined() {
		reply.Status = int(status.Int())
		if !status.IsNumber() || reply.Status < 100 || reply.Status > 599 {
			return reply, fmt.Errorf("the status is %q: give a number from 100 to 599", label(status))
		}
	}
	reply.Headers, err = requestHeaders(v.Get("headers"))
	return reply, err
}

func answerByHand(v lang.Value) (answer model.Answer, err error) {
	const form = `flow_transaction gives an array with an object for each statement, such as [{"changes": 1, "rows": []}]`
	if v.Kind() != lang.KindContainer || v.Len() > 0 && !v.Get("0").Defined() {
		return answer, errors.New(form)
	}
	for _, item := range items(v) {
		if err := checkMembers(item, form, "rows", "changes"); err != nil {
			return answer, err
		}
		changes := item.Get("changes")
		if changes.Defined() && !changes.IsNumber() {
			return answer, fmt.Errorf("changes is %q: give a number", label(changes))
		}
		result := model.StatementResult{Changes: changes.Int()}
		for _, row := range items(item.Get("rows")) {
			if err := addRow(&result, row); err != nil {
				return answer, err
			}
		}
		answer.Results = append(answer.Results, result)
	}
	return answer, nil
}

// addRow adds a row to a result, whose first row names the columns.
func addRow(result *model.StatementResult, row lang.Value) error {
	errForm := errors.New("each row of a statement is an object with the same members, which are numbers, texts or null")
	if len(result.Rows) == 0 {
		for column := range row.All() {
			result.Columns = append(result.Columns, column)
		}
	}
	if row.Kind() != lang.KindContainer || row.Len() != len(result.Columns) {
		return errForm
	}
	cells := make([]model.Cell, row.Len())
	for column, v := range row.All() {
		cell, ok := cellOf(v)
		i := slices.Index(result.Columns, column)
		if !ok || i < 0 {
			return errForm
		}
		cells[i] = cell
	}
	result.Rows = append(result.Rows, cells)
	return nil
}
