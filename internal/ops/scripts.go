package ops

import (
	"context"
	"time"

	"github.com/bose-workflow/bose/internal/store"
)

// A Version is one version of a script.
type Version struct {
	Script  string    `json:"script"`
	Version int       `json:"version"`
	Live    int       `json:"live"`            // how many processes on it have not ended
	Draft   bool      `json:"draft,omitempty"` // only bose run has registered it
	Created time.Time `json:"created"`
}

// Scripts lists every version of every script, by name and then oldest first.
func (o *Ops) Scripts(ctx context.Context) ([]Version, error) {
	v, err := o.look(ctx)
	if err != nil {
		return nil, err
	}
	versions, err := o.store.Versions(ctx)
	return mapped(versions, func(s store.VersionView) Version {
		return Version{Script: s.Script, Version: s.Version, Live: s.Live, Draft: s.Draft, Created: v.local(s.Created)}
	}), err
}
