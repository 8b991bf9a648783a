package e2e

import (
	"os"
	"syscall"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
)

func TestAKilledMigrationIsRunAgainAndItsStoreMovesUp(t *testing.T) {
	t.Parallel()
	target, newTarget := "postgres", testkit.Postgres
	if testkit.ServerKind() == testkit.Vitess {
		target, newTarget = "vitess", testkit.MySQL
	}
	for _, from := range []struct {
		name       string
		create     func(testing.TB) config.DB
		killMidway func(*site)
	}{
		{"sqlite", testkit.SQLite, killMigrationOfSQLite},
		{"mysql", testkit.PlainMySQL, killMigrationOfMySQL},
	} {
		t.Run(from.name+"_to_"+target, func(t *testing.T) {
			t.Parallel()
			if from.name == "mysql" && testkit.ServerKind() == testkit.Galera {
				t.Skip("Galera changes a table without waiting for its readers, so nothing can hold the migration up")
			}
			s := format1Site(t, from.create(t))
			from.killMidway(s)
			var version string
			s.Check(s.SQL().QueryRow("SELECT value FROM bose_meta WHERE name = 'schema'").Scan(&version))
			if version != "1" {
				t.Fatalf("the killed migration has left the schema %s, want 1", version)
			}
			s.OK("bose", "init")
			to := newTarget(t)
			s.OK("bose", "copy", s.DB.URL(), to.URL())
			s.DB = to
			finishFormat1(t, s, map[string]string{"floats": "[110,0,0]"})
		})
	}
}

// killMigrationOfSQLite makes the migration's UPDATE write more than SQLite's cache holds, and then count for ever.
func killMigrationOfSQLite(s *site) {
	const ballast = 100 << 20
	pool := s.SQL()
	_, err := pool.Exec(`CREATE TABLE ballast (bytes BLOB);
		CREATE TRIGGER obstacle AFTER UPDATE ON bose_event BEGIN
			INSERT INTO ballast VALUES (zeroblob(100 << 20));
			SELECT COUNT(*) FROM (WITH RECURSIVE endless (n) AS (SELECT 1 UNION ALL SELECT n FROM endless) SELECT n FROM endless);
		END`)
	s.Check(err)
	j := s.Start("bose", "init")
	s.Until("a part of the migration is on the disk", func() bool {
		log, err := os.Stat(s.DB.Path + "-wal")
		return err == nil && log.Size() > ballast/10
	})
	j.Stop(syscall.SIGKILL)
	_, err = pool.Exec("DROP TRIGGER obstacle; DROP TABLE ballast")
	s.Check(err)
}

// killMigrationOfMySQL holds up the change of a table that comes after others. The server may still make it after the kill.
func killMigrationOfMySQL(s *site) {
	pool := s.SQL()
	reader, err := pool.Begin()
	s.Check(err)
	defer reader.Rollback()
	_, err = reader.Exec("SELECT COUNT(*) FROM bose_event")
	s.Check(err)
	j := s.Start("bose", "init")
	s.Until("the migration waits for the table", func() bool {
		waiting, err := testkit.Rows(pool, "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND state LIKE '%metadata lock'")
		s.Check(err)
		return len(waiting) > 0
	})
	j.Stop(syscall.SIGKILL)
}
