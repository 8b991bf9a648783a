// Package transfer moves a stopped store, whole, to another database of any kind.
//
// At no moment can both be used. Each is marked before anything is copied, and the
// target's mark is lifted only after the source's has been made final. The source's tables
// are also renamed, so that an application's INSERT, or a program that has had the store
// open all along, fails and is not quietly lost. A run that dies anywhere can be run again.
package transfer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/copymark"
	"github.com/bose-workflow/bose/internal/store/rebuild"
	"github.com/bose-workflow/bose/internal/store/relay"
	"github.com/bose-workflow/bose/internal/store/snapshots"
	schema "github.com/bose-workflow/bose/sql"
)

// A Result describes a finished copy.
type Result struct {
	Tables []Table
	// LeftBehind names the tables of the source that are not BOSE's.
	LeftBehind []string
}

// A Table is one that was copied, and found to be the same in both stores.
type Table struct {
	Name     string `json:"name"`
	Rows     int    `json:"rows"`
	Checksum string `json:"checksum"`
}

// movedSuffix ends the names of the source's tables.
const movedSuffix = "_moved"

// tables are those that are renamed. The others describe the database itself, only guard its transactions, or on Vitess follow from these.
func tables() []schema.Table {
	return slices.DeleteFunc(slices.Clone(schema.Tables), func(t schema.Table) bool { return t.Name == "bose_meta" })
}

// copiedTables leaves out the dispatchers too, as all of them have stopped.
func copiedTables() []schema.Table {
	return slices.DeleteFunc(tables(), func(t schema.Table) bool { return t.Name == "bose_dispatcher" })
}

// A transfer is one run of a copy.
type transfer struct {
	from, to *store.Store
	// arriving is the mark by which this run owns the target.
	arriving copymark.Mark
	progress func(done, total int)
	done     int
	total    int
	lastKey  int64 // the largest that the source has given out
}

// Move copies the store from into the empty store to. Both must have been opened with [store.Options.Copying].
func Move(ctx context.Context, from, to *store.Store, progress func(done, total int)) (Result, error) {
	t := &transfer{from: from, to: to, progress: progress}
	t.arriving = copymark.Mark{State: copymark.Arriving, Peer: from.ID, Run: rand.Text()[:10], Where: from.Config.DB.String()}
	if from.ID == to.ID {
		return Result{}, refuse("%s and %s are one store, or one is a restored dump of the other: name an empty database", from.Config.DB, to.Config.DB)
	}
	leaving, err := t.begin(ctx)
	if err != nil {
		return Result{}, err
	}
	result, err := t.copyAll(ctx)
	if err != nil {
		return Result{}, fmt.Errorf("%w\n  neither store can be used now: run the copy again, or go back to the first with --cancel", err)
	}
	left := leaving
	left.State = copymark.Left
	if err := from.Write(ctx, func(tx *store.Tx) { changeMark(tx, leaving, left) }); err != nil {
		return Result{}, err
	}
	arrived := t.arriving
	arrived.State = copymark.Arrived
	if err := to.Write(ctx, func(tx *store.Tx) { changeMark(tx, t.arriving, arrived) }); err != nil {
		return Result{}, err
	}
	return result, store.Spread(ctx, to)
}

func refuse(format string, args ...any) error {
	return store.Refuse(store.Invalid, "copy", format, args...)
}

// begin checks and marks both stores, and gives the source's mark.
func (t *transfer) begin(ctx context.Context) (mark copymark.Mark, err error) {
	if err := t.from.Read(ctx, func(q *store.Query) { mark = store.ReadCopyMark(q) }); err != nil {
		return mark, err
	}
	switch mark.State {
	case copymark.Arriving:
		return mark, refuse("%s is itself an unfinished copy of %s: finish that copy first", t.from.Config.DB, mark.Where)
	case copymark.Left:
		if mark.Peer != t.to.ID {
			return mark, refuse("%s has already moved to %s: copy from there", t.from.Config.DB, mark.Where)
		}
		return mark, t.claimTarget(ctx)
	case "", copymark.Arrived:
		if err := t.prepareSource(ctx); err != nil {
			return mark, err
		}
	}
	if err := t.claimTarget(ctx); err != nil {
		return mark, err
	}
	leaving := copymark.Mark{State: copymark.Leaving, Peer: t.to.ID, Run: t.arriving.Run, Where: t.to.Config.DB.String()}
	if err := t.from.Write(ctx, func(tx *store.Tx) { changeMark(tx, mark, leaving) }); err != nil {
		return mark, err
	}
	return leaving, t.closeSource(ctx)
}

