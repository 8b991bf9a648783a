package store_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/dialect"
	"github.com/bose-workflow/bose/internal/testkit"
	schema "github.com/bose-workflow/bose/sql"
)

// trial is a migration of which no statement may be skipped, and none run twice.
var trial = schema.Migration{
	"CREATE TABLE trial (id INT PRIMARY KEY, n INT NOT NULL, old INT)",
	"INSERT INTO trial (id, n) VALUES (1, 0)",
	"-- A comment.\nALTER TABLE trial ADD COLUMN m INT NOT NULL DEFAULT 5",
	"UPDATE trial SET n = n + m",
	"CREATE INDEX trial_n ON trial (n)",
	"ALTER TABLE trial DROP COLUMN old",
	"UPDATE trial SET n = n * 3",
}

func (r *rig) undoTrial() {
	r.sql("DROP TABLE trial")
	r.sql("DELETE FROM bose_meta WHERE name = 'migration'")
	r.sql("UPDATE bose_meta SET value = ? WHERE name = 'schema'", len(schema.Migrations(r.Dialect.Name)))
}

func failsWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

func TestAMigrationGoesOnFromWhereItWasInterrupted(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		for stop, statement := range trial {
			broken := slices.Clone(trial)
			broken[stop] = "UPDATE nowhere SET n = 1"
			failsWith(t, store.Upgrade(t.Context(), r.Config, broken), "cannot bring the schema")
			old, err := store.Open(t.Context(), r.Config, store.Options{})
			if r.Dialect.StepwiseSchema {
				failsWith(t, err, "use a newer bose")
				if store.ChangesSchema(statement) { // as if it had died between the statement and the record of it
					r.ok(r.Read(t.Context(), func(q *store.Query) { q.Exec(statement) }))
				}
			} else { // nothing of it has happened
				r.ok(err)
				r.ok(old.Close())
			}
			r.ok(store.Upgrade(t.Context(), r.Config, trial))
			r.shows("SELECT * FROM trial", "1|15|5")
			r.undoTrial()
		}
	})
}

func TestAMigrationWhoseCommitsAreCutRunsOnce(t *testing.T) {
	eachCut(t, func(t *testing.T, r *rig, proxy *testkit.Proxy, moment testkit.Moment) {
		cutCommit(t, proxy, moment)
		r.ok(store.Upgrade(t.Context(), r.Config, trial))
		r.shows("SELECT * FROM trial", "1|15|5")
	})
}

// fromEachHost runs work four times at once, each starting at another node of a cluster.
func fromEachHost(t *testing.T, cfg *config.Config, work func(*config.Config) error) {
	var group sync.WaitGroup
	for i := range 4 {
		own := *cfg
		if hosts := cfg.DB.Hosts; len(hosts) > 1 {
			own.DB.Hosts = []string{hosts[i%len(hosts)]}
		}
		group.Go(func() {
			if err := work(&own); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}

func TestSeveralHostsMayMigrateAtOnce(t *testing.T) {
	t.Parallel()
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		testkit.DropTables(t, db)
		cfg := config.New(t.TempDir(), db)
		fromEachHost(t, cfg, func(own *config.Config) error { return store.Init(t.Context(), own) })
		r := newRig(t, cfg)
		for range 3 {
			fromEachHost(t, cfg, func(own *config.Config) error { return store.Upgrade(t.Context(), own, trial) })
			r.shows("SELECT * FROM trial", "1|15|5")
			r.undoTrial()
		}
	})
}

func TestANewerStoreIsRefusedUntouched(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		r.ok(store.Upgrade(t.Context(), r.Config, schema.Migration{"DROP TABLE bose_token", "DELETE FROM bose_meta WHERE name = 'snapshots'"}))
		shape, facts := r.shape(), r.texts("SELECT value FROM bose_meta ORDER BY name")
		_, err := store.Open(t.Context(), r.Config, store.Options{})
		failsWith(t, err, "use a newer bose")
		failsWith(t, store.Init(t.Context(), r.Config), "use a newer bose")
		equal(t, "the schema", r.shape(), shape)
		r.shows("SELECT value FROM bose_meta ORDER BY name", facts...)

		r.sql("UPDATE bose_meta SET value = '2.1' WHERE name = 'schema'")
		failsWith(t, store.Init(t.Context(), r.Config), `has "2.1" as schema`)
	})
}

