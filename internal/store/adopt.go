package store

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/store/dialect"
	schema "github.com/bose-workflow/bose/sql"
)

// Whoever first uses a shard adopts it: gives it an era, and its copies of the main shard's tables.
//
// Every shard counts its own keys, and a Reshard does not carry the counters over. So the high bits of a
// key are its shard's era, which the main shard gives out in rising order. Keys are then unique in the whole
// store, and a process's later trigger has the larger id, however often its rows have moved.

const (
	// eraBits leave 8,192 eras below 2^53, up to which JSON's readers keep integers exact.
	eraBits = 40
	// earlyRows is how many ids an era keeps for the rows that applications insert before its shard is adopted.
	earlyRows = 1 << 24
)

// An adopter is a single shard whose era is being checked.
type adopter struct{ *Store }

// ready makes sure that a single shard has been adopted.
func (s *Store) ready(ctx context.Context) error {
	if s.shard == nil || s.shard.adopted.Load() || !s.keyspace.hasTables.Load() || s.options.Copying { // a copy renames the tables
		return nil
	}
	return adopter{s}.adopt(ctx, 0)
}

// Maintain keeps a single shard fit for use: it renews an era that is half used up, and copies what the shard has missed.
func Maintain(ctx context.Context, s *Store) error {
	if err := (adopter{s}).adopt(ctx, 0); err != nil {
		return err
	}
	return s.write(ctx, refreshCopies)
}

// RenewEras makes every shard's next keys larger than last, after rows were copied in with keys of their own.
func RenewEras(ctx context.Context, s *Store, last int64) error {
	if !s.Sharded() {
		return nil
	}
	return s.Whole().Each(ctx, func(shard *Store) error { return adopter{shard}.adopt(ctx, last>>eraBits+1) })
}

// adopt gives the shard a new era, unless it has one, from least on, in whose first half all its counters are.
// They leave it also when Vitess writes another shard's rows here, to let a Reshard be reversed.
func (s adopter) adopt(ctx context.Context, least int64) error {
	var era int64
	var fits bool
	var since time.Duration
	err := s.use(ctx, s.pools.Read, func(q *Query) {
		var adoptedAt, now time.Time
		era = 0
		q.First("SELECT era, adopted_at, "+s.Dialect.Clock+" FROM bose_shard WHERE shard = ?", s.shard.name).Scan(&era, &adoptedAt, &now)
		fits, since = era > 0 && era >= least, now.Sub(adoptedAt)
		for _, key := range schema.CountedKeys() {
			last, err := s.Dialect.Counter.Read(ctx, q.Conn, key.Table, key.Column)
			q.Fail(err)
			fits, least = fits && last>>(eraBits-1) == era<<1, max(least, last>>eraBits)
		}
	})
	if err == nil && !fits {
		since, err = 0, s.beginEra(ctx, era, least)
	}
	if err == nil && !s.shard.adopted.Swap(true) {
		s.Outage.Note(time.Now().Add(-since)) // no dispatcher could hold a lease here before
	}
	return err
}

// takeEra gives the shard an era above least, which no other shard has.
func (s adopter) takeEra(ctx context.Context, least int64) (era int64, err error) {
	if taken := s.shard.nextEra.Load(); taken > least {
		return taken, nil
	}
	err = s.Whole().route(ctx, func(main *Store) error {
		return main.write(ctx, func(t *Tx) {
			if !t.Exists("SELECT 1 FROM bose_meta WHERE name = 'schema'") {
				t.Fail(errors.New("its bose_meta is empty: if traffic was switched before Reshard had copied the rows, reverse it"))
			}
			t.Exec("INSERT INTO bose_meta (name, value) VALUES ('era', '0')" + t.OrUpdate("name", "name"))
			t.First("SELECT value FROM bose_meta WHERE name = 'era'").Scan(&era)
			era = max(era, least) + 1
			t.Exec("UPDATE bose_meta SET value = ? WHERE name = 'era'", strconv.FormatInt(era, 10))
		})
	})
	if err == nil {
		s.shard.nextEra.Store(era)
	}
	return era, err
}

