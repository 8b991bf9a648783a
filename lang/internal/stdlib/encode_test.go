package stdlib

import (
	"database/sql/driver"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/bose-workflow/bose/internal/quote"
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/internal/sqlconn"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/lang/internal/pattern"
)

// awkward is text that is rich in what quoting gets wrong.
var awkward = rapid.Custom(func(t *rapid.T) string {
	pieces := rapid.OneOf(
		rapid.SampledFrom([]string{
			"'", `"`, "`", `\`, `\\`, `\'`, "$", "$x", "${", "$(", "%", "%41", "_", "?", "+", " ", "\t", "\r", "\n", "\r\n",
			"&", "&amp;", "<", "</script>", "]]>", "#", "--", "/*", ";", ".", "*", "[", "]", "(", "^", "|", "-", "{1}", `\E`,
			"\x1a", "\x7f", "\u0085", "\u2028", "\u3000", "\ufeff", "\ufffd", "表", "¥", "😀", "a", "0",
		}),
		rapid.StringN(0, 3, -1),
	)
	text := strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "pieces"), "")
	return text + rapid.SampledFrom([]string{"", "", "", "", "", "", "", "", "\x00", "\xff", "\xe8\\'"}).Draw(t, "stray")
})

func anyText(string) bool     { return true }
func noNUL(s string) bool     { return !strings.Contains(s, "\x00") }
func plainText(s string) bool { return noNUL(s) && utf8.ValidString(s) }

func xmlText(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool {
		return r < ' ' && !strings.ContainsRune("\t\r\n", r) || r == 0xfffe || r == 0xffff
	})
}

// checkCarried shows that encode refuses just the texts that its target cannot
// carry, and that read, the target, gets all the others back.
func checkCarried(t *testing.T, encode encoder, carries func(string) bool, read func(encoded []string) ([]string, error)) {
	t.Helper()
	var texts, encoded []string
	for seed := range 1000 {
		text := awkward.Example(seed)
		quoted, err := encode(text)
		if (err == nil) != carries(text) {
			t.Fatalf("%q gives %q, %v", text, quoted, err)
		}
		if err == nil {
			texts, encoded = append(texts, text), append(encoded, quoted)
		}
	}
	got, err := read(encoded)
	if err != nil || len(got) != len(texts) {
		t.Fatalf("read %d of %d texts: %v", len(got), len(texts), err)
	}
	for i, text := range texts {
		if got[i] != text {
			t.Fatalf("%q, written %s, was read as %q", text, encoded[i], got[i])
		}
	}
}

func oneByOne(read func(string) (string, error)) func([]string) ([]string, error) {
	return func(encoded []string) (texts []string, err error) {
		for _, item := range encoded {
			text, err := read(item)
			if err != nil {
				return nil, fmt.Errorf("%q: %w", item, err)
			}
			texts = append(texts, text)
		}
		return texts, nil
	}
}

func runScript(t *testing.T, program, script string) ([]byte, error) {
	cmd := exec.CommandContext(t.Context(), program)
	cmd.Dir, cmd.Stdin = t.TempDir(), strings.NewReader(script)
	return cmd.Output()
}

func TestShellEncoder(t *testing.T) {
	checkCarried(t, quote.Shell, noNUL, func(words []string) ([]string, error) {
		out, err := runScript(t, "sh", `printf '%s\0' `+strings.Join(words, " "))
		return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"), err
	})
}

func TestJSEncoder(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("node is not installed, so no JavaScript reader checks js::")
	}
	checkCarried(t, quote.JS, utf8.ValidString, func(encoded []string) (texts []string, err error) {
		var script strings.Builder
		for i, item := range encoded {
			mark := "\"'`"[i%3]
			fmt.Fprintf(&script, "%c%s%c,", mark, item, mark)
		}
		if strings.ContainsAny(script.String(), "<&") {
			t.Error("the text could end a script element")
		}
		out, err := runScript(t, "node", "console.log(JSON.stringify(["+script.String()+"]))")
		if err == nil {
			err = json.Unmarshal(out, &texts)
		}
		return texts, err
	})
}

func TestJSONEncoder(t *testing.T) {
	checkCarried(t, quote.JSON, utf8.ValidString, oneByOne(func(encoded string) (text string, err error) {
		err = json.Unmarshal([]byte(encoded), &text)
		return text, err
	}))
}

