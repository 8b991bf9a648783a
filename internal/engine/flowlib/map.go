package flowlib

import (
	"errors"
	"strconv"

	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// defaultMapLimit is how many items of a flow_map are under way at once, unless limit: says.
const defaultMapLimit = 100

func flowMap(c call) (lang.Value, error) {
	list, m := c.Arg(0), &state.Map{Function: c.Arg(1), Limit: defaultMapLimit}
	switch {
	case list.Kind() != lang.KindContainer:
		return undef, errors.New("the items must be a container: give an array, or [] for none")
	case m.Function.Kind() != lang.KindFunction:
		return undef, errors.New("the second argument must be a function: write flow_map(rows, work), with no quotes and no brackets after work")
	case c.Option("limit").Defined():
		m.Limit = c.count("limit", 1)
	}
	if c.err != nil || list.Len() == 0 {
		return lang.List(), c.err
	}
	m.Count, m.Left = list.Len(), list.Len()
	const bytesForEach = 3 * 32 // an entry in each of the lists
	if err := c.Alloc(m.Count * bytesForEach); err != nil {
		return undef, err
	}
	// The lists are copies, so that what the items do to the container does not change which of them run.
	m.Items, m.Keys, m.Results = lang.List(items(list)...), keysOf(list), lang.List(make([]lang.Value, m.Count)...)
	v, err := c.wait(state.Wait{Kind: model.WaitMap, Map: m})
	c.p.Subprocesses.StartItems(c.self)
	return v, err
}

// keysOf gives a list of a container's keys, or undef if they are its positions.
func keysOf(container lang.Value) lang.Value {
	keys, positions := make([]lang.Value, 0, container.Len()), true
	for key := range container.All() {
		positions = positions && key == strconv.Itoa(len(keys))
		if n, err := strconv.ParseInt(key, 10, 64); err == nil && strconv.FormatInt(n, 10) == key {
			keys = append(keys, lang.Int(n))
		} else {
			keys = append(keys, lang.Text(key))
		}
	}
	if positions {
		return undef
	}
	return lang.List(keys...)
}

func endMap(p *scheduler.Process, tr *model.Trigger, s *state.Subprocess) error {
	p.Waits.Accept(tr, s)
	p.Waits.Wake(s, scheduler.By(tr, "done"), s.Wait.Map.Results)
	return nil
}
