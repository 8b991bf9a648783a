package repairs

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/views"
)

// Failures are the processes that had incidents at one moment, oldest first.
type Failures []views.Picked

// ListFailures lists the selected processes that have incidents, for a person to confirm.
func ListFailures(ctx context.Context, o *ops.Ops, s Selection) (Failures, error) {
	s.Status = model.Errored
	count, err := s.Count(ctx, o, nil, math.MaxInt32)
	return count.First, err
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

// Retry retries each of the processes whose incidents are still those that were listed.
func (f Failures) Retry(ctx context.Context, o *ops.Ops, by string) error {
	return repairPage(f, new(Tally), nil, retryStep(ctx, o, Bulk{By: by}))
}