func TestXMLEncoder(t *testing.T) {
	checkCarried(t, quote.XML, xmlText, oneByOne(func(encoded string) (string, error) {
		var got struct {
			Double string `xml:"d,attr"`
			Single string `xml:"s,attr"`
			Text   string `xml:",chardata"`
		}
		err := xml.Unmarshal(fmt.Appendf(nil, `<a d="%s" s='%[1]s'>%[1]s</a>`, encoded), &got)
		if got.Double != got.Text || got.Single != got.Text || strings.ContainsAny(encoded, "\t\r\n") {
			return "", fmt.Errorf("an attribute does not keep it: %+v", got)
		}
		return got.Text, err
	}))
}

func TestURLEncoder(t *testing.T) {
	checkCarried(t, secret.URL.Apply, anyText, oneByOne(func(encoded string) (string, error) {
		u, err := url.Parse("/p/" + encoded + "?q=" + encoded + "&last=1")
		if err != nil {
			return "", err
		}
		if u.Path != "/p/"+u.Query().Get("q") {
			return "", fmt.Errorf("the path is %q", u.Path)
		}
		return u.Query().Get("q"), nil
	}))
}

func TestRegexEncoder(t *testing.T) {
	for seed := range 500 {
		text := awkward.Example(seed)
		source, err := quote.Regex(text)
		if (err == nil) != utf8.ValidString(text) {
			t.Fatalf("%q gives %v", text, err)
		}
		for _, flags := range []pattern.Flags{0, pattern.Extended} {
			if err == nil && (!matchesWhole(t, source, flags, text) || matchesWhole(t, source, flags, text+"z")) {
				t.Fatalf("%q, written %s, does not match just itself under flags %d", text, source, flags)
			}
		}
	}
}

func matchesWhole(t *testing.T, source string, flags pattern.Flags, subject string) (found bool) {
	t.Helper()
	p, err := pattern.Compile(`\A`+source+`\z`, flags)
	if err == nil {
		err = p.Each(t.Context(), subject, func([]int) bool { found = true; return false })
	}
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return found
}

func TestSQLEncoder(t *testing.T) {
	check := func(t *testing.T, conn sqlconn.Conn, setUp ...string) {
		defer conn.Close()
		var got string
		run := func(query string) error {
			_, err := conn.Run(t.Context(), query, nil, func(_ []string, cells []driver.Value) error {
				got = cells[0].(string)
				return nil
			})
			return err
		}
		for _, statement := range setUp {
			if err := run(statement); err != nil {
				t.Fatal(err)
			}
		}
		checkCarried(t, quote.SQL, plainText, oneByOne(func(encoded string) (string, error) {
			// The comparison shows that it adapts to a column's collation, as a literal does.
			err := run("SELECT " + encoded + " FROM t WHERE c = 'x' OR c = " + encoded)
			return got, err
		}))
	}
	table := []string{"CREATE TABLE t (c TEXT /*! CHARSET utf8mb4 COLLATE utf8mb4_unicode_520_ci */)", "INSERT INTO t VALUES ('x')"}
	t.Run("sqlite", func(t *testing.T) {
		conn, err := sqlconn.OpenSQLite("", 1<<20)
		if err != nil {
			t.Fatal(err)
		}
		check(t, conn, table...)
	})
	t.Run("postgres", func(t *testing.T) {
		connector, err := testkit.Postgres(t).Postgres(nil)
		testkit.Check(t, err)
		conn, err := sqlconn.OpenPostgres(t.Context(), connector)
		testkit.Check(t, err)
		check(t, conn, table...)
	})
	for _, mode := range []string{"TRADITIONAL", "ANSI,NO_BACKSLASH_ESCAPES"} {
		t.Run("mysql "+mode, func(t *testing.T) {
			settings, err := testkit.MySQL(t).MySQL()
			if err != nil {
				t.Fatal(err)
			}
			conn, err := sqlconn.OpenMySQL(t.Context(), settings, false)
			if err != nil {
				t.Fatal(err)
			}
			check(t, conn, slices.Concat(table, []string{"SET sql_mode = '" + mode + "'"})...)
		})
	}
}

func TestEncoderNeverBuildsAResultPastTheLimit(t *testing.T) {
	longest := 0
	encode := encoder(func(text string) (string, error) {
		longest = max(longest, len(text))
		return quote.XML(text)
	})
	if _, err := encode.within(strings.Repeat("&", 3*measuredStep), 4*measuredStep); err == nil || longest > measuredStep {
		t.Errorf("got %v after encoding %d bytes at once", err, longest)
	}
	text := strings.Repeat("表", measuredStep)
	if got, err := encode.within(text, 4*measuredStep); err != nil || got != text {
		t.Errorf("a text within the limit gives %d bytes, %v", len(got), err)
	}
}
