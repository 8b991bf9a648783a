package processes

import (
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/parts"
	"github.com/bose-workflow/bose/internal/store"
)

// LoadWhole is [Load] for a reader who has no claim. A snapshot in parts comes as a bundle of them all.
//
// One statement reads the parts, so they are all of one turn, however busy the process is. That
// may be a later turn than the row's, in which case a write that names the row's turn does not land.
func LoadWhole(q *store.Query, where string, args ...any) []*Loaded {
	loaded := Load(q, where, args...)
	for _, c := range loaded {
		p := &c.Process
		if !parts.IsMark(p.Snapshot) {
			continue
		}
		all := readParts(q, "", p.Key)
		if len(all) == 0 && !q.Exists("SELECT 1 FROM bose_process WHERE process_key = ? AND turn = ?", p.Key, p.Turn) {
			q.Fail(store.ErrStartOver) // it has just ended, or become whole
		}
		p.Snapshot = parts.Bundle(all)
	}
	return loaded
}

// Parts gives some parts of a process's snapshot by their numbers.
func Parts(q *store.Query, key model.ProcessKey, numbers []int64) map[int64][]byte {
	return readParts(q, " AND part IN (?)", key, store.Ints(numbers))
}

func readParts(q *store.Query, condition string, args ...any) map[int64][]byte {
	found := map[int64][]byte{}
	for r := range q.Rows("SELECT part, records FROM bose_part WHERE process_key = ?"+condition, args...) {
		var number int64
		var part []byte
		r.Scan(&number, &part)
		found[number] = part
	}
	return found
}

// DeleteParts removes all the parts of a process's snapshot.
func DeleteParts(t *store.Tx, key model.ProcessKey) {
	t.Exec("DELETE FROM bose_part WHERE process_key = ?", key)
}
