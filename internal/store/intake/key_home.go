package intake

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/store/relay"
)

// On Vitess, two starts with one key may be for processes on different shards. So the key has a home, which
// names the process that last tried to start with it. The key is taken if that process has its row of bose_key.
//
// A start reads the home, and waits for a row that the last one may be writing. If there is none, it writes its own
// row, points the home at itself unless another has changed it, and only then commits. So whoever reads the home
// later finds that row, or knows that it will never come. A start that dies midway leaves the key free.

// A startKey is the name of a key's home.
type startKey struct{ Script, Key string }

// A keyHome is a row of bose_key_home. It has no revision if there is none.
type keyHome struct {
	startKey
	owner, revision string
}

var errHomeChanged = store.Refuse(store.NotApplicable, "", "another start has used the key meanwhile")

func needsKeyHome(s *store.Store, sub *model.Submission) bool {
	return s.Sharded() && sub.Kind == model.KindStart && sub.Key != "" && model.CheckID("key", sub.Key) == nil && utf8.ValidString(sub.Script)
}

func readKeyHome(ctx context.Context, s *store.Store, sub *model.Submission) (h keyHome, err error) {
	err = s.At(sub.Key).Read(ctx, func(q *store.Query) {
		h = keyHome{startKey: startKey{registry.Find(q, sub.Script).Name, sub.Key}}
		q.First("SELECT owner_id, revision FROM bose_key_home WHERE trigger_key = ? AND script = ?", h.Key, h.Script).Scan(&h.owner, &h.revision)
	})
	return h, err
}

// startWithKey gives a start its receipt or its refusal.
func startWithKey(ctx context.Context, s *store.Store, p *Placement) error {
	for {
		h, err := readKeyHome(ctx, s, &p.Submission)
		var taken bool
		if err == nil && h.revision != "" {
			taken, err = h.repeat(ctx, s, p)
		}
		if err == nil && !taken {
			err = s.At(p.Process).Write(ctx, func(t *store.Tx) {
				submit(t, []*Placement{p})
				if p.Refusal == nil && !p.Receipt.Repeat {
					t.Fail(h.pointAt(t.Query, p.Receipt))
				}
			})
		}
		if !errors.Is(err, errHomeChanged) {
			return err
		}
	}
}

// repeat drops the start if the key is taken, on the shard of the process that has it.
func (h keyHome) repeat(ctx context.Context, s *store.Store, p *Placement) (taken bool, err error) {
	err = s.At(h.owner).Write(ctx, func(t *store.Tx) {
		taken = t.Exists("SELECT 1 FROM bose_key WHERE scope = 0 AND script = ? AND trigger_key = ? FOR UPDATE", h.Script, h.Key)
		if !taken {
			return
		}
		Queue(t, []*Placement{p})
		if p.Refusal == nil && !p.Receipt.Repeat { // its script's name has come to mean another
			t.Fail(errHomeChanged)
		}
	})
	return taken, err
}

// pointAt changes the home, if it still is as it was read.
func (h keyHome) pointAt(q *store.Query, r Receipt) error {
	var changed int
	q.Elsewhere(func(ctx context.Context) error {
		return q.Store.At(h.Key).WriteEach(ctx, func(home *store.Query) {
			if h.revision == "" {
				changed = home.Change("INSERT IGNORE INTO bose_key_home (owner_id, owner_key, revision, trigger_key, script) VALUES (?, ?, ?, ?, ?)",
					r.Process, r.Key, rand.Text(), h.Key, h.Script)
				return
			}
			changed = home.Change("UPDATE bose_key_home SET owner_id = ?, owner_key = ?, revision = ? WHERE trigger_key = ? AND script = ? AND revision = ?",
				r.Process, r.Key, rand.Text(), h.Key, h.Script, h.revision)
		})
	})
	if changed == 0 || r.Script != h.Script {
		return errHomeChanged
	}
	return nil
}

// A keyUse tells a key's home of a process that has the key.
type keyUse struct {
	Script  string           `json:"script"`
	Process model.ProcessKey `json:"process"`
}

var (
	keysCopied = relay.NewKind("key_copied", func(t *store.Tx, letters []relay.Letter[keyUse]) {
		var args []any
		for _, l := range letters {
			args = append(args, l.To, l.Body.Script, l.From, l.Body.Process, rand.Text())
		}
		t.InsertRows("INSERT IGNORE INTO bose_key_home (trigger_key, script, owner_id, owner_key, revision)", 5, args, "")
	})
	keysPurged = relay.NewKind("key_purged", func(t *store.Tx, letters []relay.Letter[keyUse]) {
		var args []any
		for _, l := range letters {
			args = append(args, l.To, l.Body.Script, l.Body.Process)
		}
		t.Exec("DELETE FROM bose_key_home /*+ BY KEY */ WHERE FALSE"+strings.Repeat(" OR trigger_key = ? AND script = ? AND owner_key = ?", len(letters)), args...)
	})
)

// HouseKeys gives homes to the start keys of processes that were copied to this shard. It may be repeated.
func HouseKeys(t *store.Tx, processes []model.ProcessKey) {
	keysCopied.Send(t, keyUses(t.Query, processes)...)
}

// ForgetKeys removes the homes of the start keys of processes that are about to be purged.
func ForgetKeys(t *store.Tx, processes []model.ProcessKey) {
	keysPurged.Send(t, keyUses(t.Query, processes)...)
}

func keyUses(q *store.Query, processes []model.ProcessKey) []relay.Letter[keyUse] {
	if !q.Store.Sharded() {
		return nil
	}
	rows := q.Rows("SELECT home, trigger_key, script, process_key FROM bose_key /*+ INDEX bose_key_process */ WHERE process_key IN (?) AND scope = 0", store.Ints(processes))
	return store.Collect(rows, func(r store.Row, l *relay.Letter[keyUse]) {
		r.Scan(&l.From, &l.To, &l.Body.Script, &l.Body.Process)
	})
}
