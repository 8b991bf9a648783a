package scheduler

import (
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// A failure undoes a whole step, and freezes the subprocess that the step's trigger was for. So that each
// item of a flow_map fails alone, it begins with a checkpoint, and the caller goes on by a trigger of its own.

// StartItems gives the free places of the flow_map in which caller waits to its next items.
func (ss *Subprocesses) StartItems(caller *state.Subprocess) {
	p, m := ss.process, caller.Wait.Map
	for ; m.Started < m.Count && m.Running < m.Limit; m.Started++ {
		position, key := strconv.Itoa(m.Started), lang.Int(int64(m.Started))
		if m.Keys.Defined() {
			key = m.Keys.Get(position)
		}
		id := p.State.UnusedID(caller.ID + "." + position)
		if model.CheckID("subprocess id", id) != nil { // it is too long
			id = p.State.NewSubprocessID()
		}
		s := ss.Spawn(id, caller, p.Machine.Call(m.Function, m.Items.Get(position), key))
		s.Item = &state.Item{Of: caller.Wait.ID, Position: m.Started}
		m.Running++
		p.Out.Record(model.Entry{Kind: model.StepFork, Subprocess: caller.ID, Others: []string{id}})
		p.Commits.Checkpoint(s, "")
	}
}

// callerOf gives the subprocess that waits for an item. It gives nil for no item, and if the wait is over.
func (ss *Subprocesses) callerOf(item *state.Item) *state.Subprocess {
	if item == nil {
		return nil
	}
	if waiters := ss.process.State.Waiters(item.Of); len(waiters) > 0 && waiters[0].Wait.Map != nil {
		return waiters[0]
	}
	return nil
}

// endItem takes the result of a subprocess that has ended, if it was an item.
func (ss *Subprocesses) endItem(item *state.Item, result lang.Value) {
	caller := ss.callerOf(item)
	if caller == nil {
		return
	}
	m := caller.Wait.Map
	m.Results.Set(strconv.Itoa(item.Position), result)
	m.Left--
	if !item.Aside {
		m.Running--
	}
	if m.Left == 0 {
		ss.process.Out.Queue(model.Trigger{Kind: model.KindResume, Subprocess: caller.ID, Wait: caller.Wait.ID})
	}
	ss.StartItems(caller)
}

// setAside passes the place of a subprocess that an incident has frozen on to the next item, if it is one.
func (ss *Subprocesses) setAside(id string) {
	s := ss.process.State.Find(id)
	if s == nil || !s.Alive() {
		return
	}
	if caller := ss.callerOf(s.Item); caller != nil && !s.Item.Aside {
		s.Item.Aside = true
		caller.Wait.Map.Running--
		ss.StartItems(caller)
	}
}

// takeBack undoes setAside for a subprocess that is about to run. It need not wait for a place, but no other starts in its stead.
func (ss *Subprocesses) takeBack(s *state.Subprocess) {
	if s.Item == nil || !s.Item.Aside {
		return
	}
	s.Item.Aside = false
	if caller := ss.callerOf(s.Item); caller != nil {
		caller.Wait.Map.Running++
	}
}

// isItemID says whether id is of an item of a flow_map that is under way. Such an id names nothing before and after the item's run.
func isItemID(st *state.State, id string) bool {
	for dot := strings.LastIndexByte(id, '.'); dot > 0; dot = strings.LastIndexByte(id, '.') {
		if _, err := strconv.ParseUint(id[dot+1:], 10, 64); err != nil {
			return false
		}
		id = id[:dot]
		if caller := st.Find(id); caller != nil {
			return caller.Alive() && caller.Wait.Map != nil
		}
	}
	return false
}
