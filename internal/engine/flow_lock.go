package engine

import (
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

var lockFunctions = []flowFunction{
	{"flow_lock(id, slots:, until:, calendar:)", "Waits for a lock, and holds it until flow_unlock or the end of the subprocess.", flowLock, waits},
	{"flow_create_lock(id)", "Takes a lock if it is free, and gives 1; else gives 0.", flowCreateLock, waits},
	{"flow_unlock(id)", "Frees a lock.", flowUnlock, 0},
	{"flow_get_lock_id()", "Gives the newest lock that a trigger took and that is still held.", flowGetLockID, 0},
	{"flow_get_request_work_lock_id()", "Gives the lock of the request that the caller serves.", flowGetRequestLockID, 0},
}

// takeLockOf notes the lock of a trigger that is applied to s. A resume's is only inherited.
func (t *turn) takeLockOf(tr *model.Trigger, s *subprocess) {
	if tr.Grant == 0 || tr.Kind == model.KindResume {
		return
	}
	g := grant{Grant: model.Grant{Key: tr.Grant, Lock: tr.Lock}, owner: s.id, shared: tr.Slots > 1}
	switch tr.Kind {
	case model.KindRequest:
		g.source = byRequest
	case model.KindLock:
		g.source = byFlowLock
	}
	t.grants = append(t.grants, g)
}

// forgetLostGrants drops the locks that others have freed since the last turn.
func (t *turn) forgetLostGrants() {
	if len(t.grants) == 0 {
		return
	}
	standing := make(map[model.GrantKey]bool, len(t.in.Grants))
	for _, g := range t.in.Grants {
		standing[g.Key] = true
	}
	t.grants = slices.DeleteFunc(t.grants, func(g grant) bool { return !standing[g.Key] })
}

func (t *turn) free(g model.Grant) {
	t.size += recordSize
	t.out.Unlocks = append(t.out.Unlocks, model.Unlock{Lock: g.Lock, Grant: g.Key})
	put(&t.unlocked, g.Lock, true)
}

// freeLocksOf frees what s took with flow_lock.
func (t *turn) freeLocksOf(s *subprocess) {
	t.grants = slices.DeleteFunc(t.grants, func(g grant) bool {
		own := g.source == byFlowLock && g.owner == s.id
		if own {
			t.free(g.Grant)
		}
		return own
	})
}

// newestGrant gives the place of the newest grant that matches, or -1.
func (t *turn) newestGrant(matches func(grant) bool) int {
	for i, g := range slices.Backward(t.grants) {
		if matches(g) {
			return i
		}
	}
	return -1
}

func flowLock(c call) (lang.Value, error) {
	lock, err := requiredID("lock id", c.Arg(0))
	if err != nil {
		return undef, err
	}
	slots, err := c.count("slots", 1)
	if err != nil {
		return undef, err
	}
	until, err := c.until()
	if err != nil {
		return undef, err
	}
	// This goes before the timer, so a free lock beats a time that has passed.
	id := c.t.newWaitID()
	c.t.queue(model.Trigger{Kind: model.KindLock, Subprocess: c.self.id, Wait: id, Lock: lock, Slots: slots})
	return c.wait(wait{kind: model.WaitLock, id: id, subject: lock, until: until})
}

func flowCreateLock(c call) (lang.Value, error) {
	lock, err := requiredID("lock id", c.Arg(0))
	if err != nil {
		return undef, err
	}
	return c.commit(&model.Ask{Lock: lock})
}

func flowUnlock(c call) (lang.Value, error) {
	t := c.t
	lock, err := optionalID("lock id", c.Arg(0))
	if err != nil || lock == "" {
		return undef, err
	}
	i := t.newestGrant(func(g grant) bool { return g.Lock == lock && g.owner == c.self.id })
	if i < 0 {
		i = t.newestGrant(func(g grant) bool { return g.Lock == lock && !g.shared })
	}
	switch {
	case i >= 0:
		t.free(t.grants[i].Grant)
		t.grants = removeAt(t.grants, i)
	case t.unlocked[lock]:
		// By the commit it may have passed to the next holder.
	case slices.ContainsFunc(t.in.Grants, func(g model.Grant) bool { return g.Lock == lock }):
		// It is another subprocess's slot, or is held for a trigger that has yet to apply.
	default:
		t.free(model.Grant{Lock: lock})
		// A later trigger that opens the same gate means the next holder.
		t.stop = true
	}
	return undef, nil
}

func flowGetLockID(c call) (lang.Value, error) {
	ofTrigger := func(g grant) bool { return g.source == byTrigger || g.source == byRequest }
	i := c.t.newestGrant(func(g grant) bool { return ofTrigger(g) && g.owner == c.self.id })
	if i < 0 {
		i = c.t.newestGrant(ofTrigger)
	}
	return c.t.lockAt(i), nil
}

func flowGetRequestLockID(c call) (lang.Value, error) {
	if c.self.inRequest {
		return lang.Text(c.self.requestLock), nil
	}
	return c.t.lockAt(c.t.newestGrant(func(g grant) bool { return g.source == byRequest })), nil
}

func (t *turn) lockAt(i int) lang.Value {
	if i < 0 {
		return lang.Text("")
	}
	return lang.Text(t.grants[i].Lock)
}
