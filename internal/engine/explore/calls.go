package explore

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// A turn is what is known of the step in progress.
type turn struct {
	from, next *node
	step       *Step
	// machine is the one that runs. After a failure, the engine plays the turn again on another.
	machine *lang.Machine
	position
	// function is the built-in that was called last.
	function string
	// standIn, if set, runs in its place.
	standIn lang.Func
	// forks holds each call that could have had another result.
	forks []fork
	// failed holds the classes with which calls have failed, or may have.
	failed    []string
	namedIDs  []string // of the tasks and processes whose ids the script chose
	readClock bool
	pauses    int
	failure   error
}

// position is how far a play of the turn has come.
type position struct {
	forksPassed int
	calls       []Call
}

// A fork is a call with its possible results, the first of which is the usual one.
type fork struct {
	results []Result
	taken   Result
}

// decide gives the result of a call: the one that the step names, or else the usual one. A failure
// that nothing catches would only end the path, so it is not tried.
func (t *turn) decide(c *lang.Call, subject string, replies []string, mayFail bool) Result {
	t.forksPassed++
	result := Result{Number: t.forksPassed, Function: c.Name(), subject: subject, line: c.Place().Line}
	var f fork
	for _, reply := range replies {
		f.results = append(f.results, result)
		f.results[len(f.results)-1].Reply = reply
	}
	if mayFail && c.Task().Catches(failureClasses[c.Name()]) {
		f.results = append(f.results, result)
		f.results[len(f.results)-1].Fails = true
	}
	f.taken = f.results[0]
	if named := find(t.step.Calls, func(r *Result) bool { return r.Number == result.Number && r.Function == result.Function }); named != nil {
		f.taken.Reply, f.taken.Fails = named.Reply, named.Fails
	}
	if t.forksPassed > len(t.forks) {
		t.forks = append(t.forks, f)
	}
	if f.taken.Fails {
		t.failed = append(t.failed, failureClasses[c.Name()])
		markFailed(t.calls, runningID(c))
	}
	return f.taken
}

// markFailed notes the failure of the latest call of a subprocess.
func markFailed(calls []Call, subprocess string) {
	for i, c := range slices.Backward(calls) {
		if c.Subprocess == subprocess {
			calls[i].Failed = true
			return
		}
	}
}

func runningID(c *lang.Call) string { return c.Data().(*scheduler.Process).Subprocesses.RunningID() }

// errNewSecret stops a turn, which is taken again once the secret has a value.
var errNewSecret = errors.New("the secret has no value yet")

// mostDraws is the greatest n for which each result of rand(n) is tried.
const mostDraws = 10

// beforeCall watches the script, for what it calls and for what it can tell apart.
func (w *world) beforeCall(c *lang.Call) {
	t, name := &w.turn, c.Name()
	if t.machine != c.Machine() {
		t.machine, t.position = c.Machine(), position{}
	}
	t.function, t.standIn = name, nil
	if w.subject.Engine.Stub != nil {
		t.standIn = w.subject.Engine.Stub(name)
	}
	if w.plan.Invariant != nil {
		w.recordCall(c)
	}
	if t.standIn != nil {
		t.failed = addOnce(t.failed, failureClasses[name])
		return
	}
	switch name {
	case "time", "flow_time", "flow_get_current_time":
		t.readClock = true
	case "time_local", "time_gm":
		t.readClock = t.readClock || !c.Arg(0).Defined()
	case "time_fmt":
		t.readClock = t.readClock || !c.Arg(1).Defined()
	case "flow_select":
		if c.Option("subprocesses").Defined() {
			w.seen.orderOfEnds = true
			w.seen.earlyMail = w.seen.earlyMail || c.Option("messages").Defined()
		}
	case "secret":
		if wanted := c.Arg(0).Text(); !slices.Contains(w.secrets, wanted) {
			w.secrets, t.standIn = append(w.secrets, wanted), func(*lang.Call) (lang.Value, error) { return lang.Value{}, errNewSecret }
		}
	case "srand":
		w.seeded = true
	case "rand":
		if !w.seeded && (!c.Arg(0).Defined() || c.Arg(0).Int() > 0) {
			t.standIn = t.draw
		}
	case "flow_send":
		if id := c.Arg(0).Text(); id != ProcessID && t.decide(c, "to "+id, onlyEmpty, true).Fails {
			t.standIn = fail
		}
	case "file_read", "file_list", "file_access":
		if w.replies.name(name) {
			t.standIn = w.callAtOnce
		}
	}
}

