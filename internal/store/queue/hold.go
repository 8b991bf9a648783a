package queue

import (
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

// HoldBack holds the triggers of a paused process that are parked, or due by a time, except its repairs.
// They pass on their locks, so that the pause stops no other process. No turn of the process may be running.
func HoldBack(t *store.Tx, key model.ProcessKey, until time.Time) {
	waiting := Select(t.Query, OfProcess+" AND ACTIVATE_FG IN ('R', 'P') AND due_at <= ?", key, until)
	setAside(t, "H", slices.DeleteFunc(waiting, func(e Row) bool { return e.Repairs() }))
}
