// Package registry keeps the versions of scripts, in bose_script.
package registry

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/audit"
	"github.com/bose-workflow/bose/internal/store/caller"
)

// Register stores a script's bytecode and sources as its next version, unless its newest
// version has the same hash. It gives the version that is now the newest.
func Register(ctx context.Context, s *store.Store, name, hash string, bytecode []byte, sources ...model.SourceFile) (version int, isNew bool, err error) {
	return register(ctx, s, name, hash, false, bytecode, sources)
}

// RegisterDraft is Register for a version that is only tried out. Starts that name no
// version get it only while its script has nothing but drafts.
func RegisterDraft(ctx context.Context, s *store.Store, name, hash string, bytecode []byte, sources ...model.SourceFile) (version int, isNew bool, err error) {
	return register(ctx, s, name, hash, true, bytecode, sources)
}

// deployed is a version in the audit log.
type deployed struct {
	Version int    `json:"version,omitempty"`
	Hash    string `json:"hash,omitempty"`
	Draft   bool   `json:"draft,omitempty"`
}

func register(ctx context.Context, s *store.Store, name, hash string, draft bool, bytecode []byte, sources []model.SourceFile) (version int, isNew bool, err error) {
	if err := model.CheckID("script name", name); err != nil {
		return 0, false, store.Refuse(store.Invalid, name, "%v", err)
	}
	packed, err := packSources(sources)
	if err != nil {
		return 0, false, err
	}
	size := len(bytecode) + len(packed)
	if size > s.MaxValue {
		return 0, false, store.Refuse(store.TooLarge, name, "%s compiles to %d bytes, and the server takes %d: raise its max_allowed_packet", name, size, s.MaxValue)
	}
	err = s.Write(ctx, func(t *store.Tx) {
		known := versionsOf(t.Query, originals, name)
		hasHash := func(version int) bool {
			return t.Exists("SELECT 1 FROM bose_script WHERE script = ? AND version = ? AND hash = ?", name, version, hash)
		}
		switch {
		case hasHash(known.last):
			version, isNew = known.last, false
			if !draft { // a draft that is compiled unchanged keeps its number
				isNew = t.Change("UPDATE bose_script SET draft = 0 WHERE script = ? AND version = ? AND draft = 1", name, version) > 0
			}
		case hasHash(known.Newest):
			version, isNew = known.Newest, false
		default:
			version, isNew = known.last+1, true
			t.Exec("INSERT INTO bose_script (script, version, hash, created_at, bytecode, sources, draft) VALUES (?, ?, ?, ?, ?, ?, ?)",
				name, version, hash, t.Now(), bytecode, packed, draft)
		}
		if isNew {
			audit.Record(t, audit.Act{Action: "script.compile", Script: name, Subject: name, Saw: deployed{Version: known.Newest}, Sent: deployed{version, hash, draft}})
		}
	})
	if err != nil {
		return 0, false, err
	}
	if err := store.Spread(ctx, s); err != nil {
		return 0, false, fmt.Errorf("version %d of %s is registered, but a shard that is down starts the one before until it is back: %w", version, name, err)
	}
	return version, isNew, nil
}

// originals is the table that Register writes. On Vitess it is on the main shard, and each shard reads its own copy.
const originals = "bose_script"

// orOriginals reads a shard's copy, and the originals if that does not have what is wanted yet. It says whether either had it.
func orOriginals(q *store.Query, read func(q *store.Query, table string) bool) (found bool) {
	found = read(q, q.Copy(originals))
	if !found && q.Store.Sharded() {
		// A wrong name must not make this shard wait for the main one.
		q.Elsewhere(func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
			defer cancel()
			_ = q.Store.Whole().Read(ctx, func(main *store.Query) { found = read(main, originals) })
			return nil
		})
	}
	return found
}

// readColumn reads one column of a version.
func readColumn(ctx context.Context, s *store.Store, column, name string, version int) (value []byte, err error) {
	err = s.ReadAny(ctx, func(q *store.Query) {
		found := orOriginals(q, func(q *store.Query, table string) bool {
			return q.First("SELECT "+column+" FROM "+table+" WHERE script = ? AND version = ?", name, version).Scan(&value)
		})
		if !found {
			q.Fail(store.Refuse(store.UnknownVersion, name, "script %q has no version %d", name, version))
		}
	})
	return value, err
}