func (r *rig) texts(statement string) (values []string) {
	r.t.Helper()
	r.ok(r.Read(r.t.Context(), func(q *store.Query) { values = store.Column[string](q, statement) }))
	return values
}

// shape lists the store's columns and indexes, each after its table's name.
func (r *rig) shape() []string {
	switch r.Dialect.Name {
	case config.Postgres:
		return r.texts("SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable, column_default, collation_name)" +
			" FROM information_schema.columns WHERE table_schema = current_schema()" +
			" UNION ALL SELECT concat_ws(' ', tablename, 'index', indexdef) FROM pg_indexes WHERE schemaname = current_schema() ORDER BY 1")
	case config.MySQL, dialect.Vitess.Name:
		return r.texts("SELECT CONCAT_WS(' ', table_name, column_name, column_type, is_nullable, column_default, collation_name)" +
			" FROM information_schema.columns WHERE table_schema = DATABASE()" +
			" UNION ALL SELECT CONCAT_WS(' ', table_name, 'index', index_name, seq_in_index, column_name, non_unique)" +
			" FROM information_schema.statistics WHERE table_schema = DATABASE() ORDER BY 1")
	}
	return r.texts("SELECT concat_ws(' ', t.name, c.name, c.type, c.\"notnull\", c.dflt_value, c.pk) FROM sqlite_schema t, pragma_table_info(t.name) c" +
		" UNION ALL SELECT concat_ws(' ', i.tbl_name, 'index', i.name, c.seqno, c.name) FROM sqlite_schema i, pragma_index_info(i.name) c WHERE i.type = 'index' ORDER BY 1")
}

func TestTheListOfTablesIsWhatTheMigrationsMake(t *testing.T) {
	eachStore(t, func(t *testing.T, r *rig) {
		var made, listed []string
		for _, line := range r.shape() {
			words := strings.Fields(strings.ToLower(line))
			if strings.HasPrefix(words[0], "bose_") && words[1] != "index" {
				made = append(made, words[0]+" "+words[1])
			}
		}
		for _, table := range r.Dialect.Tables {
			for column := range strings.SplitSeq(strings.ToLower(table.Columns), ", ") {
				listed = append(listed, table.Name+" "+column)
			}
			if _, column := table.Home(); r.Sharded() && column == schema.AddedColumn {
				listed = append(listed, table.Name+" "+column)
			}
		}
		if r.Sharded() {
			listed = append(listed, "bose_dispatcher shares")
		}
		equal(t, "the columns in sql/tables.go", slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(made)))
	})
}

// The files in testdata/stores are stores as each released schema version left them, and never change.
func TestStoredStoresOpenAndGoOn(t *testing.T) {
	eachStore(t, func(t *testing.T, fresh *rig) {
		fresh.needsFormat1()
		files, _ := filepath.Glob("testdata/stores/*." + fresh.Dialect.Name + ".sql")
		if earlier := len(schema.Migrations(fresh.Dialect.Name)) - 1; len(files) < earlier {
			t.Fatalf("%d versions are stored, and there are %d before the newest", len(files), earlier)
		}
		for _, file := range files {
			r := newRig(t, config.New(t.TempDir(), loadStore(t, fresh.Dialect, file)))
			equal(t, "the schema of "+file+" after its migrations", r.shape(), fresh.shape())
			c := r.due("注文 1")[0]
			equal(t, "the snapshot", string(c.Process.Snapshot), "state\x00\xff")
			equal(t, "the trigger's code", c.Triggers[0].Code, "quantity=3")
			r.finish(c, model.Outcome{Unlocks: []model.Unlock{{Lock: "door"}}})
			r.due("waiter")
			r.holders("door|waiter")
		}
	})
}

func (r *rig) needsFormat1() {
	if r.Dialect.Name == config.Postgres || r.Sharded() {
		r.t.Skip("no release has left a store of format 1 there")
	}
}

func loadStore(t *testing.T, d *dialect.Dialect, file string) config.DB {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var db config.DB
	var pool *sql.DB
	if !d.OneWriter {
		db = testkit.MySQL(t)
		pool = testkit.Connect(t, db)
	} else {
		db = testkit.SQLite(t)
		pool, _ = sql.Open("sqlite3", db.Path) // Exec reports any fault
		defer pool.Close()
	}
	if _, err := pool.Exec(string(text)); err != nil {
		t.Fatal(err)
	}
	return db
}
