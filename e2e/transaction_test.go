package e2e

import (
	"database/sql"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
)

// statement runs its code as SQL, and leaves an SqlEx uncaught.
const statement = `DEFINE_SUBPROCESS main() { flow_transaction([[flow_get_resume_code()]]); return "applied"; }`

// runStatement starts processes of statement.spl with the ids name0, name1 and so on. HOME stands for each one's home.
func (s *site) runStatement(client *connectors.Client, name string, count int, query string) {
	s.T.Helper()
	ids := make([]string, count)
	for i := range ids {
		ids[i] = fmt.Sprint(name, i)
	}
	for i, home := range s.homesOf(ids...) {
		_, err := client.Start(s.Context(), "statement", ids[i], connectors.Trigger{Code: strings.ReplaceAll(query, "HOME", "'"+home+"'")})
		s.Check(err)
	}
}

func (s *site) untilShown(id, text string) {
	s.T.Helper()
	s.Until(id+" shows "+text, func() bool { return strings.Contains(s.OK("bose", "show", id), text) })
}

func (s *site) execSQL(statements string) {
	s.T.Helper()
	_, err := s.SQL().Exec(statements)
	s.Check(err)
}

func expectNoOutage(j *testkit.Job) {
	j.T.Helper()
	if strings.Contains(j.Stderr.String(), "waiting for the database") {
		j.T.Error("the dispatcher took a script's failure for an outage")
	}
}

func TestAnErrorThatLooksLikeAnOutageIsTheScriptsAlone(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.Compile("statement.spl", statement)
		s.createCounters("app", 1)
		failures := map[string]string{"database or disk is full": "INSERT INTO spent (n) VALUES (1)"}
		switch {
		case testkit.Sharded(s.DB): // which gives nearly all its own errors the number of an outage
			failures = map[string]string{"not found": "SELECT * FROM nowhere", "syntax error": "SELECT FROM", "reaches past": "SELECT * FROM app"}
		case s.DB.Driver == config.SQLite:
			s.execSQL("CREATE TABLE spent (id INTEGER PRIMARY KEY AUTOINCREMENT, n INT); INSERT INTO spent VALUES (9223372036854775807, 0)")
		case s.DB.Driver == config.Postgres:
			s.execSQL("CREATE FUNCTION raising(code TEXT) RETURNS INT LANGUAGE plpgsql AS $$ BEGIN RAISE 'no' USING ERRCODE = code; END $$")
			failures = map[string]string{"denied": "SELECT * FROM pg_authid", "statement 1 failed": "SELECT pg_terminate_backend(pg_backend_pid())"}
			for _, code := range []string{"08006", "25006", "3D000", "53100", "57P01"} {
				failures["SQLSTATE "+code] = "SELECT raising('" + code + "')"
			}
		default:
			s.execSQL("CREATE TABLE raising (n INT); CREATE TRIGGER raise BEFORE INSERT ON raising FOR EACH ROW SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = NEW.n;" +
				"CREATE PROCEDURE hang_up() KILL CONNECTION_ID(); CREATE FUNCTION cut() RETURNS INT NO SQL BEGIN CALL hang_up(); RETURN SLEEP(1); END")
			failures = map[string]string{"denied": "SELECT * FROM mysql.user", "statement 1 failed": "SELECT cut()"}
			for _, number := range []string{"1038", "1044", "1049", "1114", "1290"} {
				failures["Error "+number] = "INSERT INTO raising VALUES (" + number + ")"
			}
		}
		failures["select fewer"] = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 900) SELECT a.i FROM n a, n b"
		if testkit.Sharded(s.DB) {
			failures["select fewer"] = "SELECT REPEAT('x', 2000000) FROM app WHERE home = HOME"
		}
		s.Write("env/db.ini", "[limits]\ntransaction = 2m\nsnapshot = 1MiB\n")
		daemon, client := s.Dispatcher(), s.client()
		for cause, query := range failures {
			s.runStatement(client, cause, 1, query)
			s.runStatement(client, "after "+cause, 1, "UPDATE app SET n = n + 1 WHERE home = HOME")
			s.Check(expectResult(s.Context(), client, "after "+cause+"0", `"applied"`))
			s.untilShown(cause+"0", "SqlEx")
			var shown struct{ Error string }
			if s.JSON(&shown, "show", cause+"0"); !strings.Contains(shown.Error, cause) {
				t.Errorf("%s gave %s", query, shown.Error)
			}
		}
		expectNoOutage(daemon)
	})
}