// beginEra moves the shard's counters to a new era, unless another program has just done so.
func (s adopter) beginEra(ctx context.Context, old, least int64) error {
	era, err := s.takeEra(ctx, max(old, least))
	if err != nil {
		return err
	}
	return s.write(ctx, func(t *Tx) {
		t.Exec("INSERT INTO bose_shard (shard, era, adopted_at) VALUES (?, 0, "+s.Dialect.Clock+")"+t.OrUpdate("shard", "shard"), s.shard.name)
		if t.Change("UPDATE bose_shard SET era = ? WHERE shard = ? AND era = ?", era, s.shard.name, old) == 0 {
			return
		}
		// An insert can only raise a counter, and needs no right to change the schema.
		first := era << eraBits
		for _, key := range schema.CountedKeys() {
			t.Exec("INSERT IGNORE INTO "+key.Table+" ("+key.Column+") VALUES (?)", first+earlyRows)
			t.Exec("DELETE FROM "+key.Table+" WHERE "+key.Column+" = ?", first+earlyRows)
		}
		early := Column[int64](t.Query, "SELECT event_id FROM bose_event /*+ INDEX bose_event_due */ WHERE ACTIVATE_FG = 'N' AND event_id < ? ORDER BY event_id LIMIT ?", first, earlyRows)
		for i, id := range early { // its id may be one that the old shard had given out
			t.Exec("UPDATE bose_event SET event_id = ? WHERE event_id = ? AND ACTIVATE_FG = 'N'", first+int64(i), id)
		}
		refreshCopies(t)
	})
}

// Copy names the table that holds the rows of bose_script or bose_meta on this query's shard.
// With its own copies, a shard can start processes while the main one is down.
func (q *Query) Copy(table string) string {
	if q.Store.Sharded() {
		return table + "_copy"
	}
	return table
}

// Spread brings every shard's copies up to date, after a change of bose_script or bose_meta.
func Spread(ctx context.Context, s *Store) error {
	if !s.Sharded() {
		return nil
	}
	return s.Whole().Each(ctx, func(shard *Store) error { return shard.Write(ctx, refreshCopies) })
}

// refreshCopies locks the shard's row before it reads the originals, so that no older reading is written later.
func refreshCopies(t *Tx) {
	t.Exists("SELECT 1 FROM bose_shard WHERE shard = ? FOR UPDATE", t.Store.shard.name)
	refreshCopy(t, "bose_meta", "name, value")
	refreshCopy(t, "bose_script", "script, version, draft")
}

// refreshCopy compares a table and its copy by some columns, and replaces the rows that differ.
func refreshCopy(t *Tx, table, compared string) {
	fromMain := func(columns, where string, args []any) (rows [][]any) {
		t.Elsewhere(func(ctx context.Context) error {
			return t.Store.Whole().route(ctx, func(main *Store) error {
				return main.use(ctx, main.pools.Read, func(q *Query) { rows = rawRows(q, columns, table+where, args...) })
			})
		})
		return rows
	}
	where := " WHERE " + strings.ReplaceAll(compared, ",", " = ? AND") + " = ?"
	missing := map[string][]any{}
	for _, row := range fromMain(compared, "", nil) {
		missing[Digest(row)] = row
	}
	for _, row := range rawRows(t.Query, compared, t.Copy(table)) {
		if missing[Digest(row)] == nil {
			t.Exec("DELETE FROM "+t.Copy(table)+where, slices.Clone(row)...)
		}
		delete(missing, Digest(row))
	}
	columns := schema.Tables[slices.IndexFunc(schema.Tables, func(other schema.Table) bool { return other.Name == table })].Columns
	for _, identity := range missing {
		for _, row := range fromMain(columns, where, identity) {
			t.Exec("INSERT INTO "+t.Copy(table)+" ("+columns+") VALUES ("+dialect.Placeholders(len(row))+")", row...)
		}
	}
}

// rawRows reads rows as the driver gives them.
func rawRows(q *Query, columns, from string, args ...any) (rows [][]any) {
	for r := range q.Rows("SELECT "+columns+" FROM "+from, args...) {
		row := make([]any, strings.Count(columns, ",")+1)
		targets := make([]any, len(row))
		for i := range row {
			targets[i] = &row[i]
		}
		r.Scan(targets...)
		rows = append(rows, row)
	}
	return rows
}