func (w *world) recordCall(c *lang.Call) {
	p := c.Data().(*scheduler.Process)
	_, callsOut := failureClasses[c.Name()]
	// A function that would wait throws a pending cancel in place of making its call.
	cancelled := p.Subprocesses.Running().CancelPending && slices.Contains(w.replies.library.Describe(c.Name()).Options, "label")
	if w.turn.standIn == nil && (!callsOut || cancelled) {
		return
	}
	args, options := make([]lang.Value, c.NumArgs()), lang.Record()
	for i := range args {
		args[i] = c.Arg(i)
	}
	for name, v := range c.Options() {
		options.Set(name, v)
	}
	spell := func(v lang.Value) string {
		text, err := v.JSONText(p.Limits.Snapshot)
		if err != nil {
			return "null"
		}
		return text.Text()
	}
	w.turn.calls = append(w.turn.calls, Call{
		Function: c.Name(), Subprocess: runningID(c), Args: spell(lang.List(args...)), Options: spell(options), place: c.Place(),
	})
}

// draw is rand. A large range gives one number, which is the same whenever this state is met.
func (t *turn) draw(c *lang.Call) (lang.Value, error) {
	n := cmp.Or(c.Arg(0).Int(), math.MaxInt32)
	var numbers []string
	if n > mostDraws {
		source := rand.NewPCG(binary.LittleEndian.Uint64(t.from.key[:]), uint64(t.forksPassed))
		numbers = append(numbers, strconv.FormatInt(rand.New(source).Int64N(n), 10))
	} else {
		for i := range n {
			numbers = append(numbers, strconv.FormatInt(i, 10))
		}
	}
	return lang.ParseJSON(t.decide(c, "", numbers, false).Reply)
}

// callAtOnce stands in for a function that would act on the outside world without waiting.
func (w *world) callAtOnce(c *lang.Call) (lang.Value, error) {
	name, subject := c.Name(), c.Arg(0).Text()
	if strings.HasPrefix(name, "sql") {
		subject = c.Arg(1).Text()
	} else if name == "send_mail" {
		subject = "to " + c.Option("to").Text()
	}
	fits := func(reply string) bool {
		_, ok := valueOf(name, reply)
		return ok
	}
	result := w.turn.decide(c, subject, w.replies.choose(name, "", subject, fits), failureClasses[name] != "")
	if result.Fails {
		return fail(c)
	}
	v, _ := valueOf(name, result.Reply)
	return v, nil
}

// fail throws what a function throws, with the members that a script may read.
func fail(c *lang.Call) (lang.Value, error) {
	text := func(name, text string) lang.Field { return lang.Field{Name: name, Value: lang.Text(text)} }
	var members []lang.Field
	switch c.Name() {
	case "system":
		members = []lang.Field{{Name: "status", Value: lang.Int(-1)}, text("stdout", ""), text("stderr", "")}
	case "flow_send":
		members = []lang.Field{text("id", c.Arg(0).Text()), text("status", string(model.Done))}
	case "file_write", "file_append":
		members = []lang.Field{text("type", "write"), text("filename", c.Arg(0).Text()), text("errmsg", madeToFail)}
	case "file_delete":
		members = []lang.Field{text("type", "delete"), text("filename", c.Arg(0).Text()), text("errmsg", madeToFail)}
	}
	return lang.Value{}, lang.Throw(failureClasses[c.Name()], madeToFail, members...)
}

// valueOf gives a reply as a function gives it, and says whether the function could. "" is an empty success.
func valueOf(function, reply string) (v lang.Value, fits bool) {
	v, _ = scheduler.ParseData(reply) // a plan's replies are JSON
	startsWith := func(first string) bool { return strings.HasPrefix(strings.TrimSpace(reply), first) }
	empty := lang.Value{}
	switch function {
	case "curl":
		return curlReply(v)
	case "system", "file_read":
		empty, fits = lang.Text(""), v.Kind() == lang.KindText
	case "sql", "sql_array", "file_list":
		empty, fits = lang.List(), startsWith("[")
	case "sql_keyval":
		empty, fits = lang.List(), startsWith("{")
	case "sql_tuple":
		fits = startsWith("{") || v.IsNull()
	case "sql_value":
		fits = v.Kind() != lang.KindContainer
	case "sql_changes", "file_access":
		empty, fits = lang.Int(0), v.Kind() == lang.KindInt
	}
	if reply == "" {
		return empty, true
	}
	return v, fits
}

func curlReply(given lang.Value) (reply lang.Value, fits bool) {
	reply = lang.Record(lang.Field{Name: "body", Value: lang.Text("")}, lang.Field{Name: "status", Value: lang.Int(200)}, lang.Field{Name: "header", Value: lang.Record()})
	fits = !given.Defined() || given.Kind() == lang.KindContainer
	for name, v := range given.All() {
		fits = fits && reply.Get(name).Defined()
		if name == "body" && v.Kind() == lang.KindContainer {
			body, _ := v.JSON(math.MaxInt32) // it was read from JSON
			v = lang.Text(body)
		}
		reply.Set(name, v)
	}
	return reply, fits
}
