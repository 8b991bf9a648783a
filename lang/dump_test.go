package lang

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func failureOf(t *testing.T, config Config, source string) *Error {
	t.Helper()
	err := compileTest(t, source).Run(t.Context(), config)
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("got %v, want a script's failure", err)
	}
	return failure
}

func TestDumpsShowNoPassword(t *testing.T) {
	t.Parallel()
	for _, code := range []string{
		`var password = "hunter2";`,
		`var DB_PASS = "hunter2", apiKey = "hunter2", smtp_pw = "hunter2";`,
		`var settings = [db: [user: "bose", passwd: "hunter2"], "パスワード" => "hunter2"];`,
		`var url = "mysql://bose:hunter2@db.example/shop";`,
		`var url = "mysql://bose:a/b@hunter2@db.example/shop";`,
		`var dsn = "bose:hunter2@tcp(db.example)/shop";`,
		`var url = "https://api.example/?access_token=hunter2&page=2";`,
		`var body = json_dump([password: "hunter2"]);`,
		`var ini = "[db]\npassword = hunter2\n", yaml = "password: hunter2";`,
		`var headers = ["Authorization: Basic hunter2", "X-Api-Key: hunter2", "Bearer hunter2"];`,
		`var line = "mysqldump -u bose -phunter2 shop", other = "curl -s -u bose:hunter2 https://api.example";`,
		`var query = "CREATE USER a IDENTIFIED BY 'hunter2'";`,
		`var byURL = ["mysql://bose:hunter2@db.example" => 1];`,
		`var line = fmt("%280s", "") ~ "mysql://bose:hunter2hunter2@db.example";`,
		`var db = sql_connect("mysql", "mysql://bose:hunter2@db.example:port/shop");`,
		// What has a secret name is masked wherever else it turns up.
		`var copy = "hunter2", password = copy, line = "login bose $password";`,
		`var settings = [db: [secret: "hunter2"]], line = "login " ~ settings.db.secret;`,
		`var password = "hunter2\"\\"; if (password == 1) exit;`,
		`var password = "hunter2"; panic "cannot sign in with $password";`,
		`var token = "hunter2"; throw [description: "refused: $token"];`,
		`object Client { var password; method call() { var sent = password; panic sent; } } var c = new Client(); c.password = "hunter2"; c.call();`,
	} {
		for _, form := range []string{`var visible = "kept"; %s panic "stop";`, `function f() { var visible = "kept"; %s panic "stop"; } f();`} {
			dump := failureOf(t, Config{}, fmt.Sprintf(form, code)).Dump()
			if strings.Contains(dump, "hunter") || !strings.Contains(dump, `visible = "kept"`) {
				t.Errorf("%s\ngave the dump:\n%s", code, dump)
			}
		}
	}
}

func TestASleepingTaskShowsNoPassword(t *testing.T) {
	t.Parallel()
	m, task := newSleeper(t, `var last, db_password = "hunter1";
		function main() { var token = "hunter2", line = "login $db_password"; last = token; wait(); }`).restore()
	const want = `[{token ***} {line "login ***"}] [{last "***"} {db_password ***}]`
	if got := fmt.Sprint(task.Variables(), m.Globals()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDumpsKeepOrdinaryData(t *testing.T) {
	t.Parallel()
	dump := failureOf(t, Config{}, `var passengers = 3, url = "https://shop.example:8443/a?b=c", mail = "to:kuni@shop.example";
		var line = "mkdir -p out", ring = [name: "発注"]; ring.self = ring; panic "stop";`).Dump()
	const want = `variables:
  passengers = 3
  url = "https://shop.example:8443/a?b=c"
  mail = "to:kuni@shop.example"
  line = "mkdir -p out"
  ring = [name: "発注", self: [...]]
`
	if !strings.HasSuffix(dump, want) {
		t.Errorf("got:\n%s\nwant it to end with:\n%s", dump, want)
	}
}

func TestADumpOfHugeDataIsSmall(t *testing.T) {
	t.Parallel()
	dump := failureOf(t, Config{}, `var text = fmt("%1000000s", ""), wide, deep;
		for (var i = 0; i < 10000; i++) { push wide, text; deep = [deep, deep]; }
		panic text;`).Dump()
	if len(dump) > 32<<10 {
		t.Errorf("the dump has %d bytes", len(dump))
	}
}
