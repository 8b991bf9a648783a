package lang_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/bose-workflow/bose/lang"
)

// A moduleHost runs scripts that need more of a host than the tests in
// testdata/modules get. Each wait() moves the script to a restored machine.
type moduleHost struct {
	lang.Config
	timeout   time.Duration
	snapshots string
	effects   int
}

func (h *moduleHost) run(t *testing.T, script string) (output string, err error) {
	t.Helper()
	wait := lang.Builtin{Name: "wait", Run: (*lang.Call).Wait}
	program, _, err := lang.Compile("test.spl", []byte(script), lang.Options{Library: lang.NewLibrary([]lang.Builtin{wait}, nil)})
	if err != nil {
		t.Fatal(err)
	}
	ctx := t.Context()
	if h.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, h.timeout)
		defer cancel()
	}
	var out strings.Builder
	config := h.Config
	config.Stdout, config.BeforeEffect = &out, func() error { h.effects++; return nil }
	if config.Dir == "" {
		config.Dir = t.TempDir()
	}
	machine := lang.NewMachine(program, 1, config)
	for task := machine.Start(""); ; {
		stop, err := task.Run(ctx, 0)
		if stop != lang.Waiting {
			return out.String(), errors.Join(err, machine.Close())
		}
		snapshot, err := machine.Snapshot(func(w *lang.Writer) { w.Task(task) })
		if err := errors.Join(err, machine.Close()); err != nil {
			t.Fatal(err)
		}
		h.snapshots += string(snapshot)
		machine, err = lang.Restore(snapshot, func(int64) (*lang.Program, error) { return program, nil }, config, func(r *lang.Reader) { task = r.Task() })
		if err != nil {
			t.Fatal(err)
		}
	}
}

func (h *moduleHost) prints(t *testing.T, script, want string) {
	t.Helper()
	if got, err := h.run(t, script); err != nil || got != want {
		t.Errorf("%s\ngot  %.2000q, %v\nwant %q", script, got, err, want)
	}
}

// throws gives the description of the exception, which must contain want.
func (h *moduleHost) throws(t *testing.T, script, class, want string) string {
	t.Helper()
	got, err := h.run(t, "try (e) { "+script+"; catch "+class+": write(e.description); }")
	if err != nil || !strings.Contains(got, want) {
		t.Errorf("%s\ngot  %.2000q, %v\nwant a %s with %q", script, got, err, class, want)
	}
	return got
}

// fails wants an error that the script cannot catch.
func (h *moduleHost) fails(t *testing.T, script, want string) {
	t.Helper()
	got, err := h.run(t, "try (e) { "+script+"; catch Exception: write(e.description); }")
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s\ngot  %.2000q, %v\nwant an error with %q", script, got, err, want)
	}
}

func TestModuleMisuseIsAnError(t *testing.T) {
	for script, want := range map[string]string{
		`fmt("50%")`:                              "write %% for a percent sign",
		`fmt("%y")`:                               "no conversion %y",
		`fmt("%99999999999999999999d")`:           "past 1000000",
		`fmt("%x", "1e30")`:                       "does not fit",
		`curl("http://127.0.0.1:1/", header: [])`: `did you mean "headers"`,
		`chr(-1)`:                                 "not the code point",
		`hex("10000000000000000")`:                "does not fit",
		`abs(-9223372036854775807 - 1)`:           "does not fit",
		`rand(0)`:                                 "at least 1",
		`bits_shl(1, -1)`:                         "cannot shift",
		`max("2027/04/01", "2027/05/01")`:         "is not a number",
		`replace("a", "", "b")`:                   "is empty",
		`array_join("a", ",")`:                    "must be a container",
		`array_switch([1], 0, 5)`:                 `no entry under the key "5"`,
		`array_sort_by_values([2, 1], 1)`:         "must be a function",
		`write("a", "klingon")`:                   "there is no encoding",
		`environ["A=B"] = 1`:                      "cannot set",
	} {
		new(moduleHost).fails(t, script, want)
	}
}

