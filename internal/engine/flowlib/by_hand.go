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
	var r reader
	var data any
	switch kind {
	case model.WaitRun:
		r.checkMembers(v, `flow_run gives an object such as {"stdout": "done"}`, "stdout", "stderr")
		data = model.CallResult{Output: bytesOf(v.Get("stdout")), Stderr: bytesOf(v.Get("stderr"))}
	case model.WaitHTTP:
		data = r.replyByHand(v)
	case model.WaitJob:
		data = model.CallResult{Output: []byte(result)}
	default:
		data = r.answerByHand(v)
	}
	if r.err != nil {
		return "", r.err
	}
	text, err := json.Marshal(data)
	return string(text), err
}

// checkMembers refuses a value that is no object of these members. form says what is wanted.
func (r *reader) checkMembers(v lang.Value, form string, members ...string) {
	if v.Kind() != lang.KindContainer {
		r.fail(errors.New(form))
	}
	r.within(form+", and ", func() {
		for name := range v.All() {
			r.oneOf("member", name, members)
		}
	})
}

// bytesOf gives a text as it is, and an object or an array as JSON, so that a body need not be quoted twice.
func bytesOf(v lang.Value) []byte {
	if v.Kind() != lang.KindContainer {
		return []byte(v.Text())
	}
	text, _ := v.JSON(math.MaxInt32) // it was read from JSON
	return []byte(text)
}

func (r *reader) replyByHand(v lang.Value) (reply model.CallResult) {
	r.checkMembers(v, `flow_http gives an object such as {"status": 200, "body": "ok"}`, "status", "headers", "body")
	reply.Status, reply.Output = http.StatusOK, bytesOf(v.Get("body"))
	if status := v.Get("status"); status.Defined() {
		reply.Status = int(status.Int())
		if !status.IsNumber() || reply.Status < 100 || reply.Status > 599 {
			r.failf("the status is %q: give a number from 100 to 599", label(status))
		}
	}
	reply.Headers = r.requestHeaders(v.Get("headers"))
	return reply
}

func (r *reader) answerByHand(v lang.Value) (answer model.Answer) {
	const form = `flow_transaction gives an array with an object for each statement, such as [{"changes": 1, "rows": []}]`
	if v.Kind() != lang.KindContainer || v.Len() > 0 && !v.Get("0").Defined() {
		r.failf(form)
	}
	for _, item := range items(v) {
		r.checkMembers(item, form, "rows", "changes")
		changes := item.Get("changes")
		if changes.Defined() && !changes.IsNumber() {
			r.failf("changes is %q: give a number", label(changes))
		}
		result := model.StatementResult{Changes: changes.Int()}
		for _, row := range items(item.Get("rows")) {
			r.fail(addRow(&result, row))
		}
		answer.Results = append(answer.Results, result)
	}
	return answer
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
