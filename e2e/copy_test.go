package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
)

// refuses runs bose, which must exit 1 and say why.
func (s *site) refuses(why string, args ...string) {
	s.T.Helper()
	j := s.Start("bose", args...)
	if code := j.Wait(); code != 1 || !strings.Contains(j.Stderr.String(), why) {
		s.T.Fatalf("bose %q exited with %d, want 1 and %q:\n%s", args, code, why, &j.Stderr)
	}
}

// Each kind of database is copied to the next, and the last to the first.
func nextDriver(db config.DB) string {
	drivers := testkit.Drivers()
	return drivers[(slices.Index(drivers, db.Driver)+1)%len(drivers)]
}

func TestAStoreOfFormat1IsCopiedToEachDatabaseAndFinishesThere(t *testing.T) {
	eachFormat1Site(t, func(t *testing.T, s *site) {
		for _, driver := range testkit.Drivers() {
			to := testkit.NewDB(t, driver)
			s.OK("bose", "copy", s.DB.URL(), to.URL())
			s.DB = to
		}
		finishFormat1(t, s, map[string]string{"floats": "[110,0,0]"})
	})
}

func TestACopyLeavesExactlyOneStoreThatWorks(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		to, application := testkit.NewDB(t, nextDriver(s.DB)), s.SQL()
		from := s.DB.URL()
		s.Compile("bytes.spl", `DEFINE_SUBPROCESS main() { var first = flow_get_resume_code(); flow_sleep(); return url::(first ~ flow_get_resume_code()); }`)
		s.OK("bose", "start", "bytes", "purged")
		s.OK("bose", "start", "bytes", "a", "", "\xff")
		s.OK("bose", "start", "bytes", "last")
		_, err := application.Exec("CREATE TABLE ledger (yen INT)")
		s.Check(err)
		dispatcher := s.Dispatcher()
		s.refuses("still has a dispatcher", "copy", from, to.URL())
		dispatcher.Stop(syscall.SIGTERM)
		s.Settle()
		s.OK("bose", "continue", "a", "main", "", "\xfe")
		var last, next struct{ Serial int }
		s.JSON(&last, "show", "last")
		s.OK("bose", "cancel", "last", "--force")
		s.OK("bose", "purge", "--older-than", "1ms")

		used := testkit.NewSite(t, testkit.SQLite(t))
		used.OK("bose", "token", "add", "someone", "--role", "viewer")
		s.refuses("is not empty", "copy", from, used.DB.URL())
		s.refuses("are one store", "copy", from, from)
		s.refuses("no store to copy", "copy", "sqlite:missing.db", to.URL())
		s.refuses("nothing to cancel", "copy", "--cancel", from)

		var copied struct {
			LeftBehind []string `json:"left_behind"`
		}
		s.JSON(&copied, "copy", from, to.URL())
		if fmt.Sprint(copied.LeftBehind) != "[ledger]" {
			t.Errorf("it left %q behind, want the ledger", copied.LeftBehind)
		}
		s.refuses("has moved to", "dispatcher", "--until-idle")
		s.refuses("has moved to", "init")
		s.refuses("has moved to", "copy", "--cancel", from)
		s.refuses("has already been copied", "copy", from, to.URL())
		s.refuses("has already moved", "copy", from, testkit.SQLite(t).URL())
		if _, err := application.Exec("INSERT INTO bose_event (kind, process_id, script) VALUES ('start', 'lost', 'bytes.spl')"); err == nil {
			t.Error("the old store took an application's trigger")
		}

		s.DB = to
		s.OK("bose", "start", "bytes", "next")
		s.Settle()
		if got := s.OK("bose", "wait", "a"); got != `"%FF%FE"`+"\n" {
			t.Errorf("the process gave %s", got)
		}
		if s.JSON(&next, "show", "next"); next.Serial <= last.Serial {
			t.Errorf("a new process has the serial %d, and a purged one had %d", next.Serial, last.Serial)
		}
	})
}

func TestAKilledCopyCanBeCancelledOrFinished(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		const rows = 3000
		to, from := testkit.NewDB(t, nextDriver(s.DB)), s.DB.URL()
		s.Compile("idle.spl", `DEFINE_SUBPROCESS main() {}`)
		var ids []string
		for i := range rows {
			ids = append(ids, fmt.Sprint("p", min(i, rows-2)))
		}
		s.insertTriggers(ids, "kind, script, due_at", "'start', 'idle.spl', '2199-01-01 00:00:00'")
		s.OK("bose", "init", "--db", to.URL())
		target := testkit.Connect(t, to)
		count := func() (n int) {
			s.Check(target.QueryRow("SELECT COUNT(*) FROM bose_event").Scan(&n))
			return n
		}
		// The last two rows have one id, so this index stops the copy in the middle of their table.
		key := "process_id"
		if to.Driver == config.MySQL { // which cannot index the whole of a TEXT
			key += "(20)"
		}
		_, err := target.Exec("CREATE UNIQUE INDEX obstacle ON bose_event (" + key + ")")
		s.Check(err)
		j := s.Start("bose", "copy", from, to.URL())
		s.Until("the copy has begun", func() bool { return count() > 0 })
		j.Stop(syscall.SIGKILL)
		drop := "DROP INDEX obstacle"
		if to.Driver == config.MySQL {
			drop += " ON bose_event"
		}
		_, err = target.Exec(drop)
		s.Check(err)
		s.refuses("is being moved", "ps")
		s.refuses("is an unfinished copy", "ps", "--db", to.URL())

		s.OK("bose", "copy", "--cancel", from)
		s.OK("bose", "token", "add", "later", "--role", "viewer")
		s.refuses("is an unfinished copy", "ps", "--db", to.URL())

		s.OK("bose", "copy", from, to.URL())
		if n, tokens := count(), s.OK("bose", "token", "list", "--db", to.URL()); n != rows || !strings.Contains(tokens, "later") {
			t.Errorf("the copy has %d of %d triggers, and the tokens:\n%s", n, rows, tokens)
		}
	})
}
