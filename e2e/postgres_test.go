package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
)

// The server's defaults are all ones that the store must not lean on, and its sessions change hands after each transaction.
func TestAShopRunsBehindPgBouncerOnAServerWithOddDefaults(t *testing.T) {
	const orders = 30
	t.Parallel()
	server := testkit.PrivatePostgres(t, "timezone=Asia/Tokyo", "datestyle=SQL,DMY", "standard_conforming_strings=off",
		"default_transaction_isolation=serializable", "client_encoding=LATIN1")
	direct := server.Database(t)
	direct.Database = "made by init"
	s := newSite(t, direct)
	s.DB = testkit.PgBouncer(t, direct)
	s.Write("env/db.ini", fmt.Sprintf("[sql.shop]\ndriver = postgres\nhost = %s\ndatabase = %s\nuser = %s\npassword = %s\n", s.DB.Hosts[0], s.DB.Database, s.DB.User, s.DB.Password))
	s.execSQL("CREATE TABLE stock (n INT); INSERT INTO stock VALUES (0)")
	s.Compile("order.spl", `DEFINE_SUBPROCESS main() {
		var item = flow_get_resume_data().item;
		var zone = flow_transaction([["UPDATE stock SET n = n + ? RETURNING current_setting('TimeZone') AS zone", 1]])[0].rows[0].zone;
		flow_unlock("shelf");
		return [item, zone, sql_value(sql_connect("shop"), "SELECT CAST(? AS DATE)", "2027-04-01"), flow_run(["echo", "packed"]).stdout];
	}`)
	s.Compile("late.spl", `DEFINE_SUBPROCESS main() { flow_sleep_until("9999/12/31 23:00:00"); }`)
	daemons := []*testkit.Job{s.Dispatcher(), s.Dispatcher()}

	// The application has no right but the public INSERT.
	admin, application := testkit.Connect(t, server.Admin(direct.Database)), direct
	application.User = "shop"
	_, err := admin.Exec("SET password_encryption = md5; CREATE ROLE shop LOGIN PASSWORD '" + direct.Password + "';" +
		" GRANT INSERT (kind, process_id, script, subprocess_id, lock_id, code, data, due_at) ON bose_event TO shop")
	s.Check(err)
	shop, client := testkit.Connect(t, application), s.client()
	for i := range orders {
		_, err := shop.Exec("INSERT INTO bose_event (kind, process_id, script, lock_id, data, due_at) VALUES ('start', ?, 'order', 'shelf', CAST(? AS JSONB), now())",
			fmt.Sprint("注文", i), `{"item": "寿司 \\ \"上\""}`)
		s.Check(err)
	}
	_, err = shop.Exec("INSERT INTO bose_event (kind, process_id, script, due_at) VALUES ('start', 'soon', 'late', now() + interval '1 hour')")
	s.Check(err)
	s.OK("bose", "start", "late", "late")
	for i := range orders {
		s.Check(expectResult(s.Context(), client, fmt.Sprint("注文", i), `["寿司 \\ \"上\"","Asia/Tokyo","2027-04-01","packed\n"]`))
	}
	s.untilShown("late", "9999")
	const inAnHour = "SELECT COUNT(*) FROM bose_event WHERE process_id = 'soon' AND due_at BETWEEN now() + interval '50 minutes' AND now() + interval '1 hour'"
	if stock, soon := s.count(admin, "SELECT n FROM stock"), s.count(admin, inAnHour); stock != orders || soon != 1 {
		t.Errorf("the stock is %d, and %d start is due in an hour", stock, soon)
	}
	for _, daemon := range daemons {
		expectNoOutage(daemon)
	}
}

func TestADispatcherFollowsThePromotionOfAStandby(t *testing.T) {
	t.Parallel()
	primary := testkit.PrivatePostgres(t)
	s := newSite(t, primary.Database(t))
	standby := primary.Standby(t)
	primary.Exec(t, "ALTER SYSTEM SET synchronous_standby_names = '*'")
	primary.Exec(t, "SELECT pg_reload_conf()")
	s.DB.Hosts = []string{standby.Addr(), primary.Addr()}
	s.Compile("steps.spl", `DEFINE_SUBPROCESS main() { for (var i = 1; i <= 2; i++) { write(i); flow_sleep(); } }`)
	daemon := s.Dispatcher()
	s.OK("process_start", "steps", "p")
	s.Until("the first step has run", func() bool { return daemon.Stdout.String() == "1" })

	primary.Kill()
	s.untilShown("p", "sleeping") // the standby still answers those who only read
	s.fails("read-only", "subprocess_continue", "p", "main")
	standby.Exec(t, "SELECT pg_promote()")
	s.OK("subprocess_continue", "p", "main")
	s.Until("the second step has run", func() bool { return daemon.Stdout.String() == "12" })
}

func TestADatabaseThatIsNotUTF8IsRefused(t *testing.T) {
	t.Parallel()
	s := &site{testkit.NewSite(t, testkit.Postgres(t))}
	s.execSQL("CREATE DATABASE bose_latin TEMPLATE template0 ENCODING 'LATIN1'")
	s.DB.Database = "bose_latin"
	s.fails("BOSE needs UTF8", "bose", "init")
	s.fails("has no BOSE tables", "bose", "ps")
}

// copyPostgresStore backs the site's store up and restores it, with the two commands that the manual gives.
func (s *site) copyPostgresStore(to config.DB) {
	s.T.Helper()
	manual, err := os.ReadFile("../docs/operations.md")
	s.Check(err)
	for tool, db := range map[string]config.DB{"pg_dump": s.DB, "pg_restore": to} {
		path, err := testkit.PostgresTool(tool)
		s.Check(err)
		s.Write(tool, fmt.Sprintf("#!/bin/sh\nPGPASSWORD=%s exec %s \"$@\" --dbname=postgres://%s@%s/%s\n", db.Password, path, db.User, db.Hosts[0], db.Database))
	}
	for _, tool := range []string{"pg_dump", "pg_restore"} {
		documented := regexp.MustCompile(`(?m)^` + tool + ` --dbname=bose (.*)$`).FindSubmatch(manual)
		if documented == nil {
			s.T.Fatalf("the manual has no %s command", tool)
		}
		s.OK(s.Path(tool), strings.Fields(string(documented[1]))...)
	}
}
