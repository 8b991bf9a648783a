package ops

import (
	"context"

	"github.com/bose-workflow/bose/internal/model"
)

// Source is the text of one version of a script.
type Source struct {
	Script  string             `json:"script"`
	Version int                `json:"version"`
	Newest  int                `json:"newest"`
	Files   []model.SourceFile `json:"files"` // the script, then each file that it loads
}

// Source gives a script as it was compiled. Version 0 is the newest.
func (o *Ops) Source(ctx context.Context, script string, version int) (s Source, err error) {
	if err := checkID("script name", script); err != nil {
		return s, err
	}
	if s.Script, s.Newest, err = o.store.ResolveScript(ctx, script); err != nil {
		return Source{}, o.explain(ctx, err)
	}
	if s.Version = version; version == 0 {
		s.Version = s.Newest
	}
	s.Files, err = o.store.Sources(ctx, s.Script, s.Version)
	return s, o.explain(ctx, err)
}

// ScriptNames lists the names of the scripts, without the cost of counting their processes.
func (o *Ops) ScriptNames(ctx context.Context) ([]string, error) { return o.store.ScriptNames(ctx) }
