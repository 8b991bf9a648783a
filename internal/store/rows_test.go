package store_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/dialect"
)

func TestManyRowsAreStoredAsGiven(t *testing.T) {
	type row struct {
		Text  string
		Bytes string
		At    time.Time
	}
	texts := []string{"", "NULL", `a"b`, `\`, `\\"`, "{a,b}", " padded ", "\x00", "caf\xe9", "\uFDD0%41", "注文", "'; --"}
	times := []time.Time{{}, time.Date(2026, 1, 2, 3, 4, 5, 6000, time.UTC), time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}
	change := dialect.Update{Table: "bose_process", Key: []string{"process_key"}, Required: []string{"process_id", "script", "version"}, Set: []string{"result", "snapshot", "updated_at"}}
	eachStore(t, func(t *testing.T, r *rig) {
		if r.Sharded() {
			t.Skip("these rows have no shard in common")
		}
		random := rand.New(rand.NewPCG(1, 2))
		for _, count := range []int{1, 2, 7, 43, 250} {
			for _, inserts := range []bool{true, false} {
				var args []any
				var want, got []row
				r.ok(r.Write(t.Context(), func(tx *store.Tx) {
					args, want, got = nil, nil, nil
					for i := range count {
						next, key := row{texts[random.IntN(len(texts))], texts[random.IntN(len(texts))], times[random.IntN(len(times))]}, 100*count+i
						next.Text = strings.ToValidUTF8(next.Text, "?") // the column is one for people to read
						var bytes any
						if next.Bytes != "" {
							bytes = []byte(next.Bytes)
						}
						args, want = append(args, key, fmt.Sprint("p", key), "order.spl", count, store.OrNull(next.Text), bytes, next.At), append(want, next)
					}
					if inserts {
						tx.InsertRows("INSERT INTO bose_process (process_key, process_id, script, version, result, snapshot, updated_at)", 7, args, "")
					} else {
						tx.UpdateRows(change, args)
					}
					for stored := range tx.Rows("SELECT result, snapshot, updated_at FROM bose_process WHERE version = ? ORDER BY process_key", count) {
						var next row
						stored.Scan(&next.Text, &next.Bytes, &next.At)
						got = append(got, next)
					}
				}))
				equal(t, fmt.Sprint(count, " rows"), got, want)
			}
		}
	})
}
