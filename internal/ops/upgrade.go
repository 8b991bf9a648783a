package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
)

// An UpgradePlan says which processes to move to another version of their script.
type UpgradePlan struct {
	IDs     []string
	Script  string     // with no IDs, all its live processes
	To      int        // 0 is the newest
	Seen    model.Seen // of each process
	Choices model.UpgradeChoices
	DryRun  bool
	// Patience is how long to wait for a dispatcher to make the moves, if one is alive.
	Patience time.Duration
}

// MoveOutcome says what became of one process's upgrade.
type MoveOutcome string

// The outcomes.
const (
	MoveDone      MoveOutcome = "upgraded"
	MoveQueued    MoveOutcome = "queued"   // no dispatcher has made it yet
	MovePossible  MoveOutcome = "possible" // a dry run found nothing against it
	MoveUnchanged MoveOutcome = "unchanged"
	MoveRefused   MoveOutcome = "refused" // the process stays on its version
)

// A Move is the upgrade of one process.
type Move struct {
	ID      string      `json:"id"`
	Script  string      `json:"script"`
	From    int         `json:"from"`
	To      int         `json:"to"`
	Outcome MoveOutcome `json:"outcome"`
	model.UpgradeReport
	Error  string       `json:"error,omitempty"`
	Change model.Change `json:"-"` // what is no longer as it was seen, if that is the Error

	seen   model.Seen
	queued Queued
}

// upgradesAtOnce lets the store commit many upgrades together.
const upgradesAtOnce = 64

// Upgrade checks each process against the version, and queues the moves that can
// work. An unknown id or version refuses the whole plan. After any other error, the
// moves say which were queued.
func (o *Ops) Upgrade(ctx context.Context, plan UpgradePlan, by string, progress Progress) ([]Move, error) {
	choices, err := encodeChoices(plan.Choices)
	if err != nil {
		return nil, err
	}
	v, err := o.look(ctx)
	if err != nil {
		return nil, err
	}
	moves, err := v.plannedMoves(ctx, plan)
	if err != nil {
		return nil, err
	}
	for i := range moves {
		if err := v.check(ctx, &moves[i], plan.Choices); err != nil {
			return nil, err
		}
		progress.report(i+1, len(moves))
	}
	if plan.DryRun {
		return moves, nil
	}
	if err := eachMove(moves, MovePossible, progress, func(m *Move) error { return o.queueMove(ctx, m, choices, by) }); err != nil {
		return moves, err
	}
	if served, err := o.Served(ctx); err != nil || !served {
		return moves, err
	}
	patient, cancel := context.WithTimeout(ctx, plan.Patience)
	defer cancel()
	err = eachMove(moves, MoveQueued, progress, func(m *Move) error { return o.awaitMove(patient, m) })
	if patient.Err() != nil {
		err = ctx.Err() // the rest stay queued
	}
	return moves, err
}

// encodeChoices gives the data of the upgrades' triggers.
func encodeChoices(c model.UpgradeChoices) (string, error) {
	names := slices.Concat(c.Keep, c.Reset, slices.Collect(maps.Keys(c.Values)))
	slices.Sort(names)
	for i := 1; i < len(names); i++ {
		if names[i] == names[i-1] {
			return "", refuse(Invalid, "the variable %q is given two choices: keep it, reset it or give it a value", names[i])
		}
	}
	data, err := json.Marshal(c)
	return string(data), err
}

func (v *view) plannedMoves(ctx context.Context, plan UpgradePlan) ([]Move, error) {
	var processes []Process
	if len(plan.IDs) == 0 {
		if _, err := v.targetVersion(ctx, plan.Script, plan.To); err != nil {
			return nil, err
		}
		var err error
		if processes, err = v.AllProcesses(ctx, Filter{Script: plan.Script}, 0); err != nil {
			return nil, err
		}
		slices.Reverse(processes)
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(plan.IDs))) {
		p, err := v.find(ctx, id)
		if err != nil {
			return nil, err
		}
		if p.Status.Ended() {
			return nil, refuse(Conflict, "process %q has ended (%s), so there is nothing to upgrade", id, p.Status)
		}
		processes = append(processes, p)
	}
	moves, targets := []Move{}, map[string]int{}
	for _, p := range processes {
		if targets[p.Script] == 0 {
			var err error
			if targets[p.Script], err = v.targetVersion(ctx, p.Script, plan.To); err != nil {
				return nil, err
			}
		}
		// The move must not pass to a process that takes the id after this one was checked.
		seen := model.Seen{Serial: cmp.Or(plan.Seen.Serial, p.Serial), Version: plan.Seen.Version}
		moves = append(moves, Move{ID: p.ID, Script: p.Script, From: p.Version, To: targets[p.Script], UpgradeReport: model.EmptyUpgradeReport(), seen: seen})
	}
	return moves, nil
}

func (o *Ops) targetVersion(ctx context.Context, name string, version int) (int, error) {
	script, newest, err := o.store.ResolveScript(ctx, name)
	switch {
	case err != nil:
		return 0, o.explain(ctx, err)
	case version == 0:
		return newest, nil
	}
	return version, o.explain(ctx, o.store.CheckVersion(ctx, script, version))
}

// check tries the move on a copy of the process's last snapshot.
func (v *view) check(ctx context.Context, m *Move, choices model.UpgradeChoices) error {
	m.Outcome = MoveUnchanged
	p, err := v.store.Snapshot(ctx, m.ID)
	if err != nil || p.Status.Ended() {
		return v.explain(ctx, err)
	}
	m.UpgradeReport, err = v.engine.CheckUpgrade(p, m.To, choices, v.programs(ctx))
	switch {
	case err == nil:
		m.Outcome = MovePossible
	case !errors.Is(err, engine.ErrUnchanged):
		m.Outcome, m.Error = MoveRefused, err.Error()
	}
	return ctx.Err()
}

// eachMove does the step for the moves that have this outcome so far.
func eachMove(moves []Move, outcome MoveOutcome, progress Progress, step func(*Move) error) error {
	var group errgroup.Group
	group.SetLimit(upgradesAtOnce)
	var mu sync.Mutex
	done := 0
	for i := range moves {
		group.Go(func() (err error) {
			if moves[i].Outcome == outcome {
				err = step(&moves[i])
			}
			mu.Lock()
			defer mu.Unlock()
			done++
			progress.report(done, len(moves))
			return err
		})
	}
	return group.Wait()
}

func (o *Ops) queueMove(ctx context.Context, m *Move, choices, by string) (err error) {
	m.queued, err = o.submit(ctx, model.Submission{Process: m.ID, Trigger: model.Trigger{Kind: model.KindUpgrade, Version: m.To}}, Trigger{Data: choices, Seen: m.seen})
	if refusal, ok := errors.AsType[*Error](err); ok {
		m.Outcome, m.Error, m.Change = MoveRefused, refusal.Message, refusal.Change
		return nil
	}
	if err != nil {
		return err
	}
	m.Outcome = MoveQueued
	return o.noteQueued(ctx, m.ID, fmt.Sprint("an upgrade to version ", m.To), by)
}

func (o *Ops) awaitMove(ctx context.Context, m *Move) error {
	reply, err := o.store.AwaitReply(ctx, m.queued.receipt)
	if err != nil {
		return err
	}
	m.UpgradeReport = model.EmptyUpgradeReport() // the process may have moved on since the check
	if reply.Error != "" {
		m.Outcome, m.Error = MoveRefused, reply.Error
		return nil
	}
	m.Outcome = MoveDone
	return json.Unmarshal([]byte(reply.Result), &m.UpgradeReport)
}
