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
	p    *scheduler.Process
	self *state.Subprocess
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
func text(what string, v lang.Value) (string, error) {
	if v.IsSecret() {
		return "", draft.SecretError(what, v)
	}
	switch v.Kind() {
	case lang.KindFunction:
		return "", fmt.Errorf("the %s is a function: give text", what)
	case lang.KindContainer:
		if v.Text() == "" {
			return "", fmt.Errorf("the %s is a container: give text", what)
		}
	}
	return v.Text(), nil
}

// optionalID reads an id, which may be empty. It refuses null, which means that data is missing.
func optionalID(what string, v lang.Value) (string, error) {
	if v.IsNull() {
		return "", fmt.Errorf(`the %s is null: give one, or "" for none`, what)
	}
	s, err := text(what, v)
	if err != nil || s == "" {
		return "", err
	}
	return s, model.CheckID(what, s)
}

func requiredID(what string, v lang.Value) (string, error) {
	s, err := text(what, v)
	if err != nil {
		return "", err
	}
	return s, model.CheckID(what, s)
}

// prose reads text that people will be shown.
func prose(what string, v lang.Value) (string, error) {
	const most = 1000
	s, err := text(what, v)
	switch {
	case err != nil:
		return "", err
	case !utf8.ValidString(s):
		return "", fmt.Errorf("the %s is not valid UTF-8: convert it first", what)
	case utf8.RuneCountInString(s) > most:
		return "", fmt.Errorf("the %s has %d characters: give at most %d", what, utf8.RuneCountInString(s), most)
	}
	return s, nil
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
func texts(what string, v lang.Value, read func(string, lang.Value) (string, error)) ([]string, error) {
	var list []string
	seen := map[string]bool{}
	for _, item := range items(v) {
		s, err := read(what, item)
		if err != nil {
			return nil, err
		}
		if !seen[s] {
			seen[s] = true
			list = append(list, s)
		}
	}
	return list, nil
}

// seconds reads a duration, which may have a fraction.
func seconds(what string, v lang.Value) (time.Duration, error) {
	const century = 100 * 365 * 24 * 3600
	if !v.IsNumber() || v.Float() < 0 {
		return 0, fmt.Errorf("the %s is %q: give a number of seconds that is not negative", what, label(v))
	}
	return time.Duration(math.Ceil(min(v.Float(), century) * float64(time.Second))), nil
}

// count reads an option that is a whole number, and is least if left out.
func (c call) count(option string, least int) (int, error) {
	const most = 1_000_000
	v := c.Option(option)
	if !v.Defined() {
		return least, nil
	}
	if n := v.Int(); v.IsNumber() && float64(n) == v.Float() && n >= int64(least) && n <= most {
		return int(n), nil
	}
	return 0, fmt.Errorf("%s is %q: give a whole number from %d to %d", option, label(v), least, most)
}

// data writes a value as JSON for a trigger or a task. Undef is "".
func (c call) data(what string, v lang.Value) (string, error) {
	if !v.Defined() {
		return "", nil
	}
	json, err := c.json(what, v)
	if err != nil {
		return "", err
	}
	return text(what, json)
}

// json writes a value as JSON, and keeps its references to secrets.
func (c call) json(what string, v lang.Value) (lang.Value, error) {
	limit := c.p.Limits.Trigger
	json, err := v.JSONText(limit)
	if err != nil {
		return undef, fmt.Errorf("cannot write the %s as JSON within the %d bytes of [limits] trigger: %w", what, limit, err)
	}
	c.p.Out.Size += len(json.Text())
	return json, nil
}

// subprocess finds the one that v names, alive or ended.
func (c call) subprocess(v lang.Value) (*state.Subprocess, error) {
	id, err := requiredID("subprocess id", v)
	if err != nil {
		return nil, err
	}
	if s := c.p.State.Find(id); s != nil {
		return s, nil
	}
	return nil, c.p.State.NotFound(id)
}

func field(name string, v lang.Value) lang.Field { return lang.Field{Name: name, Value: v} }

// duration reads an option that is a number of seconds, unless it is left out.
func (c call) duration(option string, into *time.Duration) (err error) {
	if v := c.Option(option); v.Defined() {
		*into, err = seconds(option, v)
	}
	return err
}
