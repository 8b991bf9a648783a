package sql

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bose-workflow/bose/internal/lazy"
)

// Vindex is the name of the vindex that places every row.
const Vindex = "bose_id"

// ShardTables are those that only Vitess has. Once every letter has arrived, all
// that they hold can be worked out from the other tables.
var ShardTables = []Table{
	{"bose_shard", "shard, era, adopted_at"},
	{"bose_script_copy", "script, version, hash, created_at, bytecode, sources, draft"},
	{"bose_meta_copy", "name, value"},
	{"bose_letter", "letter_key, sender, target, kind, sent_at, body"},
	{"bose_arrival", "letter_key, sender, target"},
	{"bose_lock_request", "request_key, state, lock_id, slots, process_key, process_id, subprocess_id, event_id, grant_key"},
	{"bose_lock_ticket", "request_key, lock_id, held, slots, asker, parked_at, due_at"},
	{"bose_watcher", "watcher_key, wait_id, watcher_id, target_id"},
	{"bose_key_home", "trigger_key, script, owner_id, owner_key, revision"},
	{"bose_task_home", "task_id, owner_key, owner_id"},
}

// VitessTables are all the tables of a store on Vitess.
var VitessTables = slices.Concat(Tables, ServerTables, ShardTables)

// vitessMigrations are those of MySQL. The newest also makes what only Vitess has.
func vitessMigrations() []Migration {
	migrations := Migrations("mysql")
	extra := readMigration("vitess/shards.sql")
	for _, table := range VitessTables {
		add := "ALTER TABLE " + table.Name + " ADD COLUMN " + AddedColumn + " VARCHAR(191) NOT NULL"
		switch home, _ := table.Home(); home {
		case OnMain:
			extra = append(extra, add+" DEFAULT ''")
		case ByProcessKey: // without a default, a row that was not placed is refused
			extra = append(extra, add)
		case ByColumn, OnEach:
		}
	}
	newest := len(migrations) - 1
	migrations[newest] = append(migrations[newest], extra...)
	for _, migration := range migrations {
		for i, statement := range migration {
			migration[i] = textType().ReplaceAllString(statement, "$0 COLLATE utf8mb4_0900_bin")
		}
	}
	return migrations
}

// textType finds the columns that must name their collation. Reshard makes its tables from SHOW CREATE TABLE, and
// stops if they then show differently, which a column does that has only inherited its collation.
var textType = lazy.Regexp(`\bVARCHAR\(\d+\)|\b(LONG|MEDIUM)?TEXT\b`)

// A CountedKey is a column whose values come from its table's counter.
type CountedKey struct{ Table, Column string }

// CountedKeys gives those of the tables whose rows a Reshard moves.
var CountedKeys = sync.OnceValue(func() (keys []CountedKey) {
	definition := regexp.MustCompile(`CREATE TABLE (?:IF NOT EXISTS )?(\w+) \([^;]*?(\w+) +BIGINT NOT NULL AUTO_INCREMENT`)
	for _, statement := range slices.Concat(vitessMigrations()...) {
		found := definition.FindStringSubmatch(statement)
		if found != nil && !slices.Contains(onEach, found[1]) {
			keys = append(keys, CountedKey{found[1], found[2]})
		}
	}
	return keys
})

// VSchema tells Vitess where the rows of each table live. It is the JSON that vtctldclient ApplyVSchema takes.
func VSchema() string {
	type columnVindex struct {
		Column string `json:"column"`
		Name   string `json:"name"`
	}
	type placing struct {
		Type     string         `json:"type,omitempty"`
		Vindexes []columnVindex `json:"column_vindexes,omitempty"`
	}
	var lines []string
	for _, table := range VitessTables {
		home, column := table.Home()
		p := placing{Vindexes: []columnVindex{{column, Vindex}}}
		if home == OnEach { // Reshard copies no rows of such a table
			p = placing{Type: "reference"}
		}
		text, _ := json.Marshal(p) // it holds only strings
		lines = append(lines, `    "`+table.Name+`": `+string(text))
	}
	return `{
  "sharded": true,
  "vindexes": {"` + Vindex + `": {"type": "xxhash"}},
  "tables": {
` + strings.Join(lines, ",\n") + "\n  }\n}\n"
}
