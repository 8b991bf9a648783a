package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
)

// The planted values hold characters that each encoding changes. Their cores
// come through all but Base64 unchanged, and are what the search looks for.
const (
	envCore, fileCore = "Zq7envPLANTEDx93kW", "Vb2filePLANTEDm58tR"
	envKey, fileKey   = `e "1'/+&$` + envCore, `f "2'/+&$` + fileCore
)

// An echoServer answers each request with all that it was sent.
type echoServer struct {
	*httptest.Server
	mu   sync.Mutex
	seen []string
}

func newEchoServer(t *testing.T) *echoServer {
	e := &echoServer{}
	e.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		echo := fmt.Sprintf("%s k=%s auth=%s basic=%s:%s body=%s raw=%s",
			r.URL.Path, r.URL.Query().Get("k"), r.Header.Get("Authorization"), user, password, body, r.URL.RawQuery)
		e.mu.Lock()
		e.seen = append(e.seen, echo)
		e.mu.Unlock()
		w.Header().Set("X-Echo", r.Header.Get("Authorization"))
		if r.URL.Path == "/down" || r.URL.Path == "/rotate" && r.Header.Get("Authorization") != "Bearer new-key" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, echo)
	}))
	t.Cleanup(e.Close)
	return e
}

func (e *echoServer) saw(text string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.ContainsFunc(e.seen, func(echo string) bool { return strings.Contains(echo, text) })
}

// withSecrets gives the site a folder of secrets, which lies outside its home.
func (s *site) withSecrets(more string) (dir string) {
	dir = s.T.TempDir()
	s.Write("env/db.ini", "[secrets]\ndir = "+dir+"\n"+more)
	return dir
}

const plantedFlow = `
var base = "BASE", out = "OUT", global_key = environ.PLANTED_KEY;

function retrying(k) { flow_http("$base/down?k=${url::k}", headers: [Authorization: "Bearer $k"], body: k, retries: 3, backoff: 600); }
function waiting(k) { flow_call_with_return("echo", [k], "asks with $k"); }
function refused(k) { flow_call_with_return("echo ${shell::k} >&2; exit 3; :"); }

function main() {
	var k = environ.PLANTED_KEY, f = secret("planted_file"), copy = [], replies = [];
	foreach name (environ) copy[name] = environ[name];
	var forms = [k ~ f, "<$k>", <>a ${xml::f}</>, fmt("%s", k), array_join([k, f], ","), url::k, shell::k, sql::k, base64::f, json_dump([k, copy])];
	write("written: ${array_join(forms, " ")}\n");
	debug k;
	if (!(k =~ /^e .+$/) || trim(k) ~== "") panic "the key is malformed";
	flow_actionstate_block("uses $k");

	push replies, flow_http("$base/bearer?k=${url::k}", headers: [Authorization: "Bearer $f"], json: [k: k], label: "calls with $f");
	push replies, flow_http("$base/basic", auth: ["ann", f]);
	push replies, flow_http(secret("hook"), body: "k=" ~ base64::k);
	push replies, flow_run(["sh", "-c", 'printf "%s|%s|" "$$1" "$$GIVEN" >' ~ out ~ '/run; tee -a ' ~ out ~ '/run; env; env >&2; echo "$$GIVEN" | base64 -w0', "sh", k], env: [GIVEN: f], stdin: k);
	flow_call("printf %s ${shell::f} | tee $out/call; env");
	push replies, curl("$base/curl?k=${url::f}", headers: [Authorization: "Bearer $k"]);
	push replies, system("printf %s ${shell::f} | tee $out/system; env; env >&2");
	var db = sql_connect("sqlite", "$out/shop.db");
	push replies, sql(db, "SELECT ? AS a, ${sql::f} AS b", k);
	sql(db, "CREATE TABLE keys AS SELECT ? AS k", k);
	send_mail(to: ["ann@example.com"], subject: "key", body: secret("hook"));
	try (e) { sql(db, "SELECT * FROM \"" ~ base64::k ~ "\""); catch SqlEx: push replies, e; }
	try (e) { system("echo ${shell::k} >&2; false", check: 1); catch SystemEx: push replies, e; }
	try (e) { flow_run([f]); catch RunEx: push replies, e; }
	write(json_dump(replies));

	flow_fork_subprocess("retrying(k)", "retrying", "forks with $k");
	flow_fork_subprocess("waiting(f)", "waiting");
	flow_fork_subprocess("refused(k)", "refused");
	flow_sleep();
	return k * 2;
}`

