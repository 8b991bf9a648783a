package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func parse(text string) (*Config, error) {
	c := defaults("/h")
	return c, c.read([]byte(text))
}

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func same(t *testing.T, name string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Config{}), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEverySettingAsPeopleSaveIt(t *testing.T) {
	want := &Config{
		Home: "/h",
		DB: DB{Driver: MySQL, Hosts: []string{"db1:3307", "db2:4000", "[::1]:3307"},
			Database: "flows", User: "bose", Password: `#a;b\`, TLS: "/h/env/ca.pem"},
		Dispatcher: Dispatcher{2 * time.Minute, 7, 50 * time.Millisecond, SnapshotsInFiles, "/h/状態", 9, 3 << 29},
		Time:       Time{"Asia/Tokyo", "jp"},
		Limits:     Limits{1 << 20, 2, 30000, 4 << 10, 5e6, 6 << 20, 7, 8 << 10, 9, 10 << 20, 11 * time.Second, 0},
		Mail:       Mail{From: "受注 <a@example.com>", Host: "smtp", Port: 587, User: "u", Password: "p", TLS: MailStartTLS},
		SQL:        map[string]DB{"shop": {Driver: SQLite, Path: "/h/shop.db"}, "crm": {Driver: MySQL, Socket: "/run/s"}},
		Trace:      Trace{"/fonts/a.ttf"},
		Serve:      Serve{":443", "https://bose.example.com", "/h/c.pem", "/h/k.pem"},
		OIDC:       OIDC{"https://login.example.com", "bose", "s", "profile", "email", "teams", "bose.roles", time.Hour},
	}
	clean := readFile(t, "testdata/full.ini")
	each := func(pattern string, change func(string) string) string {
		return regexp.MustCompile("(?m)"+pattern).ReplaceAllStringFunc(clean, change)
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":             clean,
		"BOM and CRLF":      "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":            utf16,
		"Shift_JIS comment": "# \x90\xdd\x92\xe8\n" + clean,
		"no last newline":   strings.TrimSpace(clean),
		"spaced out":        strings.ReplaceAll(clean, "\n", " \t\n\n\u3000"),
		"tight":             strings.ReplaceAll(clean, " = ", "="),
		"colons":            strings.ReplaceAll(clean, " = ", ": "),
		"upper case":        each(`^[^=\n]*`, strings.ToUpper),
		"quoted":            each(`= .*`, func(s string) string { return `= "` + s[2:] + `" ; "why"` }),
		"single-quoted":     each(`= .*`, func(s string) string { return `= '` + s[2:] + `'` }),
		"commented":         each(`^[^p\n].*`, func(s string) string { return s + "  # why" }),
	} {
		same(t, name, want, mustParse(t, text))
	}
}

func TestAPasswordIsNeverAltered(t *testing.T) {
	for written, want := range map[string]string{
		"a#b;c": "a#b;c", `ends\`: `ends\`, "`a`b": "`a`b", "%(user)s": "%(user)s", "a=b:c": "a=b:c",
		`" a #b "`: " a #b ", `'"a"'`: `"a"`, `"a"b"`: `a"b`, `it's`: `it's`, "two words": "two words",
	} {
		same(t, written, want, mustParse(t, "[db]\nuser = u\npassword = "+written+"\nhost = h").DB.Password)
	}
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"\n[dispacher]":                           `2: unknown section [dispacher] (did you mean "dispatcher"?)`,
		"[slq.shop]":                              `1: unknown section [slq.shop] (did you mean "sql.shop"?)`,
		"[sql]":                                   `1: unknown section [sql] (there are: db, dispatcher, limits, mail, oidc, secrets, serve, time, trace, sql.NAME)`,
		"[db":                                     `1: a section's heading is written as [name]`,
		"[db]\npasword = hunter2":                 `2: [db] has no setting "pasword" (did you mean "password"?)`,
		"[db]\nsnapshot_mode = db":                `2: [db] has no setting "snapshot_mode", but [dispatcher] has`,
		"[trace]\nzzz = 1":                        `2: [trace] has no setting "zzz" (there are: font)`,
		"host = a":                                `1: "host" stands before any section: put [db] on a line above it`,
		"[db]\npassword hunter2":                  `2: this line is not name = value`,
		"[db]\npassword hunter2=":                 `2: this line is not name = value`,
		"[db]\npassword = hunter2 #1":             `2: cannot tell whether the #`,
		"[db]\npassword = \"hunter2":              `2: the quote that opens this value is not closed`,
		"[db]\npassword = a\npassword = hunter2":  `3: [db] password is already set on line 2`,
		"[db]\nhost = mysql://u:hunter2@h/db":     `2: [db] host: write host or host:port`,
		"[db]\ndriver = oracle":                   `2: [db] driver = "oracle": write sqlite, mysql or postgres`,
		"[db]\nport = 70000":                      `2: [db] port = "70000": write a port`,
		"[db]\ntls = ture":                        `2: [db] tls = "ture": write true, false`,
		"[db]\npath = a\nhost = b":                `1: [db] names both a file and a server`,
		"[db]\nsocket = /s\nhost = b":             `1: [db] a socket and another host`,
		"[db]\ndriver = sqlite\ndatabase = a.db":  `1: [db] SQLite's file is named by path`,
		"[db]\npath = :memory:":                   `1: [db] the store cannot be in memory`,
		"[db]\npath = \x90\xdd":                   `2: this line is not UTF-8`,
		"[dispatcher]\nlease = 5ms":               `2: [dispatcher] lease = "5ms": write 1s or more`,
		"[dispatcher]\npoll = -1s":                `2: [dispatcher] poll = "-1s": write a duration`,
		"[dispatcher]\nworkers = 0":               `2: [dispatcher] workers = "0": write a whole number`,
		"[limits]\nscript = 1,5MiB":               `2: [limits] script = "1,5MiB": write a size`,
		"[limits]\nscript = 4 miles":              `2: [limits] script = "4 miles": write a size`,
		"[limits]\nscript = 1e30":                 `2: [limits] script = "1e30": write a size`,
		"[sql.shop]":                              `1: [sql.shop] names no database`,
		"[mail]\nhost = a\nsendmail = b":          `1: [mail] names both sendmail and a host`,
		"[serve]\ncert = a":                       `1: [serve] needs both cert and key`,
		"[serve]\nlisten = 80":                    `2: [serve] listen = "80": write host:port`,
		"[db]\nuser=" + strings.Repeat("x", 9000): `2: this line is longer`,
	} {
		_, err := parse(text)
		if err == nil || !strings.HasPrefix(err.Error(), "/h/env/db.ini:"+want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestMailPicksItsPortAndTLS(t *testing.T) {
	for settings, want := range map[string]string{
		"host = h":                          "25 preferred",
		"host = h:465":                      "465 implicit",
		"host = h\ntls = yes":               "587 starttls",
		"host = h\ntls = ssl":               "465 implicit",
		"host = h\npassword = p\nport = 26": "26 starttls",
		"host = h\npassword = p\ntls = off": "25 none",
	} {
		mail := mustParse(t, "[mail]\n"+settings).Mail
		same(t, settings, want, fmt.Sprint(mail.Port, " ", mail.TLS))
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "30": 30 * time.Second, "1.5": 1500 * time.Millisecond, "100 MS": 100 * time.Millisecond,
		"60d": 1440 * time.Hour, "1d12h": 36 * time.Hour, "0.5d": 12 * time.Hour,
		"": -1, "d": -1, "-1d": -1, "1d5": -1, "NaN": -1, "NaNd": -1, "999999d": -1, "soon": -1,
		"1h30m": 90 * time.Minute, "1H30M": 90 * time.Minute, "PT1H30M": 90 * time.Minute, "1 hour 30 min": 90 * time.Minute,
		"P3D": 72 * time.Hour, "３０ｄ": 720 * time.Hour, "2 weeks": 336 * time.Hour, "0.1s": 100 * time.Millisecond,
		"6M": -1, "6Ｍ": -1, "1d6M": -1, "P6M": -1, "P": -1, "6 months": -1, "1 5d": -1, "1d-5h": -1, "Inf": -1,
	} {
		got, err := ParseDuration(text)
		if err != nil {
			got = -1
		}
		same(t, text, want, got)
	}
}

func TestWhereTheHomeAndTheStoreComeFrom(t *testing.T) {
	installed := t.TempDir()
	if err := os.Mkdir(filepath.Join(installed, "env"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(settingsFile(installed), []byte("[db]\nhost = h\nuser = u\npassword = hunter2"), 0o600); err != nil {
		t.Fatal(err)
	}
	type env = map[string]string
	for _, c := range []struct {
		overrides Overrides
		env       env
		want      []string // for a launched command
	}{
		{Overrides{}, env{"HOME": "/u"}, []string{"BOSE_HOME=/u/.local/share/bose", "BOSE_DB=sqlite:/u/.local/share/bose/bose.db"}},
		{Overrides{}, env{"HOME": "/u", "XDG_DATA_HOME": "/x"}, []string{"BOSE_HOME=/x/bose", "BOSE_DB=sqlite:/x/bose/bose.db"}},
		{Overrides{Dir: "/w"}, env{"BOSE_HOME": "b", "BOSE_DB": "sqlite:e"}, []string{"BOSE_HOME=/w/b", "BOSE_DB=sqlite:/w/e"}},
		{Overrides{Home: "/o", DB: "mysql://u:p@f"}, env{"BOSE_HOME": "/b", "BOSE_DB": "junk"}, []string{"BOSE_HOME=/o", "BOSE_DB=mysql://u:p@f:3306/bose"}},
		{Overrides{}, env{"BOSE_HOME": installed}, []string{"BOSE_HOME=" + installed, "BOSE_DB="}},
		{Overrides{}, env{}, []string{"cannot find a folder for the installation, since HOME is not set: set BOSE_HOME"}},
		{Overrides{Home: "/o"}, env{"BOSE_DB": "a.db"}, []string{"BOSE_DB: not a database URL: " + urlForms}},
	} {
		c.overrides.Getenv = func(name string) string { return c.env[name] }
		if loaded, err := Load(c.overrides); err != nil {
			same(t, fmt.Sprint(c.env), c.want, []string{err.Error()})
		} else {
			same(t, fmt.Sprint(c.env), c.want, loaded.Environ())
		}
	}
}

func TestURLs(t *testing.T) {
	for url, want := range map[string]DB{
		"sqlite:a b?.db":                     {Driver: SQLite, Path: "a b?.db"},
		"SQLite:///abs/a.db":                 {Driver: SQLite, Path: "/abs/a.db"},
		"mysql://u:p@#/?:w%25@h/n":           {Driver: MySQL, User: "u", Password: "p@#/?:w%", Hosts: []string{"h:3306"}, Database: "n"},
		"mysql://a:1,[::1]:2,b/n?tls=1":      {Driver: MySQL, Hosts: []string{"a:1", "[::1]:2", "b:3306"}, Database: "n", TLS: "true"},
		"mysql://u@localhost/n?socket=/a@1/": {Driver: MySQL, User: "u", Database: "n", Socket: "/a@1/"},
	} {
		got, err := ParseURL(url)
		if err != nil {
			t.Errorf("%s: %v", url, err)
		}
		same(t, url, want, got)
	}
	for _, url := range []string{
		"", "sqlite:", "oracle://u:hunter2@h/n", "postgres://u:hunter2@h/n?sslmode=yes", "postgres://u:hunter2@h/n?host=db", "postgres://u:hunter2@h/n?tls=true&sslmode=disable", "u:hunter2@tcp(h)/n", "mysql://u:hunter2/n", "mysql://u:hunter2%@h/n",
		"mysql://u:hunter2@h:0/n", "mysql://a]b/n", "mysql://h/n?password=hunter2", "mysql://h/n?tls=hunter2", "mysql://u:hunter2@h/n?socket=/s",
	} {
		if _, err := ParseURL(url); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives the error %v", url, err)
		}
	}
}

func TestAURLCarriesAnyText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`([@:/?&=%#+ a]|\?socket=)*`))
		db := DB{Driver: MySQL, User: text.Draw(t, "user"), Password: text.Draw(t, "password"), Database: text.Draw(t, "name")}
		if db.Socket = text.Draw(t, "socket"); db.Socket == "" {
			db.Hosts, db.TLS = []string{"a:1", "[::1]:2"}, "/"+text.Draw(t, "ca")
		}
		if got, err := ParseURL(db.URL()); err != nil || !cmp.Equal(db, got) {
			t.Fatalf("%s came back as %s, %v", db.URL(), got.URL(), err)
		}
	})
}

