package processes

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/lazy"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/internal/store/registry"
	"github.com/bose-workflow/bose/internal/store/views"
)

// A Filter picks processes. The zero Filter picks the live ones.
type Filter struct {
	Status model.Status
	Ended  bool   // with no Status, ended processes too
	Script string // may be a path, or lack ".spl"
	// Search is a part of the id, or the whole of a tag's value or of a value at the top of the start's data.
	Search string
	AllIDs bool   // a list looks for that part in every id, however long it takes; see Page.OlderIDsSkipped
	Cause  string // a part of the cause of an open incident
	Paused bool   // only those that are paused
	Narrowing
}

// A Narrowing picks processes by their tags, times, schedule, incidents and lines.
type Narrowing = views.Narrowing

var statuses = []string{
	string(model.Pending), string(model.Running), string(model.Sleeping), string(model.Errored), string(model.Done), string(model.Cancelled),
}

var groupName = lazy.Regexp(`^[0-9a-f]{10}$`)

// Check refuses a filter that nothing could match.
func (f Filter) Check() error {
	switch status := string(f.Status); {
	case status != "" && !slices.Contains(statuses, status):
		return ops.Refuse(ops.Invalid, "there is no status %.40q%s: give one of %s", status, spell.Hint(status, statuses), strings.Join(statuses, ", "))
	case f.Group != "" && !groupName().MatchString(f.Group):
		return ops.Refuse(ops.Invalid, "%.40q is no group of incidents: give the 10 characters that their list shows", f.Group).Offer("list the groups", "incidents")
	case !f.Since.IsZero() && !f.Until.IsZero() && !f.Since.Before(f.Until):
		return ops.Refuse(ops.Invalid, "the period ends before it begins: give a since that is earlier than the until")
	case len(f.Tags) > model.MaxTags || len(f.Among) > ops.MaxPage:
		return ops.Refuse(ops.Invalid, "the filter is too long: give at most %d tags and %d ids", model.MaxTags, ops.MaxPage)
	}
	tagNames := ops.Mapped(f.Tags, func(tag model.Tag) string { return tag.Name })
	return cmp.Or(ops.CheckID("tag's name", tagNames...), ops.CheckID("process id", f.Among...),
		ops.CheckOptionalID("file's name", f.WaitsAt.File+f.FailedAt.File), ops.CheckOptionalID("schedule's name", f.Schedule))
}

// ForStore checks the filter, and gives it as the store takes it. Its search sees only the data that the actor may see.
func (f Filter) ForStore(ctx context.Context, o *ops.Ops) (query views.ProcessFilter, err error) {
	if err := f.Check(); err != nil {
		return query, err
	}
	if f.Cause != "" && o.Withholds {
		return query, ops.Refuse(ops.Forbidden, "a viewer may not search the causes of incidents, which quote data")
	}
	query = views.ProcessFilter{Status: f.Status, Ended: f.Ended, Cause: f.Cause, Search: views.Search{Text: f.Search}, Narrowing: f.Narrowing}
	query.Search.DataScope, query.Search.InData = o.Actor.ScopeAs(ops.RoleOperator)
	if f.Paused {
		query.Paused = &f.Paused
	}
	if f.Script != "" {
		query.Script, _, err = registry.Resolve(ctx, o.Store, f.Script)
	}
	return query, o.Explain(ctx, err)
}

// A TypedNarrowing is a Narrowing as people write it.
type TypedNarrowing struct {
	Tags     []string `json:"tag"` // each NAME=VALUE
	Since    string   `json:"since"`
	Until    string   `json:"until"`
	Schedule string   `json:"schedule"`
	Group    string   `json:"group"`
	WaitsAt  string   `json:"waits_at"`
	FailedAt string   `json:"failed_at"`
}

// IsZero says that no part was given.
func (t TypedNarrowing) IsZero() bool {
	return len(t.Tags) == 0 && t.Since+t.Until+t.Schedule+t.Group+t.WaitsAt+t.FailedAt == ""
}

// Read refuses a part that cannot be read.
func (t TypedNarrowing) Read(ctx context.Context, o *ops.Ops) (n Narrowing, err error) {
	n.Schedule, n.Group = t.Schedule, t.Group
	for _, text := range t.Tags {
		tag, err := model.ParseTag(text)
		if err != nil {
			return n, ops.Refuse(ops.Invalid, "%v", err)
		}
		n.Tags = append(n.Tags, tag)
	}
	for into, text := range map[*model.Line]string{&n.WaitsAt: t.WaitsAt, &n.FailedAt: t.FailedAt} {
		*into, err = model.ParseLine(text)
		if err != nil {
			return n, ops.Refuse(ops.Invalid, "%v", err)
		}
	}
	n.Since, err = o.PastTime(ctx, t.Since)
	if err != nil {
		return n, err
	}
	n.Until, err = o.PastTime(ctx, t.Until)
	return n, err
}

// search gives the processes that a filter picks. In a large store it looks for a part of an id
// only among the newest, and says so, unless it then finds nothing or the filter asks for all.
func search(ctx context.Context, o *ops.Ops, query views.ProcessFilter, allIDs bool, limit int) (found []Process, skipped bool, err error) {
	if strings.TrimSpace(query.Search.Text) != "" && !allIDs {
		query.Search.NewestIDs, err = views.HasOlderIDs(ctx, o.Store)
		if err != nil {
			return nil, false, err
		}
	}
	found, err = views.Processes(ctx, o.Store, query, limit)
	if err == nil && len(found) == 0 && query.Search.NewestIDs {
		query.Search.NewestIDs = false
		found, err = views.Processes(ctx, o.Store, query, limit)
	}
	return found, query.Search.NewestIDs, err
}

// SearchedIDs is how many of the newest processes a search covers when it skips older ids.
const SearchedIDs = views.SearchedIDs
