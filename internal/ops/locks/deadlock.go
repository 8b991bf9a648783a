package locks

import (
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
)

// A vertex of the wait-for graph is a lock, a subprocess, or the rest of a
// process, which is left to free the locks of its ended subprocesses.
type vertex struct {
	needs    []*vertex
	neededBy []*vertex
	// blockers counts the needs that must get going before this one does: all of
	// them for a join, and any one for the rest.
	blockers int
	free     bool
}

type vertexName struct{ lock, process, subprocess string }

type waitGraph map[vertexName]*vertex

func (g waitGraph) at(name vertexName) *vertex {
	if g[name] == nil {
		g[name] = new(vertex)
	}
	return g[name]
}

func (v *vertex) need(other *vertex) {
	v.needs, other.neededBy = append(v.needs, other), append(other.neededBy, v)
	v.blockers = 1
}

// markDeadlocks marks the waiters that stand in a ring from which none can get
// out by itself. Two subprocesses of one process that take turns at a lock are no
// ring. So for each process that both holds and waits, it asks what each subprocess waits for.
func markDeadlocks(locks []Lock, subprocessesOf func(process string) []engine.Subprocess) {
	g := buildWaitGraph(locks, subprocessesOf)
	g.freeAll()
	g.freeBystanders()
	for i := range locks {
		lock := &locks[i]
		for j := range lock.Waiters {
			w := &lock.Waiters[j]
			v := g[vertexName{process: w.Process, subprocess: w.Subprocess}]
			w.Deadlocked = v != nil && !v.free && !g.at(vertexName{lock: lock.ID}).free
			lock.Deadlock = lock.Deadlock || w.Deadlocked
		}
	}
}

func buildWaitGraph(locks []Lock, subprocessesOf func(process string) []engine.Subprocess) waitGraph {
	g, holds := waitGraph{}, map[string]bool{}
	for _, lock := range locks {
		for _, h := range lock.Holders {
			holds[h.Process] = !h.Gone() || holds[h.Process]
		}
	}
	parked, suspects := map[vertexName][]string{}, map[string]bool{}
	for _, lock := range locks {
		for _, w := range lock.Waiters {
			if name := (vertexName{process: w.Process, subprocess: w.Subprocess}); holds[w.Process] {
				parked[name], suspects[w.Process] = append(parked[name], lock.ID), true
			}
		}
	}
	for process := range suspects {
		g.addProcess(process, subprocessesOf(process), parked)
	}
	for _, lock := range locks {
		v := g.at(vertexName{lock: lock.ID})
		for _, h := range lock.Holders {
			name := vertexName{process: h.Process, subprocess: h.Subprocess}
			if h.Gone() {
				name = vertexName{}
			} else if g[name] == nil {
				name.subprocess = ""
			}
			v.need(g.at(name))
		}
	}
	return g
}

func (g waitGraph) addProcess(process string, subprocesses []engine.Subprocess, parked map[vertexName][]string) {
	for _, s := range subprocesses {
		if s.Status != model.SubprocessAlive {
			continue
		}
		name := vertexName{process: process, subprocess: s.ID}
		v := g.at(name)
		g.at(vertexName{process: process}).need(v)
		switch s.Wait {
		case model.WaitJoin, model.WaitMap:
			for _, child := range s.Awaits {
				v.need(g.at(vertexName{process: process, subprocess: child}))
			}
			v.blockers = len(v.needs)
		case model.WaitLock, model.WaitTimer, model.WaitSleep, model.WaitCallback:
			// A time still to come ends the wait, unless it is the time at which the lock is taken.
			if s.Until.IsZero() || s.Wait == model.WaitTimer && s.Lock != "" {
				for _, lock := range parked[name] {
					v.need(g.at(vertexName{lock: lock}))
				}
			}
		default:
		}
	}
}

// freeAll frees whatever waits for nothing here, and all that this lets go on.
func (g waitGraph) freeAll() {
	var freed []*vertex
	for _, v := range g {
		v.free = v.blockers == 0
		if v.free {
			freed = append(freed, v)
		}
	}
	for i := 0; i < len(freed); i++ {
		for _, v := range freed[i].neededBy {
			v.blockers--
			if v.blockers == 0 {
				v.free, freed = true, append(freed, v)
			}
		}
	}
}

// freeBystanders leaves only the rings unfree. A process that merely waits behind a ring is
// not marked, because cancelling it would not end the deadlock.
func (g waitGraph) freeBystanders() {
	dependents := map[*vertex]int{}
	for _, v := range g {
		for _, need := range v.needs {
			if !v.free {
				dependents[need]++
			}
		}
	}
	var bystanders []*vertex
	for _, v := range g {
		if !v.free && dependents[v] == 0 {
			bystanders = append(bystanders, v)
		}
	}
	for i := 0; i < len(bystanders); i++ {
		bystanders[i].free = true
		for _, need := range bystanders[i].needs {
			dependents[need]--
			if dependents[need] == 0 && !need.free {
				bystanders = append(bystanders, need)
			}
		}
	}
}