func TestAPlantedSecretIsFoundNowhere(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		server, out := newEchoServer(t), t.TempDir()
		s.Write("sendmail", "#!/bin/sh\ncat >"+out+"/mail\n")
		dir := s.withSecrets("[mail]\nfrom = bose@example.com\nsendmail = " + s.Path("sendmail") + "\n")
		s.Check(os.WriteFile(filepath.Join(dir, "planted_file"), []byte(fileKey+"\n"), 0o600))
		s.Check(os.WriteFile(filepath.Join(dir, "hook"), []byte(server.URL+"/hook/"+fileCore), 0o600))
		s.Compile("planted.spl", strings.NewReplacer("BASE", server.URL, "OUT", out).Replace(plantedFlow))
		s.Env = []string{"PLANTED_KEY=" + envKey}
		dispatcher := s.Dispatcher()

		s.OK("bose", "start", "planted", "p")
		shows := func(text string, args ...string) func() bool {
			return func() bool { return strings.Contains(s.OK("bose", args...), text) }
		}
		s.Until("the first incident", shows("error", "ps"))
		for _, line := range []string{"trying again", "printf: it ended", "echo: it ended with status 3", "asks with [secret planted_file]: it ended"} {
			s.Until("the log says "+line, shows(line, "log", "p", "--all"))
		}
		s.OK("bose", "continue", "p", "main")
		s.Until("main has failed", shows(`"[secret PLANTED_KEY]" is not`, "show", "p"))

		// The values did reach those that were to get them.
		for _, echo := range []string{
			"/bearer k=" + envKey + " auth=Bearer " + fileKey, `body={"k":"e \"1'/+&$` + envCore + `"}`, "basic=ann:" + fileKey,
			"/hook/" + fileCore, "body=k=" + base64.StdEncoding.EncodeToString([]byte(envKey)), "/curl k=" + fileKey + " auth=Bearer " + envKey, "/down k=" + envKey,
		} {
			if !server.saw(echo) {
				t.Errorf("the server never got %q", echo)
			}
		}
		for name, want := range map[string]string{"run": envKey + "|" + fileKey + "|" + envKey, "call": fileKey, "system": fileKey, "shop.db": envKey, "mail": fileCore} {
			if got, err := os.ReadFile(filepath.Join(out, name)); !bytes.Contains(got, []byte(want)) {
				t.Errorf("%s got %.200q, %v; want %q", name, got, err, want)
			}
		}

		places := map[string]string{"the dispatcher's output": dispatcher.Stdout.String() + dispatcher.Stderr.String()}
		for _, command := range []string{"ps", "status", "show p", "log p --all"} {
			places[command] = s.OK("bose", strings.Fields(command)...) + s.OK("bose", strings.Fields(command+" --json")...)
		}
		s.OK("bose", "trace", "p", "-o", "trace.dot")
		s.addPages(places)
		s.addStore(places)
		for _, place := range []string{"show p", "log p --all", s.Path("trace.dot"), "/process?id=p", "/api/v1/processes/p", "table bose_command"} {
			if !strings.Contains(places[place], "PLANTED_KEY") {
				t.Errorf("%s does not name the secret:\n%s", place, places[place])
			}
		}
		for place, content := range places {
			for _, form := range slices.Concat(traces(envCore), traces(fileCore)) {
				if i := strings.Index(content, form); i >= 0 {
					t.Errorf("%s holds a secret as %q: %q", place, form, content[max(0, i-100):i+len(form)])
				}
			}
		}
	})
}

// traces gives what a value leaves in text: itself, and hex and Base64 of it, twice over.
func traces(value string) []string {
	all := []string{value, hex.EncodeToString([]byte(value))}
	for range 2 {
		for _, text := range all {
			for skip := range 3 {
				all = append(all, base64.StdEncoding.EncodeToString([]byte(text[skip:skip+(len(text)-skip)/3*3])))
			}
		}
	}
	return all
}

// addPages adds what the console and the API show an admin.
func (s *site) addPages(places map[string]string) {
	token := strings.TrimSpace(s.OK("bose", "token", "add", "root", "--role", "admin"))
	address := s.server()
	jar, err := cookiejar.New(nil)
	s.Check(err)
	client := http.Client{Jar: jar}
	reply, err := client.PostForm(address+"/sign-in", url.Values{"token": {token}})
	s.Check(err)
	s.Check(reply.Body.Close())
	for _, path := range []string{
		"/", "/processes", "/process?id=p", "/process/log.txt?id=p",
		"/api/v1/processes", "/api/v1/processes/p", "/api/v1/processes/p/log?all=true", "/api/v1/status", "/metrics",
	} {
		request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, address+path, nil)
		s.Check(err)
		request.Header.Set("Authorization", "Bearer "+token)
		reply, err := client.Do(request)
		s.Check(err)
		page, err := io.ReadAll(reply.Body)
		s.Check(err)
		s.Check(reply.Body.Close())
		if places[path] = string(page); reply.StatusCode != http.StatusOK {
			s.T.Errorf("%s gives %s", path, reply.Status)
		}
	}
}

