package processes

import (
	"context"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/store/views"
)

// A Group is the open incidents that have one cause at one line.
type Group = views.Group

// Groups lists the groups of incidents, of one script or with "" of all. Those with the most processes come first.
func Groups(ctx context.Context, o *ops.Ops, script string) ([]Group, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return nil, err
	}
	query, err := Filter{Script: script}.ForStore(ctx, o)
	if err != nil {
		return nil, err
	}
	groups, err := views.Groups(ctx, o.Store, query.Script)
	return ops.DescribeAll(v, groups, describeGroup), err
}

func describeGroup(v *ops.View, g Group) Group {
	text := model.CommonCause(g.Cause)
	if g.Alike {
		text = cause(v.About(g.Scripts[0]), g.Cause)
	}
	g.At, g.Cause = model.SplitCause(text)
	g.At.Version = 0 // its incidents may be of several
	g.First, g.Last = v.Local(g.First), v.Local(g.Last)
	return g
}

// Lines says where the live processes of a script stand.
type Lines struct {
	Script string            `json:"script"`
	Lines  []views.LineCount `json:"lines"` // by version, file and line
	// Unplaced counts the waiting processes whose lines are not known, as they have had no turn since format 1.
	Unplaced int `json:"unplaced"`
}

// CountByLine counts the live processes of a script at each line. One with several subprocesses may count at several.
func CountByLine(ctx context.Context, o *ops.Ops, script string) (Lines, error) {
	name, _, err := registry.Resolve(ctx, o.Store, script)
	if err != nil {
		return Lines{}, o.Explain(ctx, err)
	}
	counts, err := views.LineCounts(ctx, o.Store, name)
	lines := Lines{Script: name, Lines: []views.LineCount{}}
	for _, count := range counts {
		if count.IsZero() {
			lines.Unplaced = count.Waiting
		} else {
			lines.Lines = append(lines.Lines, count)
		}
	}
	return lines, err
}
