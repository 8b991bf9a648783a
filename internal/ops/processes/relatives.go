package processes

import (
	"context"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/children"
)

// Relatives are the processes that flow_start_process links to one. Those that were purged are left out.
type Relatives struct {
	Parent       *Relative  `json:"parent,omitempty"`
	Children     []Relative `json:"children,omitempty"`      // newest first
	MoreChildren int        `json:"more_children,omitempty"` // how many it started before those
}

// A Relative is a parent or a child.
type Relative struct {
	ID     string       `json:"id"`
	Script string       `json:"script"`
	Status model.Status `json:"status"`
}

// listedChildren is the most children that a Detail lists.
const listedChildren = 100

func relativesOf(ctx context.Context, o *ops.Ops, p Process) (Relatives, error) {
	family, err := children.FamilyOf(ctx, o.Store, p.Serial, p.ID, listedChildren)
	return Relatives{
		Parent:       (*Relative)(family.Parent),
		Children:     ops.Mapped(family.Children, func(child children.Relative) Relative { return Relative(child) }),
		MoreChildren: family.More,
	}, err
}
