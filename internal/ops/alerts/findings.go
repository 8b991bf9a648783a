package alerts

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/locks"
	"github.com/bose-workflow/bose/internal/ops/queues"
	alertstore "github.com/bose-workflow/bose/internal/store/alerts"
	"github.com/bose-workflow/bose/internal/store/caller"
	"github.com/bose-workflow/bose/internal/store/schedules"
	"github.com/bose-workflow/bose/internal/store/views"
)

// A finding leaves BOSE, so it has no more in it than a viewer may see.
type finding = alertstore.Finding

// look gives what is wrong now. If a shard is down, it gives what the others hold along with the error.
func look(ctx context.Context, o *ops.Ops, a alertstore.Alert) ([]finding, error) {
	ctx = caller.Within(ctx, a.Scripts)
	switch Event(a.Event) {
	case Incident:
		return findIncidents(ctx, o, a.Start)
	case Deadlock:
		list, err := locks.List(ctx, o)
		return deadlocksAmong(list), err
	case OldProcess:
		return findOld(ctx, o, a.Limit)
	case Schedule:
		return findSchedules(ctx, o, a)
	case Lag:
		return findLag(ctx, o, a.Queue, a.Limit)
	case NoDispatcher:
		served, err := o.Served(ctx)
		if served || err != nil {
			return nil, err
		}
		return []finding{{Page: "/"}}, nil
	}
	return nil, fmt.Errorf("this version of BOSE knows no event %q", a.Event)
}

// findIncidents leaves out those of the script that the alert starts, which would start it again.
func findIncidents(ctx context.Context, o *ops.Ops, handler string) (found []finding, err error) {
	const longestCause = 500
	groups, err := views.Groups(ctx, o.Store, "")
	for _, g := range groups {
		if !slices.Equal(g.Scripts, []string{handler}) {
			found = append(found, finding{
				Key: g.Group, Subject: firstFew(g.Scripts), Detail: fmt.Sprintf("%.*s", longestCause, model.CommonCause(g.Cause)),
				Count: g.Incidents, Example: g.Example, Page: "/processes?group=" + g.Group,
			})
		}
	}
	return found, err
}

func firstFew(names []string) string {
	const most = 5
	if len(names) > most {
		names = append(names[:most:most], "...")
	}
	return strings.Join(names, ", ")
}

// deadlocksAmong gives one finding for each set of deadlocked locks that processes tie together.
func deadlocksAmong(list []locks.Lock) (found []finding) {
	processesOf, locksOf := map[string][]string{}, map[string][]string{}
	for _, l := range list {
		for i, p := range slices.Concat(l.Holders, l.Waiters) {
			if l.Deadlock && (i < len(l.Holders) || p.Deadlocked) {
				processesOf[l.ID], locksOf[p.Process] = append(processesOf[l.ID], p.Process), append(locksOf[p.Process], l.ID)
			}
		}
	}
	for _, l := range list {
		var ring, processes []string
		for next := []string{l.ID}; len(next) > 0; next = next[1:] {
			if len(processesOf[next[0]]) > 0 {
				ring = append(ring, next[0])
			}
			for _, process := range processesOf[next[0]] {
				if len(locksOf[process]) > 0 {
					processes, next = append(processes, process), append(next, locksOf[process]...)
				}
				delete(locksOf, process)
			}
			delete(processesOf, next[0])
		}
		if len(ring) > 0 {
			found = append(found, finding{Key: l.ID, Subject: firstFew(ring), Count: len(processes), Example: slices.Min(processes), Page: "/locks"})
		}
	}
	return found
}

func findOld(ctx context.Context, o *ops.Ops, age time.Duration) ([]finding, error) {
	parts, err := views.OlderThan(ctx, o.Store, age)
	byScript := map[string]finding{}
	for _, old := range parts {
		sum := byScript[old.Script]
		byScript[old.Script] = finding{
			Key: old.Script, Subject: old.Script, Count: sum.Count + old.Count, Example: cmp.Or(sum.Example, old.Example),
			Page: "/processes?script=" + url.QueryEscape(old.Script),
		}
	}
	return slices.SortedFunc(maps.Values(byScript), byKey), err
}

func byKey(a, b finding) int { return cmp.Compare(a.Key, b.Key) }

// findSchedules also finds a skip that the next start has followed before anybody looked.
func findSchedules(ctx context.Context, o *ops.Ops, a alertstore.Alert) (found []finding, err error) {
	troubles, err := schedules.Troubles(ctx, o.Store)
	for _, t := range troubles {
		if t.Error != "" {
			found = append(found, finding{Key: "failed " + t.Name, Subject: t.Name, Detail: t.Error, Page: "/schedules"})
		}
		if !t.SkippedAt.IsZero() && (t.Skipped > 0 || t.SkippedAt.After(cmp.Or(a.Skips[t.Name], a.Created))) {
			found = append(found, finding{Key: "skipped " + t.Name, Subject: t.Name, Count: max(1, t.Skipped), SkippedAt: t.SkippedAt, Page: "/schedules"})
		}
	}
	slices.SortFunc(found, byKey)
	return found, err
}

func findLag(ctx context.Context, o *ops.Ops, queue string, limit time.Duration) ([]finding, error) {
	if queue != "" {
		list, err := queues.List(ctx, o)
		if slices.ContainsFunc(list, func(q queues.Queue) bool { return q.Name == queue && q.Lag > limit.Seconds() }) {
			return []finding{{Subject: queue, Page: "/queues"}}, err
		}
		return nil, err
	}
	lag, err := views.Lag(ctx, o.Store)
	if lag > limit {
		return []finding{{Page: "/"}}, err
	}
	return nil, err
}
