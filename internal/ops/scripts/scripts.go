// Package scripts compiles scripts, registers them, and lists their versions.
package scripts

import (
	"cmp"
	"context"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/store/views"
)

// A Version is one version of a script.
type Version = views.Version

// List lists every version of every script, by name and then oldest first.
func List(ctx context.Context, o *ops.Ops) ([]Version, error) {
	return ops.List(ctx, o, views.Versions, func(v *ops.View, s Version) Version {
		s.Created = v.Local(s.Created)
		return s
	})
}

// Source is the text of one version of a script.
type Source struct {
	Script  string             `json:"script"`
	Version int                `json:"version"`
	Newest  int                `json:"newest"`
	Files   []model.SourceFile `json:"files"` // the script, then each file that it loads
}

// SourceOf gives a script as it was compiled. Version 0 is the newest.
func SourceOf(ctx context.Context, o *ops.Ops, script string, version int) (s Source, err error) {
	if err := ops.CheckID("script name", script); err != nil {
		return s, err
	}
	s.Script, s.Newest, err = registry.Resolve(ctx, o.Store, script)
	if err != nil {
		return Source{}, o.Explain(ctx, err)
	}
	s.Version = cmp.Or(version, s.Newest)
	s.Files, err = registry.Sources(ctx, o.Store, s.Script, s.Version)
	return s, o.Explain(ctx, err)
}

// Names lists the names of the scripts, without the cost of counting their processes.
func Names(ctx context.Context, o *ops.Ops) ([]string, error) { return registry.Names(ctx, o.Store) }
