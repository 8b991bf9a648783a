// Package children remembers which processes each process has started, and passes
// a cancel on to those that are tied to it. It keeps bose_child.
//
// A link has two halves: the parent's row here, and parent_id in the child's own row.
// It counts only where both agree, since a start can be refused and an id can return after a purge.
package children

import (
	"context"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/history"
	"github.com/bose-workflow/bose/internal/store/queue"
	"github.com/bose-workflow/bose/internal/store/relay"
)

// Link records the processes that turns have started. If a turn has also applied a
// cancel, it passes that on. The starts must have been submitted.
func Link(t *store.Tx, turns []store.Turn) {
	var args []any
	for _, turn := range turns {
		for _, s := range turn.Outcome.Submitted {
			if s.Kind != model.KindStart {
				continue
			}
			var tied int64
			if s.CancelWithParent {
				tied = 1
			}
			args = append(args, int64(turn.Process.Key), s.Process, tied, t.Now())
		}
	}
	t.InsertRows("INSERT INTO bose_child (process_key, child_id, tied, started_at)", 4, args, t.OrUpdate("process_key, child_id", "tied", "started_at"))
	for _, turn := range turns {
		if turn.Outcome.CloseBefore != 0 {
			Cancel(t, turn.Process.Key, turn.Process.ID)
		}
	}
}

// Cancel queues a cancel for each child that is tied to a process, once.
func Cancel(t *store.Tx, key model.ProcessKey, id string) {
	var letters []relay.Letter[struct{}]
	for _, child := range store.Column[string](t.Query, "SELECT child_id FROM bose_child WHERE process_key = ? AND tied = 1", key) {
		letters = append(letters, relay.Letter[struct{}]{From: id, To: child})
	}
	if len(letters) > 0 {
		t.Exec("UPDATE bose_child SET tied = 0 WHERE process_key = ?", key)
		cancels.Send(t, letters...)
	}
}

var cancels = relay.NewKind("cancel_child", func(t *store.Tx, letters []relay.Letter[struct{}]) {
	type link struct{ parent, child string }
	ids, sent := make([]string, len(letters)), make(map[link]bool, len(letters))
	for i, letter := range letters {
		ids[i], sent[link{letter.From, letter.To}] = letter.To, true
	}
	var triggers []queue.Row
	var parents []string
	for r := range t.Rows("SELECT process_key, process_id, parent_id, status FROM bose_process /*+ INDEX bose_process_id */ WHERE process_id IN (?)", store.Texts(ids)) {
		cancel := queue.Row{Trigger: model.Trigger{Kind: model.KindCancel}}
		var parent string
		var status model.Status
		r.Scan(&cancel.Process, &cancel.ProcessID, &parent, (*string)(&status))
		if sent[link{parent, cancel.ProcessID}] && !status.Ended() {
			triggers, parents = append(triggers, cancel), append(parents, parent)
		}
	}
	queue.Insert(t, triggers...)
	for i, cancel := range triggers {
		history.Note(t, cancel.Process, "the cancel was queued, because its parent %q was cancelled", parents[i])
	}
})

// A Relative is a process that started another, or was started by it.
type Relative struct {
	ID     string       `json:"id"`
	Script string       `json:"script"`
	Status model.Status `json:"status"`
}

// A Family is the relatives of a process that the store still has, and that the caller may see.
type Family struct {
	Parent   *Relative  `json:"parent,omitempty"`
	Children []Relative `json:"children,omitempty"` // newest first
	// MoreChildren counts the older ones that were not looked up. Some may have been purged.
	MoreChildren int `json:"more_children,omitempty"`
}

// FamilyOf gives a process's parent, and at most limit of its children.
func FamilyOf(ctx context.Context, s *store.Store, key model.ProcessKey, id string, limit int) (f Family, err error) {
	var parentID string
	var ids []string
	err = s.At(id).Read(ctx, func(q *store.Query) {
		q.First("SELECT parent_id FROM bose_process WHERE process_key = ?", key).Scan(&parentID)
		ids = store.Column[string](q, "SELECT child_id FROM bose_child WHERE process_key = ? ORDER BY started_at DESC, child_id DESC LIMIT ?", key, limit)
		if len(ids) == limit {
			f.MoreChildren = max(0, q.Count("bose_child WHERE process_key = ?", key)-limit)
		}
	})
	if err == nil && parentID != "" {
		f.Parent, err = findParent(ctx, s, parentID, id)
	}
	if err == nil {
		f.Children, err = findChildren(ctx, s, id, ids)
	}
	return f, err
}

func findParent(ctx context.Context, s *store.Store, id, child string) (parent *Relative, err error) {
	err = s.At(id).Read(ctx, func(q *store.Query) {
		parent = &Relative{ID: id}
		found := q.First("SELECT p.script, p.status FROM bose_process p CROSS JOIN bose_child c ON c.process_key = p.process_key"+
			" WHERE p.process_id = ? AND c.child_id = ? /*+ SCOPE p.script */", id, child).Scan(&parent.Script, (*string)(&parent.Status))
		if !found {
			parent = nil
		}
	})
	return parent, err
}

func findChildren(ctx context.Context, s *store.Store, parent string, ids []string) ([]Relative, error) {
	children, err := store.GatherAt(ctx, s, ids, func(q *store.Query, some []string) []Relative {
		rows := q.Rows("SELECT process_id, script, status FROM bose_process /*+ INDEX bose_process_id */"+
			" WHERE process_id IN (?) AND parent_id = ? /*+ SCOPE script */", store.Texts(some), parent)
		return store.Collect(rows, func(r store.Row, child *Relative) { r.Scan(&child.ID, &child.Script, (*string)(&child.Status)) })
	})
	slices.SortFunc(children, func(a, b Relative) int { return slices.Index(ids, a.ID) - slices.Index(ids, b.ID) })
	return children, err
}
