package state

import (
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// Map is a flow_map in progress. Only the items that are under way have a subprocess.
type Map struct {
	Function lang.Value
	// Items and Results are lists of one length. So is Keys, or it is undef if the keys are the positions.
	Items, Keys, Results lang.Value
	// Count is that length, Started is how many items have begun, and Left is how many have yet to end.
	Count, Started, Left int
	// Running counts the items that take up one of the Limit places.
	Running, Limit int
}

// Item is what a subprocess knows of the flow_map for which it runs.
type Item struct {
	Of       model.WaitID // the wait of the caller
	Position int
	// Aside says that it has given up its place because of an incident, and has not run since.
	Aside bool
}

// Awaited gives the ids of the live subprocesses whose ends s waits for, in a join, a select or a flow_map.
func (st *State) Awaited(s *Subprocess) []string {
	ids := s.Wait.LiveTargets(s.Wait.Pending)
	if s.Wait.Map == nil {
		return ids
	}
	for _, child := range st.Children(s) {
		if child.Alive() && child.Item != nil && child.Item.Of == s.Wait.ID {
			ids = append(ids, child.ID)
		}
	}
	return ids
}

func (w writer) flowMap(m *Map) {
	for _, v := range m.values() {
		w.Value(v)
	}
	for _, n := range []int{m.Count, m.Started, m.Left, m.Running, m.Limit} {
		w.Int(int64(n))
	}
}

func (r reader) flowMap() *Map {
	return &Map{r.Value(), r.Value(), r.Value(), r.Value(), int(r.Int()), int(r.Int()), int(r.Int()), int(r.Int()), int(r.Int())}
}

func (m *Map) values() []lang.Value { return []lang.Value{m.Function, m.Items, m.Keys, m.Results} }
