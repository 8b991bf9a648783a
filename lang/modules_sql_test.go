package lang_test

import (
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/lang"
)

const connectShop = `var db = sql_connect("shop"); `

// shopHost knows db as "shop", with an empty table t.
func shopHost(t *testing.T, db config.DB) *moduleHost {
	t.Helper()
	source, charset := db.Path, ""
	switch db.Driver {
	case config.MySQL:
		source, charset = db.URL(), " CHARACTER SET utf8mb4"
	case config.Postgres:
		source = db.URL()
	}
	host := &moduleHost{Config: lang.Config{
		Args: []string{db.Driver, source}, Databases: map[string]lang.Database{"shop": {Driver: db.Driver, Source: source}},
	}}
	host.prints(t, connectShop+`sql(db, "CREATE TABLE t (n BIGINT, s TEXT)`+charset+`");`, "")
	return host
}

func TestModuleSQLHandleSurvivesAWait(t *testing.T) {
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		host := shopHost(t, db)
		host.prints(t, connectShop+`var text = "\\' OR 1 -- 表😀";
			sql(db, "BEGIN"); sql(db, "INSERT INTO t VALUES (?, ${sql::text})", 9007199254740993); sql(db, "COMMIT");
			wait();
			sql(db, "UPDATE t SET n = n WHERE s = ?", text);
			wait();
			write("${sql_changes(db)} ${sql_value(db, "SELECT n FROM t")} ${sql_value(db, "SELECT s FROM t") ~== text}");`, "1 9007199254740993 1")
		if db.Password != "" && strings.Contains(host.snapshots, db.Password) {
			t.Error("the password of a named database is in a snapshot")
		}
		host.prints(t, `var db = sql_connect(argv[0], argv[1]); wait(); write(sql_value(db, "SELECT count(*) FROM t"));`, "1")
	})
}

func TestModuleSQLRefusesAWaitInsideATransaction(t *testing.T) {
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		host := shopHost(t, db)
		host.fails(t, connectShop+`sql(db, "BEGIN"); sql(db, "INSERT INTO t VALUES (1, '')"); db = undef; wait()`, "open transaction on shop")
		host.prints(t, connectShop+`write(sql_value(db, "SELECT count(*) FROM t"));`, "0")
	})
}

func TestModuleSQLBoundsItsConnections(t *testing.T) {
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		shopHost(t, db).prints(t, connectShop+`var all = [];
			sql(db, "BEGIN"); sql(db, "INSERT INTO t VALUES (1, '')");
			for (var i = 0; i < 200; i++) push all, sql_connect("shop");
			sql(db, "COMMIT");
			write(sql_value(all[0], "SELECT count(*) FROM t"));`, "1")
	})
	new(moduleHost).throws(t, `for (;;) sql_connect("sqlite", "")`, "SqlEx", "32 connections are open")
}

func TestModuleSQLTemporaryDatabaseEndsAtAWait(t *testing.T) {
	for _, source := range []string{`""`, `":memory:"`} {
		script := `var db = sql_connect("sqlite", ` + source + `); sql(db, "CREATE TABLE t (n)"); sql(db, "SELECT * FROM t"); wait();`
		new(moduleHost).prints(t, script, "")
		new(moduleHost).throws(t, script+`sql(db, "SELECT 1")`, "SqlEx", "temporary database")
	}
}

func TestModuleSQLRowWithoutColumnsHasNoValue(t *testing.T) {
	shopHost(t, testkit.Postgres(t)).prints(t, connectShop+`write(defined sql_value(db, "SELECT"));`, "0")
}

func TestModuleMySQL(t *testing.T) {
	db := testkit.MySQL(t)
	host := shopHost(t, db)
	host.prints(t, connectShop+`write(json_dump(sql(db, "SELECT CAST('12345678901234567890.10' AS DECIMAL(30, 2)) d, 18446744073709551615 u, DATE('2027-04-01') day, NULL n")));`,
		`[{"d":12345678901234567890.10,"u":18446744073709551615,"day":"2027-04-01","n":null}]`)
	host.prints(t, connectShop+`sql(db, "SET autocommit = 0"); wait();
		sql(db, "INSERT INTO t VALUES (1, '')"); sql(db, "ROLLBACK"); write(sql_value(db, "SELECT count(*) FROM t"));`, "0")
	host.throws(t, `sql_connect("shopp")`, "SqlEx", `did you mean "shop"`)

	got, err := host.run(t, `write(sql_connect(argv[0], argv[1]));`)
	if want := "[sql " + db.String() + "]"; err != nil || got != want {
		t.Errorf("a handle prints as %q, %v; want %q", got, err, want)
	}
	db.Password = "wrong sesame"
	host.Args[1] = db.URL()
	if got := host.throws(t, `sql_connect(argv[0], argv[1])`, "SqlEx", "Access denied"); strings.Contains(got, "sesame") {
		t.Errorf("the password is in %q", got)
	}
}