func TestALockedRowHoldsUpOnlyTheFlowsThatNeedIt(t *testing.T) {
	const blocked = 40 // more than a dispatcher has connections for them
	eachServerSite(t, func(t *testing.T, s *site) {
		s.Compile("statement.spl", statement)
		s.createCounters("stock", 1, 2)
		db := s.SQL()
		var applications []*sql.Tx
		for _, home := range s.homes() {
			application, err := db.Begin()
			s.Check(err)
			defer application.Rollback()
			_, err = application.Exec("UPDATE stock SET n = 100 WHERE home = ? AND id = 1", home)
			s.Check(err)
			applications = append(applications, application)
		}

		// While the limit is out of reach, all else must go on beside them.
		s.Write("env/db.ini", "[limits]\ntransaction = 10m\n")
		daemon, client := s.Dispatcher(), s.client()
		s.runStatement(client, "blocked", blocked, "UPDATE stock SET n = n + 1 WHERE home = HOME AND id = 1")
		s.untilShown("blocked0", "wait for a locked row")
		s.runStatement(client, "other", 1, "UPDATE stock SET n = n + 1 WHERE home = HOME AND id = 2")
		s.Check(expectResult(s.Context(), client, "other0", `"applied"`))
		s.OK("bose", "cancel", "blocked1", "--force")

		// By default they give up.
		s.Write("env/db.ini", "")
		s.Dispatcher()
		if code := daemon.Stop(syscall.SIGTERM); code != 0 {
			t.Errorf("the dispatcher exited with %d", code)
		}
		s.Until("all have failed", func() bool {
			return s.count(db, "SELECT COUNT(*) FROM bose_process WHERE status = 'error'") == blocked-1
		})
		s.untilShown("blocked0", "it waited 10s for a row or a table that another transaction has locked")
		for _, application := range applications {
			s.Check(application.Commit())
		}
		s.OK("bose", "retry", "blocked0")
		s.Check(expectResult(s.Context(), client, "blocked0", `"applied"`))
		if n := s.count(db, "SELECT MAX(n) FROM stock WHERE id = 1"); n != 101 {
			t.Errorf("the row holds %d, want 101", n)
		}
		expectNoOutage(daemon)
	})
}

func TestManyFlowsTakeTurnsAtOneRow(t *testing.T) {
	const flows = 200
	eachSite(t, func(t *testing.T, s *site) {
		s.Compile("statement.spl", statement)
		s.createCounters("tally", 1)
		s.runStatement(s.client(), "p", flows, "UPDATE tally SET n = n + 1 WHERE home = HOME")
		s.Settle()
		s.expectCalm()
		if n := s.count(s.SQL(), "SELECT SUM(n) FROM tally"); n != flows {
			t.Errorf("the tally is %d, want %d", n, flows)
		}
	})
}

func TestOthersWriteBetweenEndlessStatementsOnSQLite(t *testing.T) {
	const endless = 100 // far more than can fail while the test runs
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	s.Compile("statement.spl", statement)
	s.Compile("plain.spl", `DEFINE_SUBPROCESS main() { return "ran"; }`)
	s.runStatement(s.client(), "endless", endless, "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT MAX(i) FROM n")
	daemon, db := s.Dispatcher(), s.SQL()
	s.Until("one has failed", func() bool {
		return s.count(db, "SELECT COUNT(*) FROM bose_event WHERE cause LIKE '%SqlEx%it ran for more than 1s%'") > 0
	})
	s.OK("bose", "start", "plain", "between")
	if got := s.OK("bose", "wait", "between"); got != "\"ran\"\n" {
		t.Errorf("the flow between them gave %s", got)
	}
	code := daemon.Stop(syscall.SIGTERM)
	waiting := s.count(db, "SELECT COUNT(*) FROM bose_process WHERE status = 'pending' AND owner = 0")
	if code != 0 || waiting == 0 || s.count(db, "SELECT COUNT(*) FROM bose_process WHERE owner <> 0") > 0 {
		t.Errorf("the dispatcher exited with %d and left %d flows to the next, and should give up all that it has not run", code, waiting)
	}
	expectNoOutage(daemon)
}

func TestASlowStatementIsEndedInTheServerToo(t *testing.T) {
	eachServerSite(t, func(t *testing.T, s *site) {
		s.Write("env/db.ini", "[limits]\ntransaction = 1s\n")
		s.Compile("statement.spl", statement)
		s.createCounters("stock", 1)
		s.runStatement(s.client(), "slow", 1, map[string]string{
			config.MySQL:    "UPDATE stock SET n = 1 + BENCHMARK(100000000000, SHA2(n, 512)) WHERE home = HOME",
			config.Postgres: "UPDATE stock SET n = 1 RETURNING pg_sleep(1000)",
		}[s.DB.Driver])
		s.Settle()
		s.untilShown("slow0", "for more than 1s")
		if n := s.count(s.SQL(), "SELECT n FROM stock WHERE home = '"+s.homesOf("slow0")[0]+"' FOR UPDATE"); n != 0 {
			t.Errorf("the row holds %d", n)
		}
	})
}

func TestOnlyAScriptsStatementsFollowTheServersMode(t *testing.T) {
	t.Parallel()
	server := testkit.PrivateServer(t, testkit.ServerOptions{Flags: []string{"--sql-mode=TRADITIONAL,ANSI,NO_BACKSLASH_ESCAPES"}})
	s := newSite(t, server.Database(t))
	s.Compile("statement.spl", statement)
	s.execSQL("CREATE TABLE days (d DATE, note TEXT)")
	client := s.client()
	s.runStatement(client, "zero", 1, "INSERT INTO days (d) VALUES ('0000-00-00')")
	s.runStatement(client, `it's \`, 1, `INSERT INTO "days" (note) VALUES ('a\' || 'DELETE FROM bose_event')`)
	s.Settle()
	s.untilShown("zero0", "Incorrect date value")
	s.Check(expectResult(s.Context(), client, `it's \0`, `"applied"`))
}
