package e2e

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/testkit"
	schema "github.com/bose-workflow/bose/sql"
)

// On Vitess a transaction reaches one shard, so a row that all processes share is there once for each shard.
// Its column home holds an id that lives there. One database has only the home "a".

func (s *site) homes() []string {
	if testkit.Sharded(s.DB) {
		return []string{"a", "b"}
	}
	return []string{"a"}
}

// homesOf gives the home that each id shares its shard with.
func (s *site) homesOf(ids ...string) (homes []string) {
	s.T.Helper()
	if !testkit.Sharded(s.DB) {
		return slices.Repeat(s.homes(), len(ids))
	}
	var args []any
	for _, id := range append(s.homes(), ids...) {
		args = append(args, id)
	}
	pool := s.SQL()
	defer pool.Close()
	rows, err := testkit.Rows(pool, "SELECT shard FROM "+schema.Vindex+" WHERE id IN (?"+strings.Repeat(", ?", len(args)-1)+")", args...)
	s.Check(err)
	shards := slices.Concat(rows...)
	for _, shard := range shards[len(s.homes()):] {
		homes = append(homes, s.homes()[slices.Index(shards, shard)])
	}
	return homes
}

// execOnEachShard runs a statement that vtgate would refuse, since it writes to several shards.
func (s *site) execOnEachShard(statement string) {
	s.T.Helper()
	if !testkit.Sharded(s.DB) {
		s.execSQL(statement)
		return
	}
	for _, shard := range testkit.ShardsOf(s.T, s.SQL(), s.DB.Database) {
		db := s.DB
		db.Database += ":" + shard
		s.Check(testkit.ErrorOf(testkit.Connect(s.T, db).Exec(statement)))
	}
}

// createCounters makes a table with a counter n, at 0, for each id in each home.
func (s *site) createCounters(table string, ids ...int) {
	s.T.Helper()
	s.execSQL("CREATE TABLE " + table + " (home VARCHAR(20), id INT, n INT, PRIMARY KEY (home, id))")
	testkit.PlaceTable(s.T, s.DB, table, "home")
	for _, home := range s.homes() {
		for _, id := range ids {
			s.execSQL(fmt.Sprintf("INSERT INTO %s (home, id, n) VALUES ('%s', %d, 0)", table, home, id))
		}
	}
}

// insertTriggers is an application's INSERT of a trigger for each process. It gives the other columns the same values.
func (s *site) insertTriggers(ids []string, columns, values string) {
	s.T.Helper()
	rows := map[string][]string{}
	for i, home := range s.homesOf(ids...) {
		rows[home] = append(rows[home], "('"+ids[i]+"', "+values+")")
	}
	for _, some := range rows {
		s.execSQL("INSERT INTO bose_event (process_id, " + columns + ") VALUES " + strings.Join(some, ", "))
	}
}

// useSnapshotFiles sets snapshot_mode = file, and says whether the store allows that.
func (s *site) useSnapshotFiles() bool {
	if testkit.Sharded(s.DB) {
		return false
	}
	s.Write("env/db.ini", "[dispatcher]\nsnapshot_mode = file\nsnapshot_dir = states\n")
	return true
}
