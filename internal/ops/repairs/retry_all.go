package repairs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/intake"
	"github.com/bose-workflow/bose/internal/store/registry"
	repairstore "github.com/bose-workflow/bose/internal/store/repairs"
	"github.com/bose-workflow/bose/internal/store/views"
)

// Failures are the processes that had incidents at one moment, oldest first.
type Failures []views.Picked

// ListFailures lists every process that has an incident. The script and the part of an id may be "".
func ListFailures(ctx context.Context, o *ops.Ops, script, search string) (Failures, error) {
	err := intake.Admit(ctx, o.Store)
	if err == nil && script != "" {
		script, _, err = registry.Resolve(ctx, o.Store, script)
	}
	if err != nil {
		return nil, o.Explain(ctx, err)
	}
	return views.Pick(ctx, o.Store, views.ProcessFilter{Status: model.Errored, Script: script, Search: search}, 0, math.MaxInt32)
}

// Mark names the failures in a text that is short however many they are: the time of the latest, and a hash of all.
func (f Failures) Mark() string {
	var latest int64
	hash := sha256.New()
	for _, p := range f {
		latest = max(latest, p.Failed.UnixMicro())
		fmt.Fprintln(hash, p.Seen.Serial, p.Seen.Failure)
	}
	return fmt.Sprintf("%d.%.6x", latest, hash.Sum(nil))
}

// Marked picks out the failures that had this Mark, and leaves those that came later.
// It refuses if one of them has changed.
func (f Failures) Marked(mark string) (Failures, error) {
	var latest int64
	_, _ = fmt.Sscanf(mark, "%d.", &latest) // a mark that cannot be read matches nothing below
	marked := slices.DeleteFunc(slices.Clone(f), func(p views.Picked) bool { return p.Failed.After(time.UnixMicro(latest)) })
	if marked.Mark() != mark {
		return nil, ops.Changed(model.FailureChanged, "the incidents have changed since they were counted")
	}
	return marked, nil
}

// RetryAll retries each of the processes whose incidents are still those that were
// listed. After an error it gives those that it has retried.
func RetryAll(ctx context.Context, o *ops.Ops, failed Failures, by string, progress ops.Progress) ([]Repair, error) {
	repairs := []Repair{}
	for i, p := range failed {
		n, err := repairstore.Retry(ctx, o.Store, p.ID, p.Seen, nil, by)
		_, refused := errors.AsType[*store.Refusal](err)
		if err == nil {
			repairs = append(repairs, Repair{ID: p.ID, Triggers: n})
		} else if !refused {
			return repairs, err
		}
		progress.Report(i+1, len(failed))
	}
	return repairs, nil
}
