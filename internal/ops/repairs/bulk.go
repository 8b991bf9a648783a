package repairs

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/store/views"
)

// A Bulk asks for one repair of many processes.
type Bulk struct {
	Selection
	DryRun   bool
	By       string
	Progress ops.Progress
}

// A Tally counts what a bulk repair did, or in a dry run would do.
type Tally struct {
	Count int `json:"count"`
	// Skipped counts the processes that had ended or changed between their selection and their repair.
	Skipped int      `json:"skipped"`
	IDs     []string `json:"ids"` // the first of those that were counted
	DryRun  bool     `json:"dry_run"`
}

const (
	// talliedIDs is the most ids that a tally or a group names.
	talliedIDs = 100
	// atOnce is how many repairs are in progress together, so that the store can give them one commit.
	atOnce = 64
)

// A step is what a bulk repair does to one process. In a dry run it only says what it would do.
type step[T any] func(p views.Picked) (T, error)

// CancelAll cancels the selected processes. It gives each result to emit, as the other bulk repairs do.
// After an error, the tally counts those that were done.
func CancelAll(ctx context.Context, o *ops.Ops, b Bulk, force bool, emit func(Cancellation)) (Tally, error) {
	return repairAll(ctx, o, b, nil, emit, func(p views.Picked) (Cancellation, error) {
		if b.DryRun {
			return Cancellation{p.ID, force}, nil
		}
		return Cancel(ctx, o, p.ID, b.seen(p), force, b.By)
	})
}

// PauseAll pauses the selected processes that are not paused, or resumes those that are.
func PauseAll(ctx context.Context, o *ops.Ops, b Bulk, paused bool, emit func(Pause)) (Tally, error) {
	return repairAll(ctx, o, b, new(!paused), emit, func(p views.Picked) (Pause, error) {
		if b.DryRun {
			return Pause{ID: p.ID, Paused: paused, Changed: true}, nil
		}
		return SetPaused(ctx, o, p.ID, b.seen(p), paused, b.By)
	})
}

// RetryAll retries the selected processes that have incidents.
func RetryAll(ctx context.Context, o *ops.Ops, b Bulk, emit func(Repair)) (Tally, error) {
	if err := b.onlyFailed(ctx, o); err != nil {
		return Tally{}, err
	}
	return repairAll(ctx, o, b, nil, emit, retryStep(ctx, o, b))
}

func retryStep(ctx context.Context, o *ops.Ops, b Bulk) step[Repair] {
	return func(p views.Picked) (Repair, error) {
		if b.DryRun {
			return Repair{ID: p.ID, Triggers: p.Incidents}, nil
		}
		return Retry(ctx, o, p.ID, p.Seen, nil, b.By)
	}
}

// onlyFailed narrows a selection to the processes that can be retried, and refuses an id that cannot.
func (s *Selection) onlyFailed(ctx context.Context, o *ops.Ops) error {
	if s.Status != "" && s.Status != model.Errored {
		return cmp.Or[error](s.Check(), ops.Refuse(ops.Invalid, "only a process with the status error can be retried, and not one that is %s", s.Status))
	}
	s.Status = model.Errored
	for _, id := range s.IDs {
		p, err := processes.Find(ctx, o, id)
		if err != nil {
			return err
		}
		if p.Status != model.Errored {
			return ops.Refuse(ops.Conflict, "process %q has no incident: it is %s", id, p.Status).Offer("see it", "show", id)
		}
	}
	return nil
}

// seen holds a repair to the process that was picked, and to its incidents if it was picked for those.
func (s Selection) seen(p views.Picked) model.Seen {
	if s.Cause == "" && !s.OfIncidents() && s.Status != model.Errored {
		p.Seen.Failure = ""
	}
	return p.Seen
}

func repairAll[T any](ctx context.Context, o *ops.Ops, b Bulk, paused *bool, emit func(T), do step[T]) (Tally, error) {
	tally := Tally{IDs: []string{}, DryRun: b.DryRun}
	batch, err := b.open(ctx, o, paused)
	if err != nil {
		return tally, err
	}
	err = batch.eachPage(ctx, func(page []views.Picked) error {
		err := repairPage(page, &tally, emit, do)
		b.Progress.Report(tally.Count+tally.Skipped, batch.total)
		return err
	})
	return tally, err
}

// repairPage skips a process that refuses its repair. Emit may be nil.
func repairPage[T any](page []views.Picked, tally *Tally, emit func(T), do step[T]) (failure error) {
	results, errs := make([]T, len(page)), make([]error, len(page))
	together(len(page), func(i int) { results[i], errs[i] = do(page[i]) })
	for i, err := range errs {
		_, refused := errors.AsType[*ops.Error](err)
		switch {
		case refused:
			tally.Skipped++
		case err != nil:
			failure = cmp.Or(failure, err)
		default:
			tally.Count++
			if tally.Count <= talliedIDs {
				tally.IDs = append(tally.IDs, page[i].ID)
			}
			if emit != nil {
				emit(results[i])
			}
		}
	}
	return failure
}

// together does 0 to n-1, atOnce of them at a time.
func together(n int, do func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, atOnce) {
		workers.Go(func() {
			for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
				do(i)
			}
		})
	}
	workers.Wait()
}