// Bytecode gives one version of a script, by its exact name.
func Bytecode(ctx context.Context, s *store.Store, name string, version int) (bytecode []byte, err error) {
	return readColumn(ctx, s, "bytecode", name, version)
}

// Resolve gives the name and newest version of the script that a user
// means by name, which may be a path or lack ".spl".
func Resolve(ctx context.Context, s *store.Store, name string) (script string, newest int, err error) {
	err = s.ReadAny(ctx, func(q *store.Query) {
		found := Find(q, name)
		script, newest = found.Name, found.Newest
		if newest == 0 || !caller.ScopeOf(q.Context()).Allows(script) {
			q.Fail(UnknownScript(name))
		}
	})
	return script, newest, err
}

// CheckVersion refuses a version that a script, given by its exact name, does not have.
func CheckVersion(ctx context.Context, s *store.Store, name string, version int) error {
	return s.ReadAny(ctx, func(q *store.Query) {
		if refusal := versionsOf(q, q.Copy(originals), name).Check(version); refusal != nil {
			q.Fail(refusal)
		}
	})
}

// A Versions is a script's exact name and its versions, which count from 1 and
// are never removed. Both numbers are 0 if it has none.
type Versions struct {
	Name   string
	Newest int // the one that starts get: the last that is no draft, or else the last draft
	last   int
}

// versionsOf reads the versions of the first of some names that has any.
func versionsOf(q *store.Query, table string, names ...string) Versions {
	all := make([]Versions, len(names))
	for i, name := range names {
		found := &all[i]
		found.Name = name
		q.Later(func(r store.Row) bool {
			var last, newest int64
			r.Scan(&last, &newest)
			found.last, found.Newest = int(last), int(cmp.Or(newest, last))
			return true
		}, "SELECT (SELECT MAX(version) FROM "+table+" WHERE script = ?), (SELECT version FROM "+table+" WHERE script = ? AND draft = 0 ORDER BY version DESC LIMIT 1)", name, name)
	}
	q.Flush()
	return all[max(0, slices.IndexFunc(all, func(v Versions) bool { return v.last > 0 }))]
}

// Find is Resolve inside a query. A name that is unknown has no versions.
func Find(q *store.Query, name string) Versions {
	base := path.Base(name)
	var found Versions
	orOriginals(q, func(q *store.Query, table string) bool {
		found = versionsOf(q, table, base, base+".spl")
		return found.last > 0
	})
	return found
}

// UnknownScript refuses a name that no script has.
func UnknownScript(name string) *store.Refusal {
	return store.Refuse(store.UnknownScript, name, "no script %q is registered", name)
}

func packSources(files []model.SourceFile) ([]byte, error) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(zipped).Encode(files), zipped.Close())
	return packed.Bytes(), err
}

// Sources gives the files of one version of a script, the script's own first.
func Sources(ctx context.Context, s *store.Store, name string, version int) (files []model.SourceFile, err error) {
	packed, err := readColumn(ctx, s, "sources", name, version)
	if err != nil || len(packed) == 0 {
		return nil, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = json.NewDecoder(unzipped).Decode(&files)
	}
	if err != nil {
		return nil, store.Refuse(store.Invalid, name, "the stored text of version %d of %s is damaged: %v", version, name, err)
	}
	return files, nil
}

// Check refuses a version that the script does not have.
func (s Versions) Check(version int) *store.Refusal {
	if version < 1 || version > s.last {
		return store.Refuse(store.UnknownVersion, s.Name, "script %q has no version %d: its newest is %d", s.Name, version, s.Newest)
	}
	return nil
}

// Names lists the names of the scripts.
func Names(ctx context.Context, s *store.Store) ([]string, error) {
	return store.Fetch(ctx, s, func(q *store.Query) []string {
		return store.Column[string](q, "SELECT DISTINCT script FROM bose_script WHERE version > 0 /*+ SCOPE script */ ORDER BY script")
	})
}

// LiveOnOlder counts the live processes of a script that are on versions before this one.
func LiveOnOlder(ctx context.Context, s *store.Store, name string, version int) (int, error) {
	return store.Sum(ctx, s, func(q *store.Query) int {
		return q.Count("bose_process /*+ INDEX bose_process_status */ WHERE status IN ('pending', 'sleeping', 'error') AND script = ? AND version < ?", name, version)
	})
}
