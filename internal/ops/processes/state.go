package processes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/snapshots"
	"github.com/bose-workflow/bose/internal/store/views"
)

// State is the variables of a process as of its last turn. Passwords are masked.
type State struct {
	ID      string                                `json:"id"`
	Serial  model.ProcessKey                      `json:"serial"`
	Globals map[string]json.RawMessage            `json:"globals"`
	Locals  map[string]map[string]json.RawMessage `json:"locals"` // by live subprocess
}

// StateOf reads the variables from the snapshot. It makes no turn, and runs no code.
func StateOf(ctx context.Context, o *ops.Ops, id string) (State, error) {
	return readState(ctx, o, id, "")
}

// readState is StateOf, with only the variables of one name if that is given.
func readState(ctx context.Context, o *ops.Ops, id, name string) (State, error) {
	if err := ops.CheckID("process id", id); err != nil {
		return State{}, err
	}
	v, err := o.Look(ctx)
	if err != nil {
		return State{}, err
	}
	p, err := views.Snapshot(ctx, o.Store, id)
	switch {
	case err != nil:
		return State{}, o.Explain(ctx, err)
	case o.About(p.Script).Withholds:
		return State{}, ops.Refuse(ops.Forbidden, "a viewer may not see variables")
	case p.Status.Ended():
		return State{}, ops.Refuse(ops.Conflict, "process %q has ended (%s), and its variables are not kept", id, p.Status).Offer("see its result and its start data", "show", id)
	case len(p.Snapshot) == 0:
		return State{}, ops.Refuse(ops.Conflict, "process %q has not reached its first wait, so it has no variables yet", id).Offer("see it", "show", id)
	}
	reader := snapshots.NewReader(v)
	values, err := reader.Engine.Values(p, reader.Programs(ctx), name)
	if errors.Is(err, engine.ErrValuesTooLarge) {
		err = ops.Refuse(ops.TooLarge, "the JSON would have more than %d bytes: name a smaller variable", engine.MaxValues)
	}
	return State{p.ID, p.Key, values.Globals, values.Locals}, err
}

// GlobalScope stands for no subprocess in Value, so that only a global is found.
const GlobalScope = "\n"

// Value gives one variable, or with a path such as order.items.0 a part of one. It takes the name as the subprocess sees
// it. With no subprocess it takes it as main sees it, or else from the only subprocess that has it.
func Value(ctx context.Context, o *ops.Ops, id, subprocess, path string) (json.RawMessage, error) {
	steps := strings.Split(path, ".")
	name := steps[0]
	if name == "" {
		return nil, ops.Refuse(ops.Invalid, "%.60q names no variable: give a name such as quantity or order.quantity", path)
	}
	state, err := readState(ctx, o, id, name)
	if err != nil {
		return nil, err
	}
	value, err := state.find(subprocess, name)
	if err != nil {
		return nil, err
	}
	if value == nil {
		e := ops.Refuse(ops.NotFound, "process %q has no variable %.60q", id, name).Offer("see them all", "get", id)
		all, _ := StateOf(ctx, o, id) // only for the hint
		e.Near = ops.Nearest(name, slices.Concat(slices.Sorted(maps.Keys(all.Locals[cmp.Or(subprocess, model.MainSubprocess)])), slices.Sorted(maps.Keys(all.Globals))))
		return nil, e
	}
	for i, step := range steps[1:] {
		value = member(value, step)
		if value == nil {
			whole := strings.Join(steps[:i+1], ".")
			return nil, ops.Refuse(ops.NotFound, "%s has no member %.60q", whole, step).Offer("see it", "get", id, whole)
		}
	}
	return value, nil
}

// find gives nil if there is no such variable.
func (s State) find(subprocess, name string) (json.RawMessage, error) {
	if subprocess != "" && subprocess != GlobalScope && s.Locals[subprocess] == nil {
		return nil, ops.Refuse(ops.NotFound, "process %q has no live subprocess %.60q", s.ID, subprocess).
			Suggest(subprocess, slices.Sorted(maps.Keys(s.Locals))).Offer("see it", "show", s.ID)
	}
	if local := s.Locals[cmp.Or(subprocess, model.MainSubprocess)][name]; local != nil {
		return local, nil
	}
	if s.Globals[name] != nil || subprocess != "" {
		return s.Globals[name], nil
	}
	having := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Locals)), func(id string) bool { return s.Locals[id][name] == nil })
	switch len(having) {
	case 0:
		return nil, nil
	case 1:
		return s.Locals[having[0]][name], nil
	}
	return nil, ops.Refuse(ops.Conflict, "%d subprocesses have a variable %q: name one of them", len(having), name).
		Offer("see the first", "get", s.ID, name, "--subprocess", having[0])
}

// member gives a member of an object or an item of an array, or nil.
func member(value json.RawMessage, name string) json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) == nil {
		return object[name]
	}
	var array []json.RawMessage
	i, err := strconv.Atoi(name)
	if err != nil || json.Unmarshal(value, &array) != nil || i < 0 || i >= len(array) {
		return nil
	}
	return array[i]
}
