// Package scripts compiles scripts, registers them, and lists their versions.
package scripts

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/views"
)

// A Version is one version of a script.
type Version struct {
	Script  string    `json:"script"`
	Version int       `json:"version"`
	Live    int       `json:"live"`            // how many processes on it have not ended
	Draft   bool      `json:"draft,omitempty"` // only bose run has registered it
	Created time.Time `json:"created"`
}

// List lists every version of every script, by name and then oldest first.
func List(ctx context.Context, o *ops.Ops) ([]Version, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return nil, err
	}
	versions, err := views.Versions(ctx, o.Store)
	return ops.Mapped(versions, func(s views.Version) Version {
		return Version{Script: s.Script, Version: s.Version, Live: s.Live, Draft: s.Draft, Created: v.Local(s.Created)}
	}), err
}
