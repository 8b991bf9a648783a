package flowlib

import (
	"cmp"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// call is one call of a flow function, with the ways to read its arguments.
type call struct {
	*lang.Call
	*reader
	p    *scheduler.Process
	self *state.Subprocess
}

// A reader reads a script's values. As in the store's queries, the first error sticks, and what is read after it
// means nothing. So a function reads all its arguments, and then looks at err once, before it acts.
type reader struct{ err error }

// fail makes err the reader's error, unless it has one.
func (r *reader) fail(err error) { r.err = cmp.Or(r.err, err) }

func (r *reader) failf(format string, args ...any) { r.fail(fmt.Errorf(format, args...)) }

// within runs read for one part of an argument. Its error begins with lead, which names that part.
func (r *reader) within(lead string, read func()) {
	if r.err != nil {
		return
	}
	read()
	if r.err != nil {
		r.err = fmt.Errorf("%s%w", lead, r.err)
	}
}

var undef lang.Value

// label gives the option that every waiting function has.
func (c call) label() string { return label(c.Option("label")) }

// wait suspends the caller. The call's label: goes before any label that w has.
func (c call) wait(w state.Wait) (lang.Value, error) {
	w.Label = cmp.Or(c.label(), w.Label)
	c.p.Waits.Begin(c.self, w)
	return c.Wait()
}

// yield lets the scheduler act, after which the caller goes on with result.
func (c call) yield(result lang.Value) (lang.Value, error) {
	c.p.Subprocesses.Yield(result)
	return c.Yield()
}

func label(v lang.Value) string { return draft.Label(v.Text()) }

// text reads a scalar. A container or function would silently count as "".
func (r *reader) text(what string, v lang.Value) string {
	switch {
	case r.err != nil:
		return ""
	case v.IsSecret():
		r.fail(draft.SecretError(what, v))
	case v.Kind() == lang.KindFunction:
		r.failf("the %s is a function: give text", what)
	case v.Kind() == lang.KindContainer && v.Text() == "":
		r.failf("the %s is a container: give text", what)
	}
	return v.Text()
}

// optionalID reads an id, which may be empty. It refuses null, which means that data is missing.
func (r *reader) optionalID(what string, v lang.Value) string {
	if v.IsNull() {
		r.failf(`the %s is null: give one, or "" for none`, what)
	}
	id := r.text(what, v)
	if id != "" {
		r.fail(model.CheckID(what, id))
	}
	return id
}

func (r *reader) requiredID(what string, v lang.Value) string {
	id := r.text(what, v)
	r.fail(model.CheckID(what, id))
	return id
}

// prose reads text that people will be shown.
func (r *reader) prose(what string, v lang.Value) string {
	const most = 1000
	s := r.text(what, v)
	switch {
	case !utf8.ValidString(s):
		r.failf("the %s is not valid UTF-8: convert it first", what)
	case utf8.RuneCountInString(s) > most:
		r.failf("the %s has %d characters: give at most %d", what, utf8.RuneCountInString(s), most)
	}
	return s
}

// items gives the values of an array. Undef has none, and a scalar is its own only item.
func items(v lang.Value) []lang.Value {
	if v.Kind() != lang.KindContainer {
		if v.Defined() {
			return []lang.Value{v}
		}
		return nil
	}
	list := make([]lang.Value, 0, v.Len())
	for _, item := range v.All() {
		list = append(list, item)
	}
	return list
}

// texts reads each item of an array with read, and leaves out repeats.
func texts(what string, v lang.Value, read func(string, lang.Value) string) (list []string) {
	seen := map[string]bool{}
	for _, item := range items(v) {
		s := read(what, item)
		if !seen[s] {
			seen[s] = true
			list = append(list, s)
		}
	}
	return list
}

// seconds reads a duration, which may have a fraction.
func (r *reader) seconds(what string, v lang.Value) time.Duration {
	const century = 100 * 365 * 24 * 3600
	if !v.IsNumber() || v.Float() < 0 {
		r.failf("the %s is %q: give a number of seconds that is not negative", what, label(v))
	}
	return time.Duration(math.Ceil(min(v.Float(), century) * float64(time.Second)))
}

// duration reads an option that is a number of seconds, and is usual if left out.
func (c call) duration(option string, usual time.Duration) time.Duration {
	if v := c.Option(option); v.Defined() {
		return c.seconds(option, v)
	}
	return usual
}

// count reads an option that is a whole number, and is least if left out.
func (c call) count(option string, least int) int {
	const most = 1_000_000
	v := c.Option(option)
	if !v.Defined() {
		return least
	}
	if !isWhole(v, least, most) {
		c.failf("%s is %q: give a whole number from %d to %d", option, label(v), least, most)
	}
	return int(v.Int())
}

func isWhole(v lang.Value, least, most int) bool {
	n := v.Int()
	return v.IsNumber() && float64(n) == v.Float() && int64(least) <= n && n <= int64(most)
}

// data writes a value as JSON for a trigger or a task. Undef is "".
func (c call) data(what string, v lang.Value) string {
	if !v.Defined() {
		return ""
	}
	return c.text(what, c.json(what, v))
}

// json writes a value as JSON, and keeps its references to secrets.
func (c call) json(what string, v lang.Value) lang.Value {
	if c.err != nil {
		return undef
	}
	limit := c.p.Limits.Trigger
	json, err := v.JSONText(limit)
	if err != nil {
		c.failf("cannot write the %s as JSON within the %d bytes of [limits] trigger: %w", what, limit, err)
		return undef
	}
	c.p.Out.Size += len(json.Text())
	return json
}

// subprocess finds the one that v names, alive or ended.
func (c call) subprocess(v lang.Value) *state.Subprocess {
	id := c.requiredID("subprocess id", v)
	if c.err != nil {
		return nil
	}
	s := c.p.State.Find(id)
	if s == nil {
		c.fail(c.p.State.NotFound(id))
	}
	return s
}

func field(name string, v lang.Value) lang.Field { return lang.Field{Name: name, Value: v} }
