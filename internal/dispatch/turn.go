package dispatch

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/store/tasks"
	"github.com/bose-workflow/bose/internal/store/turns"
	"github.com/bose-workflow/bose/lang"
)

// fatalDeaths is how many dispatchers die under a trigger before it is failed unrun.
const fatalDeaths = turns.SuspectDeaths + 3

// A turn is one claim while it runs. It is the engine's host.
type turn struct {
	*dispatcher
	claim     *turns.Claim
	ctx       context.Context
	interrupt context.CancelFunc
	began     time.Time
	now       func() time.Time
	processor *slot // held only once the turn has computed at length
	follows   bool  // it runs inside a commit
	// waitsForMemory is read by the goroutine that keeps the lease.
	waitsForMemory atomic.Bool
}

// begin counts an expected turn as running. It must then be played.
func (d *dispatcher) begin(ctx context.Context, claim *turns.Claim, now func() time.Time) *turn {
	t := &turn{dispatcher: d, claim: claim, began: time.Now(), now: now}
	t.ctx, t.interrupt = context.WithCancel(ctx)
	d.turns.add(t)
	return t
}

// play runs the turn in a worker's slot, and gives finish what has come of it.
func (t *turn) play(worker *slot, finish func(*turns.Commit, error)) {
	outcome, err := t.run()
	t.interrupt()
	t.processor.release()
	worker.release()
	t.pace.record(time.Since(t.began))
	finish(&turns.Commit{Claim: t.claim, Outcome: outcome}, err)
	// If only slow turns are left, none will finish in time to share the commit.
	left := t.turns.remove(t)
	if left <= int(t.workers.overstaying.Load()) {
		t.commits.stopLingering()
	}
}

func (t *turn) run() (*model.Outcome, error) {
	if deaths := t.claim.Triggers[0].Deaths; deaths >= fatalDeaths {
		return engine.Abort(&t.claim.Turn, t.now(), fmt.Sprintf(
			"%d dispatchers died while they ran this trigger, so it was not run again: find what kills them, then retry", deaths)), nil
	}
	if err := t.claim.Unreadable; err != nil {
		return engine.Abort(&t.claim.Turn, t.now(), err.Error()), nil
	}
	t.claim.ReadFrom(t.ctx, t.home())
	defer func() { t.claim.Stored = nil }() // the commit keeps the claim, and needs nothing that was read
	return t.engine.Turn(t.ctx, &t.claim.Turn, t)
}

func (t *turn) finish(commit *turns.Commit, err error) {
	switch {
	case err != nil:
		t.Log.Warn("a turn was given up, and nothing of it is committed", "process", t.claim.Process.ID, "error", err)
		if t.turnsCtx.Err() == nil { // else the dispatcher is leaving, and gives up all its claims
			t.giveUp()
		}
	case commit.HasStatements():
		t.transactions.add(commit)
		t.transactions.stopLingering()
	default:
		t.commits.add(commit)
	}
}

func (t *turn) giveUp() {
	if err := t.session.Release(t.storeCtx, t.claim); err != nil && t.storeCtx.Err() == nil {
		t.Log.Error("cannot give up a claim", "error", err)
	}
	t.noteClaimsFreed()
}

func (t *turn) Now() time.Time { return t.now() }

// Pause lets turns that compute at length take the processors in rotation, so that
// however many there are, the rest of the dispatcher finds one soon.
func (t *turn) Pause() {
	t.processor.release()
	runtime.Gosched()
	t.processor = t.processors.take(t.ctx)
}

// WaitsForMemory frees the turn's processor for the wait, and lets bose show tell of it.
func (t *turn) WaitsForMemory(waiting bool) {
	t.waitsForMemory.Store(waiting)
	t.processor.release()
	t.processor = nil
}

func (t *turn) Program(script string, version int) (*lang.Program, error) {
	ctx, s := t.turnsCtx, t.home() // the program outlives this turn, and must not keep it alive
	return t.programs.get(script, version, func() (*lang.Program, int, error) {
		bytecode, err := registry.Bytecode(ctx, s, script, version)
		if err != nil {
			return nil, 0, blameStore(err)
		}
		program, err := t.engine.Load(bytecode, func() ([]model.SourceFile, error) {
			files, err := registry.Sources(ctx, s, script, version)
			return files, blameStore(err)
		})
		return program, len(bytecode), err
	})
}

// blameStore marks an error as the store's own, unless the store has refused what the process asked for.
func blameStore(err error) error {
	if err == nil || errors.As(err, new(*store.Refusal)) {
		return err
	}
	return &engine.StoreError{Err: err}
}

func (t *turn) Peer(id string) (model.Peer, error) {
	if t.follows {
		return model.Peer{}, errFollows
	}
	if err := intake.Admit(t.ctx, t.store.At(id)); err != nil {
		return model.Peer{}, err
	}
	return intake.PeerOf(t.ctx, t.store, t.claim.Process.ID, id)
}

// home is the shard of the turn's process, even if the one that it was claimed on has been replaced.
func (t *turn) home() *store.Store { return t.store.At(t.claim.Process.ID) }

func (t *turn) TaskOpen(id string) (bool, error) {
	if t.follows {
		return false, errFollows
	}
	return tasks.IsOpen(t.ctx, t.home(), id)
}

func (t *turn) HasScript(name string) (string, bool, error) {
	script, _, err := registry.Resolve(t.ctx, t.home(), name)
	if errors.As(err, new(*store.Refusal)) {
		return "", false, nil
	}
	return script, err == nil, err
}

// A turnSet is the turns that are running.
type turnSet struct {
	mu       sync.Mutex
	running  map[*turns.Claim]*turn
	expected int           // claims that are about to start
	emptied  chan struct{} // closed when none is left, for the one who waits for that
}

// expect counts claims that will start soon, or with a negative n will not after all.
func (s *turnSet) expect(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expected += n
}

func (s *turnSet) add(t *turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		s.running = map[*turns.Claim]*turn{}
	}
	s.running[t.claim] = t
	s.expected--
}

// remove gives the number of turns that still run or are about to.
func (s *turnSet) remove(t *turn) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, t.claim)
	if len(s.running) == 0 && s.emptied != nil {
		close(s.emptied)
		s.emptied = nil
	}
	return len(s.running) + s.expected
}

// count gives the number of turns that run or are about to.
func (s *turnSet) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.running) + s.expected
}

// olderThan gives the claims of the turns that have run that long.
func (s *turnSet) olderThan(age time.Duration) (claims []*turns.Claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for claim, t := range s.running {
		if time.Since(t.began) > age {
			claims = append(claims, claim)
		}
	}
	return claims
}

// waitingForMemory gives the processes of the turns that do, in order.
func (s *turnSet) waitingForMemory() (keys []model.ProcessKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for claim, t := range s.running {
		if t.waitsForMemory.Load() {
			keys = append(keys, claim.Process.Key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (s *turnSet) interrupt(claims []*turns.Claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, claim := range claims {
		if t := s.running[claim]; t != nil {
			t.interrupt()
		}
	}
}

// wait returns when no turn runs, or when ctx ends.
func (s *turnSet) wait(ctx context.Context) {
	emptied := make(chan struct{})
	s.mu.Lock()
	if len(s.running) == 0 {
		s.mu.Unlock()
		return
	}
	s.emptied = emptied
	s.mu.Unlock()
	select {
	case <-emptied:
	case <-ctx.Done():
	}
}