func TestModuleSPLEncoderCarriesAnyBytes(t *testing.T) {
	pieces := rapid.OneOf(
		rapid.SampledFrom([]string{`"`, "'", `\`, "$", "$x", "${", "$(", "$[", "\r\n", "\x00", "\x017", "\xff", "\xe8\xa1", "\ufeff", "\ufffd", "\u3000", "#", "a"}),
		rapid.String(),
	)
	for seed := range 300 {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 8).Example(seed), "")
		host := moduleHost{Config: lang.Config{Args: []string{text}, Dir: "."}}
		host.prints(t, `write(eval("return " ~ spl::argv[0]));`, text)
	}
}

func TestModuleSortIsStableAtAnyLength(t *testing.T) {
	new(moduleHost).prints(t, `
		srand(1);
		for (var n = 0; n < 70; n++) {
			var a = [];
			for (var i = 0; i < n; i++) push a, rand(9);
			array_sort_by_values(a, function(x, y) { return x > y; });
			var last;
			foreach k (a) {
				if (defined last && (a[last] > a[k] || a[last] == a[k] && last > k)) write("misplaced in $n\n");
				last = k;
			}
			if (elementsof a != n) write("lost from $n\n");
		}
		write("checked");`, "checked")
}

func TestModuleConsole(t *testing.T) {
	host := moduleHost{Config: lang.Config{Args: []string{"a", "b c"}, Stdin: strings.NewReader("\ufeffone\r\n\n\xe9\n\x95\x5c\nlast")}}
	host.prints(t, `write(json_dump([argc, argv, read("? "), read(), read("", "latin1"), read("", "shift_jis"), read(), read()])); write("表", "euc-jp");`,
		`? [2,["a","b c"],"one","","é","表","last",null]`+"\xc9\xbd")
}

func TestModuleTimeUsesTheMachinesClockAndZone(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	secondHalfPastOne := time.Date(2027, 11, 7, 6, 30, 0, 0, time.UTC)
	host := moduleHost{Config: lang.Config{Location: zone, Now: func() time.Time { return secondHalfPastOne }}}
	host.prints(t, `
		var second = time_local(time()), first = time_local(time() - 3600);
		write(time_fmt("%F %R %Z, ", first) ~ time_fmt("%R %Z, ", second) ~ "${first.isdst} ${second.isdst} ");
		write("${time_mk(first) - time()} ${time_mk(second) - time()} ");
		first.mday += 1;
		write(time_fmt("%F %R %Z", time_mk(first)));`, "2027-11-07 01:30 EDT, 01:30 EST, 1 0 -3600 0 2027-11-08 01:30 EST")
}

func TestModuleEnvironIsTheScriptsOwn(t *testing.T) {
	t.Setenv("SPL_SECRET", "sesame")
	host := moduleHost{Config: lang.Config{Env: []string{"SPL_EXTRA=1"}}}
	host.prints(t, `environ.SPL_MINE = lengthof environ.SPL_SECRET; wait(); write(system('echo \$SPL_MINE \$SPL_EXTRA'));`, "6 1\n")
	if _, leaked := os.LookupEnv("SPL_MINE"); leaked || strings.Contains(host.snapshots, "sesame") {
		t.Errorf("a variable crossed between the host and the snapshot %q", host.snapshots)
	}
}

func TestModuleSystemSurvivesFullPipes(t *testing.T) {
	var stderr strings.Builder
	host := moduleHost{Config: lang.Config{Stderr: &stderr}}
	host.prints(t, `write(lengthof system("head -c 10485760 /dev/zero >&2; head -c 10485760 /dev/zero"));`, "10485760")
	if stderr.Len() != 64<<10 {
		t.Errorf("kept %d bytes of standard error", stderr.Len())
	}
}

func TestModuleEffectsAreFlagged(t *testing.T) {
	host := moduleHost{Config: lang.Config{Mail: lang.Mail{Sendmail: "true", From: "a@example.com"}}}
	host.prints(t, `file_write("f", "1"); file_append("f", "2"); write(file_read("f")); file_delete("f"); system("true");
		sql(sql_connect("sqlite", ""), "SELECT 1"); curl("`+serveModuleHTTP(t)+`/echo"); send_mail(to: "b@example.com");`, "12")
	if host.effects != 7 {
		t.Errorf("got %d effects, want 7", host.effects)
	}
}

func serveModuleHTTP(t *testing.T) (url string) {
	mux := http.NewServeMux()
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, password, _ := r.BasicAuth()
		w.Header()["X-Tag"] = []string{"a", "b"}
		fmt.Fprint(w, strings.Join([]string{r.Method, r.URL.Query().Get("q"), r.Header.Get("Content-Type"), password, string(body)}, "|"))
	})
	mux.Handle("/moved", http.RedirectHandler("/echo?q=followed", http.StatusFound))
	mux.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	mux.HandleFunc("/broken", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	mux.HandleFunc("/endless", func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 4096))
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func TestModuleCurl(t *testing.T) {
	base := serveModuleHTTP(t)
	host := moduleHost{Config: lang.Config{Env: []string{"URL=" + base, "SECRET_URL=" + strings.Replace(base, "//", "//shop:sesame@", 1)}}}
	for call, want := range map[string]string{
		`curl("$environ.URL/echo?q=ねじ 1")`:       "200 GET|ねじ 1|||",
		`curl("$environ.URL/moved")`:             "200 GET|followed|||",
		`curl("$environ.URL/%zz")`:               "404 404 page not found\n",
		`curl("$environ.URL/none")`:              "404 404 page not found\n",
		`curl("$environ.SECRET_URL/echo")`:       "200 GET|||sesame|",
		`curl("$environ.URL/echo", body: "a=1")`: "200 POST||application/x-www-form-urlencoded||a=1",
		`curl("$environ.URL/echo", method: "put", body: "{}", headers: ["content-type" => "application/json"])`: "200 PUT||application/json||{}",
		`curl("$environ.URL/echo", headers: ["Content-Type: a/b"], timeout: 60)`:                                "200 GET||a/b||",
	} {
		host.prints(t, "var r = "+call+`; write("${r.status} ${r.body}");`, want)
	}
	host.prints(t, `var r = curl("$environ.URL/echo"); wait();
		write("${r.header["x-TAG"]} ${defined r.header["none"]} ${r.header =~ /^HTTP.1.1 200 OK\r\n.*^X-Tag: b/ms}");`, "a, b 0 1")
	for call, want := range map[string]string{
		`curl("$environ.SECRET_URL/broken?password=sesame")`:            "curl: GET " + base + ": ",
		`curl("$environ.SECRET_URL/silent", timeout: 0.05)`:             "timed out after 0.05 s",
		`curl(environ.SECRET_URL ~ "x/")`:                               "the URL is not valid",
		`curl("$environ.URL/echo", headers: [A: "sesame\r\nB: x"])`:     "invalid header field value",
		`curl("$environ.URL/echo", body: [a: 1])`:                       "json_dump",
		`curl(replace(environ.SECRET_URL, "http", "gopher") ~ "/echo")`: "the URL is not valid",
	} {
		if got := host.throws(t, call, "CurlEx", want); strings.Contains(got, "sesame") {
			t.Errorf("the password is in %q", got)
		}
	}
}

func moduleProgram(t *testing.T, script string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestModuleMail(t *testing.T) {
	sendmail := moduleProgram(t, `cat >"$0.eml"`)
	host := moduleHost{Config: lang.Config{Dir: filepath.Dir(sendmail), Mail: lang.Mail{From: "shop@example.com", Sendmail: sendmail}}}
	host.prints(t, `send_mail(to: ["a@example.com", "B <b@example.com>"], cc: "c@example.com", subject: "表", body: "Thank you.");
		foreach[] line (split(file_read("program.eml"), "\n")) if (line =~ /^(From|To|Cc|Subject|Thank)/) write("$line\n");`,
		"Subject: =?UTF-8?q?=E8=A1=A8?=\nFrom: <shop@example.com>\nTo: <a@example.com>, \"B\" <b@example.com>\nCc: <c@example.com>\nThank you.\n")
	host.throws(t, `send_mail(to: "a@example.com", subject: "x\nBcc: b@example.com")`, "MailEx", "line break")
	host.fails(t, `send_mail("a@example.com")`, "write send_mail(to:, subject:")
	host.fails(t, `send_mail(to: "a@example.com", bcc: "b@example.com")`, `no option "bcc"`)
	new(moduleHost).throws(t, `send_mail(to: "a@example.com")`, "MailEx", "[mail] section")
}

func TestModuleTimeLimitInterruptsAndCannotBeCaught(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	idleWriter, err := os.OpenFile(filepath.Join(dir, "pipe"), os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer idleWriter.Close()
	host := moduleHost{timeout: 100 * time.Millisecond, Config: lang.Config{
		Dir: dir, Mail: lang.Mail{From: "a@example.com", Sendmail: moduleProgram(t, "sleep 3600")},
	}}
	for _, script := range []string{
		`system("sleep 3600 & sleep 3600")`,
		`curl("` + serveModuleHTTP(t) + `/silent")`,
		`send_mail(to: "b@example.com")`,
		`file_read("pipe")`,
		`sql(sql_connect("sqlite", ""), "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n")`,
		`xml_parse("<a>" ~ replace(fmt("%2000s", ""), " ", "<b/>") ~ "</a>")["//*[count(//*[count(//*[count(//*) > 0]) > 0]) > 0]"]`,
	} {
		host.fails(t, script, context.DeadlineExceeded.Error())
	}
}

func TestModuleLimits(t *testing.T) {
	host := moduleHost{Config: lang.Config{Limits: lang.Limits{Text: 1 << 20, Memory: 8 << 20}}}
	const big = `var s = replace(fmt("%900000s", ""), " ", "'"); `
	for _, refusal := range [][2]string{
		{"SystemEx", `system("yes")`},
		{"CurlEx", `curl("` + serveModuleHTTP(t) + `/endless")`},
		{"FileEx", `file_append("f", s); file_append("f", s); file_read("f")`},
		{"EncodeEx", `xml::s`},
		{"JsonEx", `json_dump([s, s])`},
		{"FormatIniEx", `format_ini_dump([a: s, b: s])`},
		{"FormatXmlEx", `format_xml_dump(["E0:a" => s, "E1:a" => s])`},
	} {
		host.throws(t, big+refusal[1], refusal[0], "limit of 1048576 bytes")
	}
	host.throws(t, `sql(sql_connect("sqlite", ""), "SELECT zeroblob(2000000)")`, "SqlEx", "too big")
	for script, want := range map[string]string{
		`replace(s, "'", s)`:     "limit",
		`array_join([s, s], "")`: "limit",
		`fmt("%s%s", s, s)`:      "limit",
		`split(s, "")`:           "memory",
		`json_parse("[" ~ replace(substr(s, 0, 300000), "'", "[],") ~ "0]")`:                                                "memory",
		`xml_parse("<a>" ~ replace(substr(s, 0, 200000), "'", "<b/>") ~ "</a>")`:                                            "memory",
		`var all = []; for (;;) push all, xml_parse("<a>$s</a>")`:                                                           "memory",
		`sql(sql_connect("sqlite", ""), "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n")`: "memory",
	} {
		host.fails(t, big+script, want)
	}
}
