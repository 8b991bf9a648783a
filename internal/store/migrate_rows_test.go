package store_test

import (
	"database/sql"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/testkit"
)

func TestTheMigrationRewritesCronLinesOnceAndTogether(t *testing.T) {
	eachStore(t, func(t *testing.T, fresh *rig) {
		fresh.needsFormat1()
		db := loadStore(t, fresh.Dialect, "testdata/stores/0001."+fresh.Dialect.Name+".sql")
		var pool *sql.DB
		if fresh.onServer() {
			pool = testkit.Connect(t, db)
		} else {
			pool, _ = sql.Open("sqlite3", db.Path) // Exec reports any fault
			defer pool.Close()
		}
		exec := func(statement string, args ...any) {
			t.Helper()
			_, err := pool.Exec(statement, args...)
			fresh.ok(err)
		}
		exec("DELETE FROM bose_schedule")
		for name, rule := range map[string]string{"a": "0 0 */2 * 1", "b": "0 10 * * ? *", "c": "@every 6M", "d": "0 9 * * MON"} {
			exec("INSERT INTO bose_schedule (name, script, rule, calendar, missed, overlap, created_at, settled_at)"+
				" VALUES (?, 's.spl', ?, '', 'run', 'skip', '2027-01-01 00:00:00', '2027-01-01 00:00:00')", name, rule)
		}
		// The first try dies while it rewrites one of the lines.
		if fresh.onServer() {
			exec("CREATE TRIGGER dies BEFORE UPDATE ON bose_schedule FOR EACH ROW SET NEW.paused = IF(NEW.name = 'b', (SELECT n FROM nowhere), 0)")
		} else {
			exec("CREATE TRIGGER dies BEFORE UPDATE ON bose_schedule WHEN NEW.name = 'b' BEGIN SELECT RAISE(ABORT, 'died'); END")
		}
		cfg := config.New(t.TempDir(), db)
		failsWith(t, store.Init(t.Context(), cfg), "cannot bring the schema")
		var rewritten int
		fresh.ok(pool.QueryRow("SELECT COUNT(*) FROM bose_schedule WHERE revision > 0").Scan(&rewritten))
		equal(t, "the lines that the failed try left rewritten", rewritten, 0)

		exec("DROP TRIGGER dies")
		r := newRig(t, cfg)
		r.shows("SELECT rule FROM bose_schedule ORDER BY name", "0 0 1-31/2 * 1", "0 10 * * * *", "@every 6m", "0 9 * * MON")

		r.sql("UPDATE bose_schedule SET rule = '0 0 */2 * 1' WHERE name = 'a'")
		r.ok(store.Init(t.Context(), cfg))
		r.shows("SELECT rule FROM bose_schedule WHERE name = 'a'", "0 0 */2 * 1")
	})
}
