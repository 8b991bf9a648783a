package store

import (
	"context"
	"path"

	"github.com/bose-workflow/bose/internal/model"
)

// Register stores a script's bytecode and sources as its next version, unless its newest
// version has the same hash. It gives the version that is now the newest.
func (s *Store) Register(ctx context.Context, name, hash string, bytecode []byte, sources ...model.SourceFile) (version int, isNew bool, err error) {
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
		var newest string
		version = 0
		t.first("SELECT version, hash FROM bose_script WHERE script = ? ORDER BY version DESC LIMIT 1", name).scan(&version, &newest)
		if isNew = version == 0 || newest != hash; isNew {
			version++
			t.exec("INSERT INTO bose_script (script, version, hash, created_at, bytecode, sources) VALUES (?, ?, ?, ?, ?, ?)",
				name, version, hash, t.now(), bytecode, packed)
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

// A scriptVersions is a script's exact name and its newest version, 0 if it has
// none. Versions count from 1 and are never removed.
type scriptVersions struct {
	name   string
	newest int
}

func (q *query) resolveScript(name string) scriptVersions {
	base := path.Base(name)
	for _, candidate := range [...]string{base, base + ".spl"} {
		found := scriptVersions{name: candidate}
		if q.first("SELECT version FROM bose_script WHERE script = ? ORDER BY version DESC LIMIT 1", candidate).scan(&found.newest) {
			return found
		}
	}
	return scriptVersions{name: base}
}

func unknownScript(name string) *Refusal {
	return refuse(UnknownScript, name, "no script %q is registered", name)
}