// closeSource renames the source's tables, at a moment when no letter is on its way between its shards.
func (t *transfer) closeSource(ctx context.Context) error {
	for {
		err := rename(ctx, t.from, "", movedSuffix)
		if err != nil || !t.from.Sharded() {
			return err
		}
		letters, err := store.Sum(ctx, t.from, func(q *store.Query) int { return q.Count("bose_letter") })
		if err != nil || letters == 0 {
			return err
		}
		if err := rename(ctx, t.from, movedSuffix, ""); err != nil {
			return err
		}
		if err := drain(ctx, t.from); err != nil {
			return err
		}
	}
}

// drain delivers a store's letters. A Reshard may have made shards that nothing has used yet.
func drain(ctx context.Context, s *store.Store) error {
	if !s.Sharded() {
		return nil
	}
	if err := s.Each(ctx, func(shard *store.Store) error { return store.Maintain(ctx, shard) }); err != nil {
		return err
	}
	return relay.Drain(ctx, s)
}

// prepareSource checks that nothing runs, frees what dead dispatchers had claimed, and takes the snapshot files into their rows.
func (t *transfer) prepareSource(ctx context.Context) error {
	if err := t.from.Each(ctx, func(shard *store.Store) error { return shard.WriteEach(ctx, t.freeClaims) }); err != nil {
		if refusal, refused := errors.AsType[*store.Refusal](err); refused { // each shard may give the same
			return refusal
		}
		return err
	}
	if err := drain(ctx, t.from); err != nil {
		return err
	}
	unread, err := snapshots.Absorb(ctx, t.from)
	if err == nil && len(unread) > 0 {
		return refuse("the snapshot file %s cannot be read: run the copy on the dispatchers' host, with their settings", snapshots.Files(t.from).Path(string(unread[0])))
	}
	return err
}

func (t *transfer) freeClaims(q *store.Query) {
	if n := q.Count("bose_dispatcher WHERE lease_until > ?", q.Clock().Real()); n > 0 {
		q.Fail(refuse("%s still has a dispatcher: stop every one, and after a kill wait for its lease to run out", t.from.Config.DB))
	}
	if n := q.Count("bose_command WHERE state = 'R' AND due_at > ?", q.Clock().Real()); n > 0 {
		q.Fail(refuse("%s still has a running command, which could not answer to the new store and would be launched again: "+
			"wait for it, or end it and wait for its lease to run out", t.from.Config.DB))
	}
	q.Exec("UPDATE bose_process SET owner = 0 WHERE owner <> 0 AND owner NOT IN (SELECT dispatcher_key FROM bose_dispatcher WHERE lease_until > ?)", q.Clock().Real())
}

// claimTarget makes this run the only one that may write to the target.
func (t *transfer) claimTarget(ctx context.Context) error {
	err := t.to.Write(ctx, func(tx *store.Tx) {
		mark := store.ReadCopyMark(tx.Query)
		switch own := mark.Peer == t.from.ID; {
		case mark.State == copymark.Arriving && own:
		case mark.State == copymark.Arrived && own:
			tx.Fail(refuse("%s has already been copied to %s, which may have been used since: there is nothing to do", t.from.Config.DB, t.to.Config.DB))
		case mark.State != "":
			tx.Fail(refuse("%s has a part in another copy, with %s: name an empty database", t.to.Config.DB, mark.Where))
		default:
			tx.Elsewhere(t.checkEmpty)
		}
		changeMark(tx, mark, t.arriving)
	})
	if err != nil {
		return err
	}
	return store.Spread(ctx, t.to)
}

