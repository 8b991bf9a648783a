package repairs

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/snapshots"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/store/views"
)

// An upgrade is made here and now: it reads a page of snapshots, upgrades them, and stores them in one commit
// between their turns. So nothing that is queued can run first, and no dispatcher is needed.
//
// A process is left to a dispatcher, with a trigger that goes before all its others, if it is in the middle of
// a turn, or if the new version has an initialiser that must run where the process runs.

// An UpgradePlan says which processes to move to another version of their script.
type UpgradePlan struct {
	Bulk
	To      int        // 0 is the newest
	Seen    model.Seen // of each process
	Choices model.UpgradeChoices
	// Patience is how long to wait for the upgrades that are left to a live dispatcher.
	Patience time.Duration
	// Retry picks only processes with incidents, and retries each that is then on the version. Code is as for [Retry].
	Retry bool
	Code  *string
}

// UsualPatience is the Patience of a caller who names none.
const UsualPatience = 10 * time.Second

// UpgradeOutcome says what became of one process's upgrade.
type UpgradeOutcome string

// The outcomes.
const (
	UpgradeDone      UpgradeOutcome = "upgraded"
	UpgradeQueued    UpgradeOutcome = "queued"   // no dispatcher has made it yet
	UpgradePossible  UpgradeOutcome = "possible" // a dry run found nothing against it
	UpgradeUnchanged UpgradeOutcome = "unchanged"
	UpgradeRefused   UpgradeOutcome = "refused" // the process stays on its version
)

// An Upgraded tells of the upgrade of one process.
type Upgraded struct {
	ID      string         `json:"id"`
	Script  string         `json:"script"`
	From    int            `json:"from"`
	To      int            `json:"to"`
	Outcome UpgradeOutcome `json:"outcome"`
	model.UpgradeReport
	Error string `json:"error,omitempty"`
	// TimedOut marks one that is queued behind a live dispatcher's turn, which may still run old code.
	TimedOut bool `json:"timed_out,omitempty"`
	// Triggers counts the failed triggers that were retried afterwards, or in a dry run would be.
	Triggers int          `json:"triggers,omitempty"`
	Change   model.Change `json:"-"` // what is no longer as it was seen, if that is the Error
}

func (u *Upgraded) refuse(err error) {
	u.Outcome, u.Error, u.UpgradeReport = UpgradeRefused, err.Error(), model.EmptyUpgradeReport()
	if refusal, ok := errors.AsType[*ops.Error](err); ok {
		u.Error, u.Change = refusal.Message, refusal.Change
	}
}

// An upgrader carries out one plan.
type upgrader struct {
	UpgradePlan
	ops     *ops.Ops
	reader  *snapshots.Reader
	data    string         // the choices, for a trigger
	targets map[string]int // the version for each script
}

// Upgrade upgrades the selected processes, and gives each result to emit, in order. An unknown id or version
// refuses the whole plan. After any other error, or a crash, each process is wholly on one version.
func Upgrade(ctx context.Context, o *ops.Ops, plan UpgradePlan, emit func(Upgraded)) error {
	u, batch, err := newUpgrader(ctx, o, plan)
	if err != nil {
		return err
	}
	// Several pages are in progress, so that one is worked on while another is committed.
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4) + 1)
	var failed atomic.Bool
	done, earlierEmitted := 0, make(chan struct{})
	close(earlierEmitted)
	err = batch.eachPage(ctx, func(page []views.Picked) error {
		upgrades, err := u.begin(ctx, page)
		if err != nil || failed.Load() {
			return cmp.Or(err, errStopped)
		}
		myTurn, emitted := earlierEmitted, make(chan struct{})
		earlierEmitted = emitted
		group.Go(func() error {
			defer close(emitted)
			err := u.upgradePage(ctx, page, upgrades)
			failed.CompareAndSwap(false, err != nil)
			<-myTurn
			for _, upgraded := range upgrades {
				if upgraded.Outcome != "" { // or else the error came first
					emit(upgraded)
				}
			}
			done += len(page)
			plan.Progress.Report(done, batch.total)
			return err
		})
		return nil
	})
	return cmp.Or(group.Wait(), err)
}

// errStopped ends the reading of pages. The caller gets the error of the page that failed.
var errStopped = errors.New("an earlier page has failed")

func newUpgrader(ctx context.Context, o *ops.Ops, plan UpgradePlan) (*upgrader, *batch, error) {
	data, err := encodeChoices(plan.Choices)
	err = cmp.Or(checkValueRights(o, plan.Choices.Values), err)
	if err == nil && plan.Retry {
		err = plan.checkRetry(ctx, o)
	}
	if err != nil {
		return nil, nil, err
	}
	v, err := o.Look(ctx)
	if err != nil {
		return nil, nil, err
	}
	batch, err := plan.open(ctx, o, nil)
	if err != nil {
		return nil, nil, err
	}
	if plan.To != 0 && plan.Script == "" && len(plan.IDs) == 0 {
		return nil, nil, ops.Refuse(ops.Invalid, "version %d is one of a script: name the script, or the processes", plan.To)
	}
	u := &upgrader{UpgradePlan: plan, ops: o, reader: snapshots.NewReader(v), data: data, targets: map[string]int{}}
	if plan.Script != "" {
		err = u.findTarget(ctx, batch.filter.Script)
	}
	for _, p := range batch.named {
		err = cmp.Or(err, u.findTarget(ctx, p.Script))
	}
	return u, batch, err
}

// checkRetry refuses, before anything is upgraded, what the retry would refuse afterwards.
func (plan *UpgradePlan) checkRetry(ctx context.Context, o *ops.Ops) error {
	if err := plan.onlyFailed(ctx, o); err != nil || plan.Code == nil {
		return err
	}
	return checkNewCode(ctx, o, plan.IDs[0], plan.Seen, *plan.Code)
}

// findTarget settles a script's version once, so that a compile in the meantime does not split the processes.
func (u *upgrader) findTarget(ctx context.Context, script string) error {
	if u.targets[script] != 0 {
		return nil
	}
	_, version, err := registry.Resolve(ctx, u.ops.Store, script)
	if err == nil && u.To != 0 {
		version, err = u.To, registry.CheckVersion(ctx, u.ops.Store, script, u.To)
	}
	if err == nil {
		u.targets[script] = version
	}
	return u.ops.Explain(ctx, err)
}

// begin gives each process of a page its result, which has no outcome unless its script is unknown.
func (u *upgrader) begin(ctx context.Context, page []views.Picked) ([]Upgraded, error) {
	upgrades := make([]Upgraded, len(page))
	for i, p := range page {
		err := u.findTarget(ctx, p.Script)
		upgrades[i] = Upgraded{ID: p.ID, Script: p.Script, From: p.Version, To: u.targets[p.Script], UpgradeReport: model.EmptyUpgradeReport()}
		if errors.Is(err, ops.NotFound) {
			upgrades[i].refuse(err)
		} else if err != nil {
			return nil, err
		}
	}
	return upgrades, nil
}
