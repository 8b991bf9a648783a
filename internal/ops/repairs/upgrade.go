package repairs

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
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/snapshots"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/store/views"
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
	queued triggers.Queued
}

// upgradesAtOnce lets the store commit many upgrades together.
const upgradesAtOnce = 64

// Upgrade checks each process against the version, and queues the moves that can
// work. An unknown id or version refuses the whole plan. After any other error, the
// moves say which were queued.
func Upgrade(ctx context.Context, o *ops.Ops, plan UpgradePlan, by string, progress ops.Progress) ([]Move, error) {
	choices, err := encodeChoices(plan.Choices)
	if err != nil {
		return nil, err
	}
	v, err := o.Look(ctx)
	if err != nil {
		return nil, err
	}
	moves, err := plannedMoves(ctx, v, plan)
	if err != nil {
		return nil, err
	}
	reader := snapshots.NewReader(v)
	for i := range moves {
		if err := checkMove(ctx, v, reader, &moves[i], plan.Choices); err != nil {
			return nil, err
		}
		progress.Report(i+1, len(moves))
	}
	if plan.DryRun {
		return moves, nil
	}
	if err := eachMove(moves, MovePossible, progress, func(m *Move) error { return queueMove(ctx, o, m, choices, by) }); err != nil {
		return moves, err
	}
	if served, err := o.Served(ctx); err != nil || !served {
		return moves, err
	}
	patient, cancel := context.WithTimeout(ctx, plan.Patience)
	defer cancel()
	err = eachMove(moves, MoveQueued, progress, func(m *Move) error { return awaitMove(patient, o, m) })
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
			return "", ops.Refuse(ops.Invalid, "the variable %q is given two choices: keep it, reset it or give it a value", names[i])
		}
	}
	data, err := json.Marshal(c)
	return string(data), err
}

func plannedMoves(ctx context.Context, v *ops.View, plan UpgradePlan) ([]Move, error) {
	var picked []processes.Process
	if len(plan.IDs) == 0 {
		_, err := targetVersion(ctx, v.Ops, plan.Script, plan.To)
		if err == nil {
			picked, err = processes.All(ctx, v.Ops, processes.Filter{Script: plan.Script}, 0)
		}
		if err != nil {
			return nil, err
		}
		slices.Reverse(picked)
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(plan.IDs))) {
		p, err := processes.FindIn(ctx, v, id)
		if err != nil {
			return nil, err
		}
		if p.Status.Ended() {
			return nil, ops.Refuse(ops.Conflict, "process %q has ended (%s), so there is nothing to upgrade", id, p.Status)
		}
		picked = append(picked, p)
	}
	moves, targets := []Move{}, map[string]int{}
	for _, p := range picked {
		if targets[p.Script] == 0 {
			var err error
			if targets[p.Script], err = targetVersion(ctx, v.Ops, p.Script, plan.To); err != nil {
				return nil, err
			}
		}
		// The move must not pass to a process that takes the id after this one was checked.
		seen := model.Seen{Serial: cmp.Or(plan.Seen.Serial, p.Serial), Version: plan.Seen.Version}
		moves = append(moves, Move{ID: p.ID, Script: p.Script, From: p.Version, To: targets[p.Script], UpgradeReport: model.EmptyUpgradeReport(), seen: seen})
	}
	return moves, nil
}

func targetVersion(ctx context.Context, o *ops.Ops, name string, version int) (int, error) {
	script, newest, err := registry.Resolve(ctx, o.Store, name)
	switch {
	case err != nil:
		return 0, o.Explain(ctx, err)
	case version == 0:
		return newest, nil
	}
	return version, o.Explain(ctx, registry.CheckVersion(ctx, o.Store, script, version))
}

// checkMove tries the move on a copy of the process's last snapshot.
func checkMove(ctx context.Context, v *ops.View, reader *snapshots.Reader, m *Move, choices model.UpgradeChoices) error {
	m.Outcome = MoveUnchanged
	p, err := views.Snapshot(ctx, v.Store, m.ID)
	if err != nil || p.Status.Ended() {
		return v.Explain(ctx, err)
	}
	m.UpgradeReport, err = reader.Engine.CheckUpgrade(p, m.To, choices, reader.Programs(ctx))
	switch {
	case err == nil:
		m.Outcome = MovePossible
	case !errors.Is(err, engine.ErrUnchanged):
		m.Outcome, m.Error = MoveRefused, err.Error()
	}
	return ctx.Err()
}

// eachMove does the step for the moves that have this outcome so far.
func eachMove(moves []Move, outcome MoveOutcome, progress ops.Progress, step func(*Move) error) error {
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
			progress.Report(done, len(moves))
			return err
		})
	}
	return group.Wait()
}

func queueMove(ctx context.Context, o *ops.Ops, m *Move, choices, by string) (err error) {
	m.queued, err = triggers.Submit(ctx, o, model.Submission{Process: m.ID, Trigger: model.Trigger{Kind: model.KindUpgrade, Version: m.To}}, triggers.Trigger{Data: choices, Seen: m.seen})
	if refusal, ok := errors.AsType[*ops.Error](err); ok {
		m.Outcome, m.Error, m.Change = MoveRefused, refusal.Message, refusal.Change
		return nil
	}
	if err != nil {
		return err
	}
	m.Outcome = MoveQueued
	return noteQueued(ctx, o, m.ID, fmt.Sprint("an upgrade to version ", m.To), by)
}

func awaitMove(ctx context.Context, o *ops.Ops, m *Move) error {
	reply, err := o.Awaiter.AwaitReply(ctx, m.queued.Receipt)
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
