package store

import (
	"context"
	"path"

	"github.com/bose-workflow/bose/internal/model"
)

// Register stores a script's bytecode and sources as its next version, unless its newest
// version has the same hash. It gives the version that is now the newest.
func (s *Store) Register(ctx context.Context, name, hash string, bytecode []byte, sources ...model.SourceFile) (version int, isNew bool, err error) {
	return s.register(ctx, name, hash, false, bytecode, sources)
}

// RegisterDraft is Register for a version that is only tried out. Starts that name no
// version get it only while its script has nothing but drafts.
func (s *Store) RegisterDraft(ctx context.Context, name, hash string, bytecode []byte, sources ...model.SourceFile) (version int, isNew bool, err error) {
	return s.register(ctx, name, hash, true, bytecode, sources)
}

func (s *Store) register(ctx context.Context, name, hash string, draft bool, bytecode []byte, sources []model.SourceFile) (version int, isNew bool, err error) {
	if err := model.CheckID("script name", name); err != nil {
		return 0, false, refuse(Invalid, name, "%v", err)
	}
	packed, err := packSources(sources)
	if err != nil {
		return 0, false, err
	}
	if size := len(bytecode) + len(packed); size > s.maxValue {
		return 0, false, refuse(TooLarge, name, "%s compiles to %d bytes, and the server takes %d: raise its max_allowed_packet", name, size, s.maxValue)
	}
	err = s.write(ctx, func(t *tx) {
		known := t.versionsOf(name)
		hasHash := func(version int) bool {
			return t.first("SELECT 1 FROM bose_script WHERE script = ? AND version = ? AND hash = ?", name, version, hash).scan(new(int))
		}
		switch {
		case hasHash(known.last):
			version, isNew = known.last, false
			if !draft { // a draft that is compiled unchanged keeps its number
				isNew = t.exec("UPDATE bose_script SET draft = 0 WHERE script = ? AND version = ? AND draft = 1", name, version) > 0
			}
		case hasHash(known.newest):
			version, isNew = known.newest, false
		default:
			version, isNew = known.last+1, true
			t.exec("INSERT INTO bose_script (script, version, hash, created_at, bytecode, sources, draft) VALUES (?, ?, ?, ?, ?, ?, ?)",
				name, version, hash, t.now(), bytecode, packed, draft)
		}
	})
	return version, isNew, err
}

// Bytecode gives one version of a script, by its exact name.
func (s *Store) Bytecode(ctx context.Context, name string, version int) (bytecode []byte, err error) {
	err = s.read(ctx, func(q *query) {
		if !q.first("SELECT bytecode FROM bose_script WHERE script = ? AND version = ?", name, version).scan(&bytecode) {
			q.fail(refuse(UnknownVersion, name, "script %q has no version %d", name, version))
		}
	})
	return bytecode, err
}

// ResolveScript gives the name and newest version of the script that a user
// means by name, which may be a path or lack ".spl".
func (s *Store) ResolveScript(ctx context.Context, name string) (script string, newest int, err error) {
	err = s.read(ctx, func(q *query) {
		found := q.resolveScript(name)
		if script, newest = found.name, found.newest; newest == 0 {
			q.fail(unknownScript(name))
		}
	})
	return script, newest, err
}

// CheckVersion refuses a version that a script, given by its exact name, does not have.
func (s *Store) CheckVersion(ctx context.Context, name string, version int) error {
	return s.read(ctx, func(q *query) {
		if refusal := q.versionsOf(name).check(version); refusal != nil {
			q.fail(refusal)
		}
	})
}

// A scriptVersions is a script's exact name and its versions, which count from 1 and
// are never removed. Both numbers are 0 if it has none.
type scriptVersions struct {
	name   string
	newest int // the one that starts get: the last that is no draft, or else the last draft
	last   int
}

func (q *query) versionsOf(name string) scriptVersions {
	found := scriptVersions{name: name}
	const last = "SELECT version, draft FROM bose_script WHERE script = ? ORDER BY version DESC LIMIT 1"
	var draft int
	q.first(last, name).scan(&found.last, &draft)
	found.newest = found.last
	if draft != 0 {
		q.first("SELECT version FROM bose_script WHERE script = ? AND draft = 0 ORDER BY version DESC LIMIT 1", name).scan(&found.newest)
	}
	return found
}

func (q *query) resolveScript(name string) scriptVersions {
	base := path.Base(name)
	for _, candidate := range [...]string{base, base + ".spl"} {
		if found := q.versionsOf(candidate); found.last > 0 {
			return found
		}
	}
	return scriptVersions{name: base}
}

func unknownScript(name string) *Refusal {
	return refuse(UnknownScript, name, "no script %q is registered", name)
}
