package repairs

import (
	"context"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/store/queue"
)

// Clear removes those of the triggers that have failed alone, and counts them. They need not have a process.
func Clear(ctx context.Context, s *store.Store, ids []model.TriggerID, by string) (cleared int, err error) {
	err = s.Each(ctx, func(shard *store.Store) error {
		var found []model.TriggerID
		err := shard.Write(ctx, func(t *store.Tx) {
			found = nil
			counts := map[model.ProcessKey]int{}
			for r := range t.Rows("SELECT event_id, process_key FROM bose_event /*+ BY KEY */ WHERE event_id IN (?) AND "+queue.LoneFailure+
				" /*+ SCOPE OF bose_event.process_key */", store.Ints(ids)) {
				var id, key int64
				r.Scan(&id, &key)
				found = append(found, model.TriggerID(id))
				counts[model.ProcessKey(key)]++
			}
			for key, n := range counts {
				history.Note(t, key, "%d failed triggers were discarded%s", n, history.ByWhom(by))
			}
			recordCleared(t, found, by)
			queue.Delete(t, found)
		})
		cleared += len(found)
		return err
	})
	return cleared, err
}
