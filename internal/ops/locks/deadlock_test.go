package locks

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
)

func parties(names string) (list []Party) {
	for name := range strings.FieldsSeq(names) {
		process, subprocess, _ := strings.Cut(name, "/")
		status := model.Sleeping
		if process == "ended" {
			status = model.Done
		}
		list = append(list, Party{Process: process, Subprocess: subprocess, Status: status})
	}
	return list
}

func TestOnlyARingThatNobodyCanLeaveIsADeadlock(t *testing.T) {
	lock := func(id, holders, waiters string) Lock {
		return Lock{ID: id, Holders: parties(holders), Waiters: parties(waiters)}
	}
	waits := func(id string, kind model.WaitKind, awaits ...string) engine.Subprocess {
		return engine.Subprocess{ID: id, Status: "start", Wait: kind, Awaits: awaits}
	}
	type processes map[string][]engine.Subprocess
	locking := []engine.Subprocess{waits("main", model.WaitLock)}
	later := time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	crossed := func() []Lock { return []Lock{lock("x", "a/main", "b/main"), lock("y", "b/main", "a/main")} }

	for name, c := range map[string]struct {
		locks     []Lock
		processes processes
		want      []string
	}{
		"two processes":     {crossed(), processes{"a": locking, "b": locking}, []string{"b/main", "a/main"}},
		"a lock of its own": {[]Lock{lock("x", "a/main", "a/main")}, processes{"a": locking}, []string{"a/main"}},
		"a plain queue":     {[]Lock{lock("x", "a/main", "b/main c/main")}, nil, nil},
		"a chain": {
			[]Lock{lock("x", "a/main", "b/main"), lock("y", "b/main", "c/main")}, processes{"b": locking}, nil,
		},
		"siblings that take turns": {
			[]Lock{lock("x", "a/one", "a/two")},
			processes{"a": {waits("main", model.WaitJoin, "one", "two"), waits("one", model.WaitTimer), waits("two", model.WaitLock)}}, nil,
		},
		"through a join, though another child will end": {
			[]Lock{lock("x", "a/main", "a/two")},
			processes{"a": {waits("main", model.WaitJoin, "one", "two"), waits("one", model.WaitTimer), waits("two", model.WaitLock)}}, []string{"a/two"},
		},
		"the holder has ended, and the rest of its process is stuck": {
			[]Lock{lock("x", "a/child", "b/main"), lock("y", "b/main", "a/main")},
			processes{"a": {waits("main", model.WaitLock), {ID: "child", Status: "joined"}}, "b": locking}, []string{"b/main", "a/main"},
		},
		"one will time out": {
			crossed(), processes{"a": locking, "b": {{ID: "main", Status: "start", Wait: model.WaitLock, Until: later}}}, nil,
		},
		"a timer that takes the lock": {
			crossed(), processes{"a": locking, "b": {{ID: "main", Status: "start", Wait: model.WaitTimer, Lock: "x", Until: later}}}, []string{"b/main", "a/main"},
		},
		"another slot will come free": {
			[]Lock{lock("x", "a/main c/main", "b/main"), lock("y", "b/main", "a/main")}, processes{"a": locking, "b": locking}, nil,
		},
		"those behind the ring are not in it": {
			[]Lock{lock("x", "a/main", "c/main b/main"), lock("y", "b/main", "a/main"), lock("z", "c/main", "d/main")},
			processes{"a": locking, "b": locking, "c": locking}, []string{"b/main", "a/main"},
		},
		"a gate left by an ended process": {[]Lock{lock("x", "ended/main", "b/main")}, nil, nil},
	} {
		markDeadlocks(c.locks, func(id string) []engine.Subprocess { return c.processes[id] })
		var got []string
		for _, lock := range c.locks {
			for _, w := range lock.Waiters {
				if w.Deadlocked && lock.Deadlock {
					got = append(got, w.Process+"/"+w.Subprocess)
				}
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: %q are deadlocked, want %q", name, got, c.want)
		}
	}
}