// addStore adds each table, and each file of the installation and of a backup.
func (s *site) addStore(places map[string]string) {
	listing := "SHOW TABLES"
	if s.DB.Driver == config.Postgres {
		listing = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
	}
	if s.DB.Driver == config.SQLite {
		listing = "SELECT name FROM sqlite_master WHERE type = 'table'"
		s.OK("bose", "backup", "copy.db")
	}
	for _, table := range s.cells(listing) {
		cells := s.cells("SELECT * FROM " + table)
		places["table "+table] = strings.Join(cells, "|")
	}
	roots := []string{s.Home}
	if s.DB.Driver == config.SQLite {
		roots = append(roots, filepath.Dir(s.DB.Path))
	}
	for _, root := range roots {
		s.Check(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			content, err := os.ReadFile(path)
			places[path] = string(content)
			return err
		}))
	}
}

// cells gives all the values that a query selects.
func (s *site) cells(query string) (cells []string) {
	rows, err := s.SQL().Query(query)
	s.Check(err)
	defer rows.Close()
	columns, err := rows.Columns()
	s.Check(err)
	for rows.Next() {
		row := make([]any, len(columns))
		for i := range row {
			row[i] = new([]byte)
		}
		s.Check(rows.Scan(row...))
		for _, cell := range row {
			cells = append(cells, string(*cell.(*[]byte)))
		}
	}
	s.Check(rows.Err())
	return cells
}

func TestARotatedKeyReachesAFlowThatIsRetrying(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		server, key := newEchoServer(t), filepath.Join(s.withSecrets(""), "API_KEY")
		s.Compile("pay.spl", `function main() {
			return flow_http("`+server.URL+`/rotate", headers: [Authorization: "Bearer " ~ secret("API_KEY")], retries: 10000, backoff: 0.05, max_backoff: 0.05).status;
		}`)
		s.Dispatcher()
		s.OK("bose", "start", "pay", "p")
		s.Until("a try has missed the secret", func() bool {
			return strings.Contains(s.OK("bose", "log", "p", "--all"), "the secret API_KEY is missing")
		})
		s.Check(os.WriteFile(key, []byte("old-key\n"), 0o600))
		s.Until("the old key is sent", func() bool { return server.saw("auth=Bearer old-key") })
		s.Check(os.WriteFile(key, []byte("new-key\n"), 0o600))
		if got := s.OK("bose", "wait", "p"); got != "200\n" {
			t.Errorf("the result is %q", got)
		}
	})
}

func TestAConnectionReadsItsSecretAgainAfterAWait(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		if s.DB.Driver == config.SQLite {
			t.Skip("only a server's URL holds a password")
		}
		address := filepath.Join(s.withSecrets(""), "SHOP")
		s.Check(os.WriteFile(address, []byte(s.DB.URL()), 0o600))
		s.Compile("shop.spl", `function main() { var db = sql_connect("`+s.DB.Driver+`", secret("SHOP")); flow_sleep(); return sql_value(db, "SELECT 7"); }`)
		s.OK("bose", "start", "shop", "p")
		s.Settle()

		wrong := s.DB
		wrong.Password = fileCore
		s.Check(os.WriteFile(address, []byte(wrong.URL()), 0o600))
		s.OK("bose", "continue", "p", "main")
		s.Settle()
		if shown := s.OK("bose", "show", "p"); !strings.Contains(shown, wrongPassword[s.DB.Driver]) || strings.Contains(shown, fileCore) {
			t.Errorf("with a wrong password, it shows:\n%s", shown)
		}

		s.Check(os.WriteFile(address, []byte(s.DB.URL()), 0o600))
		s.OK("bose", "retry", "p")
		s.Settle()
		if got := s.OK("bose", "wait", "p", "--timeout", "0"); got != "7\n" {
			t.Errorf("the result is %q", got)
		}
	})
}

func TestACallThatNobodyWaitsForIsKeptUntilItsSecretIsThere(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		key := filepath.Join(s.withSecrets("[dispatcher]\nlease = 3s\n"), "LATE")
		s.Compile("tell.spl", `function main() { flow_call("echo ${shell::secret("LATE")} | tee told"); file_delete("`+key+`"); }`)
		s.Dispatcher()
		s.OK("bose", "start", "tell", "p")
		s.Until("the call has an incident", func() bool {
			return strings.Contains(s.OK("bose", "ps", "--status", "error", "--json"), "the secret LATE is missing")
		})

		// Now the script finds the secret, and deletes it before the launch.
		s.Check(os.WriteFile(key, []byte("too early\n"), 0o600))
		s.OK("bose", "retry", "p")
		s.OK("bose", "wait", "p")
		s.Until("the launch has missed the secret", func() bool { return strings.Contains(s.OK("bose", "log", "p", "--all"), "the secret LATE is missing") })
		s.Check(os.WriteFile(key, []byte("better late\n"), 0o600))
		s.Until("the masked output is logged", func() bool { return strings.Contains(s.OK("bose", "log", "p", "--all"), "[secret LATE]") })
		if told, err := os.ReadFile(s.Path("told")); string(told) != "better late\n" {
			t.Errorf("the command got %q, %v", told, err)
		}
	})
}
