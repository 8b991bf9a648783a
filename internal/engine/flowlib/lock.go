package flowlib

import (
	"cmp"

	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

var lockFamily = family{
	functions: []function{
		{"flow_lock(id, slots:, until:, calendar:, label:)", "Waits for a lock, and holds it until flow_unlock or the end of the subprocess.", flowLock, waits},
		{"flow_create_lock(id, label:)", "Takes a lock if it is free, and gives 1; else gives 0.", flowCreateLock, waits},
		{"flow_unlock(id)", "Frees a lock.", flowUnlock, 0},
		{"flow_get_lock_id()", "Gives the newest lock that a trigger took and that is still held.", flowGetLockID, 0},
		{"flow_get_request_work_lock_id()", "Gives the lock of the request that the caller serves.", flowGetRequestLockID, 0},
	},
	waits: scheduler.Rules{
		model.WaitLock: {Trigger: model.KindLock, OnTrigger: applyLock, Rows: model.HasTrigger},
	},
}

func flowLock(c call) (lang.Value, error) {
	lock := c.requiredID("lock id", c.Arg(0))
	slots := c.count("slots", 1)
	until := c.until()
	if c.err != nil {
		return undef, c.err
	}
	// This goes before the timer, so a free lock beats a time that has passed.
	id := c.p.State.NewWaitID()
	c.p.Out.Queue(model.Trigger{Kind: model.KindLock, Subprocess: c.self.ID, Wait: id, Lock: lock, Slots: slots})
	return c.wait(state.Wait{Kind: model.WaitLock, ID: id, Subject: lock, Until: until})
}

func applyLock(p *scheduler.Process, tr *model.Trigger, s *state.Subprocess) error {
	p.Waits.Accept(tr, s)
	p.Waits.Wake(s, scheduler.By(tr, "got the lock"), lang.Int(1))
	return nil
}

func flowCreateLock(c call) (lang.Value, error) {
	lock := c.requiredID("lock id", c.Arg(0))
	if c.err != nil {
		return undef, c.err
	}
	return c.commit(&model.Ask{Lock: lock})
}

func flowUnlock(c call) (lang.Value, error) {
	lock := c.optionalID("lock id", c.Arg(0))
	if c.err == nil && lock != "" {
		c.p.Locks.Unlock(lock, c.self)
	}
	return undef, c.err
}

func flowGetLockID(c call) (lang.Value, error) {
	ofTrigger := func(g state.Grant) bool { return g.Source == state.ByTrigger || g.Source == state.ByRequest }
	own := c.p.State.Grants.Newest(func(g state.Grant) bool { return ofTrigger(g) && g.Owner == c.self.ID })
	return lang.Text(cmp.Or(own.Lock, c.p.State.Grants.Newest(ofTrigger).Lock)), nil
}

func flowGetRequestLockID(c call) (lang.Value, error) {
	if c.self.InRequest {
		return lang.Text(c.self.RequestLock), nil
	}
	return lang.Text(c.p.State.Grants.Newest(func(g state.Grant) bool { return g.Source == state.ByRequest }).Lock), nil
}
