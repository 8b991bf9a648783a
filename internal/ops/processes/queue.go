package processes

import (
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/lazy"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/views"
)

// A QueueEntry is a trigger in the queue.
type QueueEntry = views.Trigger

// stackLine matches a call in the stack of a dump.
var stackLine = lazy.Regexp(`(?m)^  at \S.*:\d+\b.*$`)

// DescribeTrigger gives a stored trigger as the view shows it.
func DescribeTrigger(v *ops.View, e QueueEntry) QueueEntry {
	if e.Due.Equal(model.First) {
		e.Due = time.Time{}
	}
	e.Due, e.Failed = v.Local(e.Due), v.Local(e.Failed)
	e.Stack = strings.Join(stackLine().FindAllString(e.Dump, -1), "\n")
	if v.Withholds {
		e.Code, e.Data, e.Dump, e.Cause = "", "", "", cause(v.Ops, e.Cause)
	}
	return e
}
