package queue

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/dialect"
)

// Waits are some waits of each of some processes.
type Waits map[model.ProcessKey][]model.WaitID

// Add adds one.
func (w Waits) Add(key model.ProcessKey, wait model.WaitID) { w[key] = append(w[key], wait) }

// Lists gives the arguments for "process_key IN (?) AND wait_id IN (?)", as often as it takes to name all the
// waits and no others. Processes that run the same script mostly have the same numbers, and so share a statement.
func (w Waits) Lists() iter.Seq2[dialect.List, dialect.List] {
	return func(yield func(keys, waits dialect.List) bool) {
		var groups [][]model.ProcessKey
		places := map[string]int{}
		for _, key := range slices.Sorted(maps.Keys(w)) {
			numbers := fmt.Sprint(w[key])
			place, known := places[numbers]
			if !known {
				place, places[numbers], groups = len(groups), len(groups), append(groups, nil)
			}
			groups[place] = append(groups[place], key)
		}
		for _, keys := range groups {
			if !yield(store.Ints(keys), store.Ints(w[keys[0]])) {
				return
			}
		}
	}
}

// DropOwn drops the triggers that the engine has queued for waits.
func DropOwn(t *store.Tx, over Waits) {
	var own []Row
	var scanner Scanner
	for keys, waits := range over.Lists() {
		t.Later(func(r store.Row) bool {
			if e := scanner.Scan(r); e.Kind.Own() {
				own = append(own, e)
			}
			return true
		}, "SELECT "+withoutPayload+" FROM bose_event /*+ INDEX bose_event_wait */ WHERE process_key IN (?) AND wait_id <> 0 AND wait_id IN (?)", keys, waits)
	}
	t.Flush()
	Drop(t, own)
}
