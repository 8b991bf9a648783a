package explore

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/bose-workflow/bose/internal/engine/flowlib"
	"github.com/bose-workflow/bose/internal/engine/sandbox"
	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/httpcall"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// madeToFail is the description of each failure that the explorer brings about.
const madeToFail = "the explorer made it fail"

// A caller is a function that waits for a reply.
type caller struct {
	function string
	empty    string // the reply that is an empty success
	failure  string // the data of the trigger that tells of its failure
}

var callers = sync.OnceValue(func() map[model.WaitKind]caller {
	return map[model.WaitKind]caller{
		model.WaitHTTP:     {"flow_http", "{}", dataOf(model.CallResult{Error: madeToFail, Status: http.StatusServiceUnavailable})},
		model.WaitRun:      {"flow_run", "{}", dataOf(model.CallResult{Error: madeToFail, Status: 1})},
		model.WaitJob:      {"flow_job", "null", dataOf(model.CallResult{Error: madeToFail})},
		model.WaitProcess:  {"flow_wait_process", "null", dataOf(model.ProcessResult{Status: model.Cancelled})},
		model.WaitCommit:   {"flow_transaction", "", dataOf(model.Answer{Error: madeToFail})},
		model.WaitCallback: {function: "flow_call_with_return"},
		model.WaitSleep:    {function: "flow_sleep"},
		model.WaitTimer:    {function: "flow_sleep_until"},
	}
})

// failureClasses has each function that calls the outside world, with the exception by which it fails.
var failureClasses = map[string]string{
	"flow_http": scheduler.HTTPEx, "flow_run": scheduler.RunEx, "flow_job": scheduler.JobEx, "flow_transaction": scheduler.SQLEx,
	"flow_send": scheduler.ProcessEx, "flow_start_process": scheduler.ProcessEx, "flow_wait_process": scheduler.ProcessEx,
	"flow_call": "", "flow_call_with_return": "", "flow_task": "",
	"sql": scheduler.SQLEx, "sql_tuple": scheduler.SQLEx, "sql_value": scheduler.SQLEx, "sql_array": scheduler.SQLEx, "sql_keyval": scheduler.SQLEx,
	"curl": "CurlEx", "system": "SystemEx", "send_mail": "MailEx", "file_write": "FileEx", "file_append": "FileEx", "file_delete": "FileEx",
}

func dataOf(record any) string {
	data, _ := sandbox.JSON(record) // our own records always marshal
	return data
}

// replies hands out those of a plan.
type replies struct {
	given   []Reply
	used    []bool
	library *lang.Library
	results map[resultKey]result
}

type resultKey struct {
	kind  model.WaitKind
	reply string
}

// A result is a reply as the trigger that brings it.
type result struct {
	trigger model.Trigger
	fits    bool
}

var onlyEmpty = []string{""}

// choose gives the replies that a call can have: those that name it, or else those that name no call, or
// else "", which is an empty success. subject is what is called.
func (r *replies) choose(function, label, subject string, fits func(reply string) bool) (chosen []string) {
	for _, named := range []bool{true, false} {
		for i, reply := range r.given {
			names := reply.For == function || reply.For == label || r.library.Describe(reply.For) == nil && strings.Contains(subject, reply.For)
			if named == (reply.For != "") && names && fits(reply.JSON) {
				chosen, r.used[i] = addOnce(chosen, reply.JSON), true
			}
		}
		if chosen != nil {
			return chosen
		}
	}
	return onlyEmpty
}

func (r *replies) name(function string) bool {
	return find(r.given, func(reply *Reply) bool { return reply.For == function }) != nil
}

// unused gives a note for each reply that no call has taken.
func (r *replies) unused() (notes []string) {
	for i, reply := range r.given {
		if !r.used[i] {
			notes = append(notes, fmt.Sprintf("no call took the reply %s: it names none, or has the wrong form", brief(reply.String())))
		}
	}
	return notes
}

func (r *replies) resultOf(kind model.WaitKind, reply string) result {
	known, ok := r.results[resultKey{kind, reply}]
	if ok {
		return known
	}
	tr, err := sandbox.Reply(kind, "", 0, cmp.Or(reply, callers()[kind].empty))
	if err == nil && kind == model.WaitHTTP {
		// A real call throws after such a status, once its tries are used up.
		call, _ := scheduler.Decode[model.CallResult](&tr) // it was just written
		if call.Status == http.StatusTooManyRequests || call.Status >= http.StatusInternalServerError {
			call.Error = httpcall.Answered(call.Status)
			tr.Data = dataOf(call)
		}
	}
	known = result{tr, err == nil}
	r.results[resultKey{kind, reply}] = known
	return known
}

// statementsResult gives the data of the answer to so many statements.
func statementsResult(reply string, statements int) (data string, fits bool) {
	if reply == "" {
		return dataOf(model.Answer{Results: make([]model.StatementResult, statements)}), true
	}
	var items []json.RawMessage
	data, err := flowlib.ResultByHand(model.WaitCommit, reply)
	return data, err == nil && json.Unmarshal([]byte(reply), &items) == nil && len(items) == statements
}
