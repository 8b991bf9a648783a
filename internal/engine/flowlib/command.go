package flowlib

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/bose-workflow/bose/internal/charset"
	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/httpcall"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/quote"
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang"
)

var commandFamily = family{
	functions: []function{
		{"flow_call(cmd)", "Starts a shell command, and goes on.", flowCall, 0},
		{"flow_call_with_return(cmd, args?, label?, label:)", "Starts a shell command, and waits for a continue.", flowCallWithReturn, waits},
		{"flow_run(argv, stdin:, env:, timeout:, retries:, backoff:, max_backoff:, encoding:, key:, queue:, queue_key:, priority:, label:)",
			"Runs a program with no shell, and gives [stdout:, stderr:].", flowRun, waits},
		{"flow_http(url, method:, headers:, auth:, body:, json:, timeout:, retries:, backoff:, max_backoff:, encoding:, key:, queue:, queue_key:, priority:, label:)",
			"Makes an HTTP request, and gives [status:, headers:, body:].", flowHTTP, waits},
		{"flow_job(queue, input?, timeout:, retries:, backoff:, max_backoff:, key:, queue:, queue_key:, priority:, label:)",
			"Waits until a worker has done a job, and gives its result.", flowJob, waits},
	},
	waits: scheduler.Rules{
		model.WaitCallback: {Trigger: model.KindExit, OnTrigger: applyExit, LastingRows: model.HasCommand | model.HasTrigger},
		model.WaitRun:      awaitedCall,
		model.WaitHTTP:     awaitedCall,
		model.WaitJob:      awaitedCall,
	},
}

// awaitedCall holds the rules for a command whose result ends its wait.
var awaitedCall = scheduler.WaitRules{
	Trigger: model.KindResult, OnTrigger: applyCallResult, Rows: model.HasTrigger, LastingRows: model.HasCommand, FinishesTry: true,
}

// longestArgument is the most bytes that Linux passes to a program in one argument.
const longestArgument = 128<<10 - 1

// argument checks a text that is to be one argument of a program.
func (r *reader) argument(what string, t secret.Template) []byte {
	s := t.Sample()
	if len(s) > longestArgument {
		r.failf("the %s has %d bytes, and the system passes at most %d: use a file, or the stdin: of flow_run", what, len(s), longestArgument)
	}
	if strings.Contains(s, "\x00") {
		r.failf("the %s holds a NUL byte, which no program can be given: use a file, or the stdin: of flow_run", what)
	}
	return []byte(t)
}

// shellWord quotes a word now if it can, and else once its secrets are read.
func (r *reader) shellWord(word secret.Template) secret.Template {
	checked := r.argument("argument", word)
	if word.FirstName() != "" {
		encoded, err := word.Encoded(secret.Shell)
		r.fail(err)
		return encoded
	}
	quoted, err := quote.Shell(string(checked)) // it leaves a template's dollar signs as they are
	r.fail(err)
	return secret.Template(quoted)
}

func (r *reader) shellCommand(v lang.Value) secret.Template {
	// After a line's end, the arguments that follow would be a command of their own.
	cmd := strings.TrimRight(string(r.template("command", v)), " \t\r\n")
	if cmd == "" {
		r.failf("the command is empty")
	}
	return secret.Template(cmd)
}

