package sandbox

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/flowlib"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang"
)

// MaxText is the most bytes of a call's description.
const MaxText = 4 << 10

// StandIns gives built-ins in place of those that act on the outside world at once. forReply runs for
// those whose result matters, and withoutReply for the rest. They take secrets as references, so
// that no description shows a secret's value.
func StandIns(forReply, withoutReply lang.Func) (builtins []lang.Builtin) {
	add := func(run lang.Func, names ...string) {
		for _, name := range names {
			builtins = append(builtins, lang.Builtin{Usage: lang.StandardLibrary().Describe(name).Usage, Run: run, KeepsSecret: func(string) bool { return true }})
		}
	}
	add(func(c *lang.Call) (lang.Value, error) { return c.Arg(0), nil }, "sql_connect")
	add(forReply, "sql", "sql_tuple", "sql_value", "sql_array", "sql_keyval", "sql_changes", "curl", "system")
	add(withoutReply, "send_mail", "file_write", "file_append", "file_delete")
	return builtins
}

// AwaitsReply says whether a wait of that kind is for the reply of a call, which [Reply] can give.
func AwaitsReply(kind model.WaitKind) bool {
	return kind == model.WaitRun || kind == model.WaitHTTP || kind == model.WaitJob || kind == model.WaitCallback || kind == model.WaitProcess
}

// Reply gives the trigger that ends a call's wait. reply is JSON, as the script would see it.
func Reply(kind model.WaitKind, subprocess string, wait model.WaitID, reply string) (tr model.Trigger, err error) {
	tr = model.Trigger{Kind: model.KindResult, Subprocess: subprocess, Wait: wait}
	switch kind {
	case model.WaitCallback:
		tr.Kind, tr.Wait, tr.Data = model.KindContinue, 0, reply
	case model.WaitProcess:
		tr.Data, err = JSON(model.ProcessResult{Status: model.Done, Result: json.RawMessage(reply)})
	default:
		tr.Data, err = flowlib.ResultByHand(kind, reply)
	}
	return tr, err
}

// Resume gives the trigger with which a commit answers an ask, without its data.
func Resume(ask *model.Ask) model.Trigger {
	resume := ask.Resume
	if resume.Grant == 0 {
		resume.Lock = ""
	}
	return resume
}

// JSON gives a record as the data of a trigger.
func JSON(v any) (string, error) {
	text, err := json.Marshal(v)
	return string(text), err
}

// DescribeCall spells a call of a built-in. An argument of more than limit bytes is left out.
func DescribeCall(c *lang.Call, limit int) string {
	spell := func(v lang.Value) string {
		text, err := v.JSONText(limit)
		if err != nil {
			return "..."
		}
		return text.Text()
	}
	var arguments []string
	for i := range c.NumArgs() {
		arguments = append(arguments, spell(c.Arg(i)))
	}
	for name, v := range c.Options() {
		arguments = append(arguments, name+": "+spell(v))
	}
	return draft.Clip(c.Name()+"("+strings.Join(arguments, ", ")+")", MaxText)
}

// Join puts colons between the parts of a description that are not empty.
func Join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// DescribeCommand gives what a command calls, and what it sends there. It leaves out headers
// and the environment, where passwords usually are.
func DescribeCommand(spec model.CommandSpec) (call, input string) {
	if spec.Secrets {
		spec, _ = spec.MapTexts(func(text string) (string, error) { return secret.Template(text).String(), nil }) // the change never fails
	}
	if spec.URL != "" {
		return spec.Method + " " + spec.URL, string(spec.Input)
	}
	if len(spec.Shell)+len(spec.Argv) == 0 {
		return "the job " + spec.Label, string(spec.Input)
	}
	return string(spec.Shell) + string(bytes.Join(spec.Argv, []byte(" "))), string(spec.Input)
}

// DescribeStatements spells those of a flow_transaction.
func DescribeStatements(statements []model.Statement) string {
	texts := make([]string, len(statements))
	for i, s := range statements {
		texts[i] = s.SQL
		if len(s.Args) > 0 {
			args := make([]lang.Value, len(s.Args))
			for j, arg := range s.Args {
				args[j] = flowlib.CellValue(arg)
			}
			list, _ := lang.List(args...).JSON(MaxText) // arguments that are too long are left out
			texts[i] += " " + list
		}
	}
	return "flow_transaction: " + strings.Join(texts, "; ")
}