func (t *transfer) checkEmpty(ctx context.Context) error {
	filled, err := store.Gather(ctx, t.to, func(q *store.Query) []schema.Table {
		return slices.DeleteFunc(tables(), func(table schema.Table) bool { return !q.Exists("SELECT 1 FROM " + table.Name + " LIMIT 1") })
	})
	if len(filled) > 0 {
		return refuse("%s is not empty, as its table %s has rows: name an empty database", t.to.Config.DB, filled[0].Name)
	}
	return err
}

// changeMark sets a store's mark, unless another run has changed it since it was read.
func changeMark(tx *store.Tx, old, new copymark.Mark) {
	if old.State == "" {
		tx.Exec("INSERT INTO bose_meta (name, value) VALUES ('copy', ?)", new.String())
		return
	}
	updateMark(tx, "bose_meta", old, new)
}

func updateMark(tx *store.Tx, table string, old, new copymark.Mark) {
	if tx.Change("UPDATE "+table+" SET value = ? WHERE name = 'copy' AND value = ?", new.String(), old.String()) == 0 {
		tx.Fail(refuse("another bose copy has taken %s over: let that one finish", tx.Store.Config.DB))
	}
}

// rename gives the tables that end with one suffix the other.
func rename(ctx context.Context, s *store.Store, old, new string) error {
	return s.Each(ctx, func(shard *store.Store) error {
		return shard.WriteEach(ctx, func(q *store.Query) {
			present := store.Column[string](q, s.Dialect.ListTables)
			for _, table := range tables() {
				if slices.Contains(present, table.Name+old) {
					q.Exec("ALTER TABLE " + table.Name + old + " RENAME TO " + table.Name + new)
				}
			}
		})
	})
}

func (t *transfer) copyAll(ctx context.Context) (result Result, err error) {
	t.total, err = store.Sum(ctx, t.from, func(q *store.Query) (rows int) {
		for _, table := range copiedTables() {
			rows += q.Count(table.Name + movedSuffix)
		}
		return rows
	})
	if err != nil {
		return result, err
	}
	err = t.from.Read(ctx, func(q *store.Query) {
		result.LeftBehind = slices.DeleteFunc(store.Column[string](q, t.from.Dialect.ListTables), func(name string) bool {
			return slices.ContainsFunc(t.from.Dialect.Tables, func(own schema.Table) bool { return own.Name == strings.TrimSuffix(name, movedSuffix) })
		})
	})
	if err != nil {
		return result, err
	}
	for _, table := range copiedTables() {
		copied, err := t.copyTable(ctx, table)
		if err != nil {
			return result, fmt.Errorf("cannot copy %s: %w", table.Name, err)
		}
		result.Tables = append(result.Tables, copied)
	}
	// A target on Vitess also gets what only it has.
	if err := store.RenewEras(ctx, t.to, t.lastKey); err != nil {
		return result, err
	}
	return result, rebuild.Run(ctx, t.to)
}

// Cancel gives up an unfinished copy, so that its source can be used again. The target stays marked as unfinished.
func Cancel(ctx context.Context, from *store.Store) error {
	var returning copymark.Mark
	err := from.Write(ctx, func(tx *store.Tx) {
		mark := store.ReadCopyMark(tx.Query)
		returning = mark
		returning.State = copymark.Returning
		switch mark.State {
		case copymark.Leaving, copymark.Returning:
			changeMark(tx, mark, returning)
		case copymark.Left:
			tx.Fail(refuse("%s has moved to %s, where its flows may have run since: copy that store to a new database", from.Config.DB, mark.Where))
		default:
			tx.Fail(refuse("%s is not being copied anywhere, so there is nothing to cancel", from.Config.DB))
		}
	})
	if err != nil {
		return err
	}
	if err := rename(ctx, from, movedSuffix, ""); err != nil {
		return err
	}
	err = from.Write(ctx, func(tx *store.Tx) {
		tx.Exec("DELETE FROM bose_meta WHERE name = 'copy' AND value = ?", returning.String())
	})
	if err != nil {
		return err
	}
	return store.Spread(ctx, from)
}