func TestPrintedSettingsHoldNoPassword(t *testing.T) {
	const account = "\nhost = h\nuser = u\npassword = hunter2\n"
	c := mustParse(t, "[db]"+account+"[mail]"+account+"[sql.a]"+account)
	c.noteFileStore()
	asJSON, err := json.Marshal(c)
	if text := fmt.Sprintf("%v %+v %#v %s", c, c, c, asJSON); err != nil || strings.Contains(text, "hunter2") {
		t.Errorf("%s, %v", text, err)
	}
}

func TestACommandIsNotHandedThePasswordOfTheSettingsFile(t *testing.T) {
	for driver := range defaultPorts {
		c := mustParse(t, "[db]\ndriver = "+driver+"\npassword = hunter2")
		c.noteFileStore()
		same(t, driver, []string{"BOSE_HOME=" + c.Home, "BOSE_DB="}, c.Environ())
	}
}

func TestTheSampleAndTheManualListEverySetting(t *testing.T) {
	sample, manual := readFile(t, "../../env/db.ini"), readFile(t, "../../docs/settings.md")
	same(t, "the sample as it is", mustParse(t, ""), mustParse(t, sample))
	_, examples, _ := strings.Cut(manual, "```ini\n")
	for example := range strings.SplitSeq(examples, "```ini\n") {
		example, _, _ = strings.Cut(example, "```")
		mustParse(t, example)
	}
	for section, settings := range newReader(defaults("/h")).sections {
		_, inSample, _ := strings.Cut(sample, "\n["+section+"]\n")
		inSample, _, _ = strings.Cut(inSample, "\n[")
		_, inManual, _ := strings.Cut(manual, "`["+section+"]`\n")
		inManual, _, _ = strings.Cut(inManual, "\n## ")
		for _, name := range names(settings) {
			shown := regexp.MustCompile("(?m)^# (" + name + " = .*)").FindStringSubmatch(inSample)
			row := regexp.MustCompile("(?m)^\\| `" + name + "` \\|(?: `([^`]*)` \\|)?").FindStringSubmatch(inManual)
			if shown == nil || row == nil {
				t.Errorf("[%s] %s is missing from env/db.ini or docs/settings.md", section, name)
				continue
			}
			if row[1] == "" || slices.Contains([]string{"db", "mail"}, section) {
				continue
			}
			for _, line := range []string{shown[1], name + " = " + row[1]} {
				same(t, "the default "+line, mustParse(t, ""), mustParse(t, "["+section+"]\n"+line))
			}
		}
	}
}

func FuzzSettings(f *testing.F) {
	f.Add("[db]\nhost = a:1, b\npassword = 'x' # y\n[limits]\nscript = 1,024.5 KiB\n[dispatcher]\nlease = 1d2h")
	f.Add("mysql://u:p@a:1,[::1]/n?tls=ca.pem&socket=")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse(text); err != nil && !strings.HasPrefix(err.Error(), "/h/env/db.ini:") {
			t.Errorf("the error names no place: %v", err)
		}
		if db, err := ParseURL(text); err == nil && db.Driver == MySQL {
			if again, err := ParseURL(db.URL()); err != nil || !cmp.Equal(db, again) {
				t.Errorf("%s came back as %s, %v", db.URL(), again.URL(), err)
			}
		}
	})
}
