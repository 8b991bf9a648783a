package store

import (
	"context"
	"encoding/json"

	"github.com/bose-workflow/bose/internal/model"
)

// SetMemoryWaits tells those who look at the store which of the session's turns wait for
// memory. The list is kept with the lease, so that it ends with the dispatcher.
func (n *Session) SetMemoryWaits(ctx context.Context, waiting []model.ProcessKey) error {
	list, err := json.Marshal(waiting)
	if err != nil {
		return err
	}
	return n.store.write(ctx, func(t *tx) {
		t.exec("UPDATE bose_dispatcher SET memory_waits = ? WHERE dispatcher_key = ?", string(list), n.key)
	})
}

// memoryWaits gives the processes whose turns wait for memory in a live dispatcher.
func (q *query) memoryWaits() map[model.ProcessKey]bool {
	waiting := map[model.ProcessKey]bool{}
	for _, list := range column[string](q, "SELECT memory_waits FROM bose_dispatcher WHERE lease_until > ? AND memory_waits IS NOT NULL", q.realNow()) {
		var keys []model.ProcessKey
		q.fail(json.Unmarshal([]byte(list), &keys))
		for _, key := range keys {
			waiting[key] = true
		}
	}
	return waiting
}
