// Package draft gathers the outcome of a turn while it runs: its log, and what
// it asks of the store. It counts the bytes, and keeps texts within their limits.
package draft

import (
	"time"

	"github.com/bose-workflow/bose/internal/model"
)

const (
	// RecordSize is about what one record of an outcome takes, without its texts.
	RecordSize = 128
	// Large is the size at which a turn takes no further trigger.
	Large = 4 << 20
)

// Outcome is an outcome in the making. Its slices only grow, so a copy that is
// taken between two steps is a point to which the turn can return.
type Outcome struct {
	model.Outcome
	// Size is about how many bytes it holds.
	Size int
	// Now is the host's clock.
	Now func() time.Time

	// output belongs to the log's last entry, and becomes its text when flushed.
	output []byte
	// written counts this step's bytes of write, and noted those of debug and warning.
	written, noted int
}

// Queue adds one of the engine's own triggers, due now unless it says otherwise.
func (o *Outcome) Queue(tr model.Trigger) {
	if now := o.Now(); tr.Due.Before(now) {
		tr.Due = now
	}
	o.Size += RecordSize
	o.Queued = append(o.Queued, tr)
}

// Reply answers the caller who waits for a trigger, with JSON.
func (o *Outcome) Reply(id model.EventID, result string) {
	o.Size += len(result)
	o.Replies = append(o.Replies, model.Reply{Event: id, Result: result})
}

// ReplyError tells the caller who waits for a trigger why there is no result.
func (o *Outcome) ReplyError(id model.EventID, why string) {
	o.Replies = append(o.Replies, model.Reply{Event: id, Error: OneLine(why, MaxCause)})
}
