// Package snapshots looks into the saved state of processes, for the operations that need more than their rows.
// It changes nothing, and runs none of a script's code.
package snapshots

import (
	"context"
	"fmt"
	"sync"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/store/views"
	"github.com/bose-workflow/bose/lang"
)

// A Reader reads snapshots, and loads each version of a script once. It is safe for concurrent use.
type Reader struct {
	Engine *engine.Engine
	ops    *ops.Ops

	mu     sync.Mutex
	loaded map[scriptVersion]*lang.Program
}

type scriptVersion struct {
	script  string
	version int
}

// NewReader gives a reader for one view.
func NewReader(v *ops.View) *Reader {
	calendars, _ := v.Calendars() // the view has opened them
	return &Reader{Engine: engine.New(v.Settings, calendars, engine.Options{}), ops: v.Ops, loaded: map[scriptVersion]*lang.Program{}}
}

// Programs gives the engine the scripts that snapshots name.
func (r *Reader) Programs(ctx context.Context) engine.Programs {
	return func(script string, version int) (*lang.Program, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if program := r.loaded[scriptVersion{script, version}]; program != nil {
			return program, nil
		}
		bytecode, err := registry.Bytecode(ctx, r.ops.Store, script, version)
		if err != nil {
			return nil, err
		}
		program, err := r.Engine.Load(bytecode, func() ([]model.SourceFile, error) { return registry.Sources(ctx, r.ops.Store, script, version) })
		if err != nil {
			return nil, fmt.Errorf("version %d of %s cannot be loaded: %w", version, script, err)
		}
		r.loaded[scriptVersion{script, version}] = program
		return program, nil
	}
}

// Inspect reads a process's snapshot. It gives nil when there is none.
func (r *Reader) Inspect(ctx context.Context, id string) (*engine.Inspection, error) {
	p, err := views.Snapshot(ctx, r.ops.Store, id)
	if err != nil || len(p.Snapshot) == 0 {
		return nil, err
	}
	return r.Engine.Inspect(p, r.Programs(ctx))
}