// programOf names a shell line for the log. The rest of it may hold a password.
func programOf(line secret.Template) string {
	for word := range strings.FieldsSeq(line.Sample()) {
		if !strings.Contains(word, "=") {
			return draft.Label(word)
		} else if strings.ContainsAny(word, `'"\`) {
			break
		}
	}
	return "sh"
}

// launch adds a command to the outbox, and gives the id of its wait. Its texts are templates, unless it is a job.
func (c call) launch(command model.Command) model.WaitID {
	if command.Key == "" {
		command.Key = ulid.Make().String()
	}
	if command.Kind != model.Job {
		command.Spec = settleSecrets(command.Spec)
	}
	command.Wait, command.Subprocess = c.p.State.NewWaitID(), c.self.ID
	c.p.Out.Size += 2*draft.RecordSize + specSize(&command.Spec)
	c.p.Out.Commands = append(c.p.Out.Commands, command)
	return command.Wait
}

func specSize(spec *model.CommandSpec) int {
	size := len(spec.Shell) + len(spec.Input) + len(spec.URL)
	for _, arg := range slices.Concat(spec.Argv, spec.Env) {
		size += len(arg) + 1
	}
	for _, header := range spec.Headers {
		size += len(header.Name) + len(header.Value)
	}
	return size
}

func flowCall(c call) (lang.Value, error) {
	cmd := c.shellCommand(c.Arg(0))
	line := c.argument("command", cmd)
	if c.err != nil {
		return undef, c.err
	}
	// Nobody waits for this launch, so only here can a missing secret be the script's error.
	if _, err := c.Reveal(c.Arg(0)); err != nil {
		return undef, err
	}
	program := programOf(cmd)
	c.launch(model.Command{Kind: model.Call, Spec: model.CommandSpec{Label: program, Shell: line}})
	c.p.Out.Record(model.Entry{Kind: model.StepCall, Subprocess: c.self.ID, Label: program, Text: "called " + program})
	return undef, nil
}

func flowCallWithReturn(c call) (lang.Value, error) {
	cmd := c.shellCommand(c.Arg(0))
	words, args := []string{string(cmd)}, c.Arg(1)
	ids := []lang.Value{lang.Text(c.p.ID), lang.Text(c.self.ID)}
	for i, item := range append(ids, items(args)...) {
		word := c.template("argument", item)
		if i < len(ids) || args.Kind() == lang.KindContainer {
			word = c.shellWord(word)
		}
		if word != "" {
			words = append(words, string(word))
		}
	}
	line := c.argument("command", secret.Template(strings.Join(words, " ")))
	if c.err != nil {
		return undef, c.err
	}
	w := state.Wait{Kind: model.WaitCallback, Subject: programOf(cmd), Label: cmp.Or(c.label(), label(c.Arg(2)))}
	w.ID = c.launch(model.Command{Kind: model.Callback, Spec: model.CommandSpec{Label: cmp.Or(w.Label, w.Subject), Shell: line}})
	return c.wait(w)
}

func flowRun(c call) (lang.Value, error) {
	if c.Arg(0).Kind() != lang.KindContainer || c.Arg(0).Len() == 0 {
		return undef, errors.New(`give the program and its arguments as an array; for a shell line, write ["sh", "-c", line]`)
	}
	var spec model.CommandSpec
	for _, item := range items(c.Arg(0)) {
		word := c.template("argument", item)
		spec.Argv = append(spec.Argv, c.argument("argument", word))
	}
	if len(spec.Argv[0]) == 0 {
		c.failf("the name of the program is empty")
	}
	spec.Input = []byte(c.template("stdin", c.Option("stdin")))
	spec.Env = c.programEnvironment(c.Option("env"))
	return c.await(model.Run, spec, state.Wait{Kind: model.WaitRun, Subject: draft.Label(secret.Template(spec.Argv[0]).String())})
}

// programEnvironment reads [NAME: value].
func (r *reader) programEnvironment(v lang.Value) (list [][]byte) {
	const form = `give env: as [NAME: value], with no = in a name`
	if v.Defined() && v.Kind() != lang.KindContainer {
		r.failf(form)
	}
	for name, content := range v.All() {
		if name == "" || strings.Contains(name, "=") || lang.Text(name).IsNumber() {
			r.failf(form)
		}
		what := "variable " + draft.Label(name)
		value := r.template(what, content)
		list = append(list, r.argument(what, secret.Literal(name+"=")+value))
	}
	return list
}

// await reads the options that flow_run, flow_http and flow_job share. Unless anything in the call is wrong, it waits for the result.
func (c call) await(kind model.CommandKind, spec model.CommandSpec, w state.Wait) (lang.Value, error) {
	if size, limit := specSize(&spec), c.p.Limits.Trigger; size > limit {
		c.failf("the call has %d bytes, past the %d of [limits] trigger: pass large data in a file", size, limit)
	}
	spec.Timeout = c.duration("timeout", spec.Timeout)
	spec.Backoff = c.duration("backoff", time.Second)
	spec.MaxBackoff = c.duration("max_backoff", 0)
	if c.Option("max_backoff").Defined() {
		spec.Backoff = min(spec.Backoff, spec.MaxBackoff)
	}
	spec.Retries = c.count("retries", 0)
	spec.Encoding = c.Option("encoding").Text()
	_, err := charset.Lookup(spec.Encoding)
	c.fail(err)
	key := c.optionalID("key", c.Option("key"))
	place := c.place(w)
	if c.err != nil {
		return undef, c.err
	}
	spec.Label = cmp.Or(c.label(), w.Subject)
	w.ID = c.launch(model.Command{Kind: kind, Key: key, Spec: spec, Place: place})
	return c.wait(w)
}

func relaunch(p *scheduler.Process, tr *model.Trigger, s *state.Subprocess) {
	p.Waits.Accept(tr, s)
	p.Out.Relaunched = append(p.Out.Relaunched, s.Wait.ID)
	p.Out.Note(s.ID, "trying "+s.Wait.Subject+" again")
}

// applyExit handles a command that failed while its subprocess still waits for a continue.
func applyExit(p *scheduler.Process, tr *model.Trigger, s *state.Subprocess) error {
	if tr.Mark == model.MarkRelaunch {
		relaunch(p, tr, s)
		return nil
	}
	result, err := scheduler.Decode[model.CallResult](tr)
	if err != nil {
		return err
	}
	message := fmt.Sprintf("%s failed before it answered (%s): bose retry launches it again, and a continue answers in its place",
		s.Wait.Subject, result.Error)
	if tail := lastLine(result.Stderr, result.Output); tail != "" {
		message += "; it said: " + tail
	}
	task := s.Task
	p.Waits.Refuse(&lang.Error{Message: message, Place: task.Place(), Stack: task.Stack(), Variables: task.Variables()})
	return nil
}

// lastLine gives the last line of the first output that has one.
func lastLine(outputs ...[]byte) string {
	for _, output := range outputs {
		if s := strings.TrimSpace(string(output)); s != "" {
			return draft.Label(s[strings.LastIndexByte(s, '\n')+1:])
		}
	}
	return ""
}

func applyCallResult(p *scheduler.Process, tr *model.Trigger, s *state.Subprocess) error {
	if s.CancelPending {
		p.Waits.Accept(tr, s)
		p.Waits.Throw(s, scheduler.By(tr, "cancelled"), scheduler.TakeCancel(s))
		return nil
	}
	if tr.Mark == model.MarkRelaunch {
		relaunch(p, tr, s)
		return nil
	}
	result, err := scheduler.Decode[model.CallResult](tr)
	if err != nil {
		return err
	}
	if s.StandIn {
		applyToStandIn(p, tr, s, &result)
		return nil
	}
	p.Waits.Accept(tr, s)
	if s.Wait.Kind == model.WaitJob {
		applyJobResult(p, tr, s, &result)
		return nil
	}
	refused := s.Wait.Kind == model.WaitHTTP && result.Error == "" && !httpcall.Succeeded(result.Status)
	if refused && !s.Task.MayRead("status") {
		result.Error = httpcall.Unread(result.Status)
	}
	status, output := field("status", lang.Int(int64(result.Status))), lang.Text(string(result.Output))
	class, fields := scheduler.RunEx, []lang.Field{field("stdout", output), field("stderr", lang.Text(string(result.Stderr)))}
	if s.Wait.Kind == model.WaitHTTP {
		class, fields = scheduler.HTTPEx, []lang.Field{status, field("headers", replyHeaders(result.Headers)), field("body", output)}
	} else if result.Error != "" {
		fields = append(fields, status)
	}
	if result.Error == "" {
		reply := lang.Record(fields...)
		if refused {
			watchReply(p, s, reply, result.Status)
		}
		p.Waits.Wake(s, scheduler.By(tr, "result"), reply)
		return nil
	}
	p.Waits.Throw(s, scheduler.By(tr, "failed"), lang.Throw(class, describeFailure(s, &result), fields...))
	return nil
}

func describeFailure(s *state.Subprocess, result *model.CallResult) string {
	description := s.Wait.Subject + ": " + result.Error
	if result.Tries > 1 {
		description += fmt.Sprintf(" (tried %d times)", result.Tries)
	}
	if tail := lastLine(result.Stderr); tail != "" {
		description += ": " + tail
	}
	return description
}
