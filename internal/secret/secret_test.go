package secret_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/secret"
)

const key = `sk/9f+Q "7'$(x) <&> 0123456789`

func newReader() *secret.Reader {
	return &secret.Reader{Source: secret.Source{Env: []string{"K=" + key}}, Limit: 1 << 20}
}

// Joining and encoding references must give what the same steps give on the value.
func TestATemplateReadsAsTheTextWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"$", "$$", "$)", "$(", "$(secret K$)", "$(url ", "[secret K]", "a b", "'", `"\`, "山"}
	encodings := []secret.Encoding{secret.Base64, secret.JS, secret.JSON, secret.Regex, secret.Shell, secret.SPL, secret.SQL, secret.URL, secret.XML}
	for range 500 {
		template, want := secret.Named("K"), key
		for range random.IntN(6) {
			switch piece := pieces[random.IntN(len(pieces))]; random.IntN(4) {
			case 0:
				template, want = secret.Literal(piece)+template, piece+want
			case 1:
				template, want = template+secret.Literal(piece), want+piece
			case 2:
				template, want = template+secret.Named("K"), want+key
			default:
				e := encodings[random.IntN(len(encodings))]
				template, _ = template.Encoded(e)
				want, _ = e.Apply(want)
			}
		}
		r := newReader()
		if got, err := r.Read(template); got != want || err != nil {
			t.Fatalf("%q reads as %q, %v; want %q", string(template), got, err, want)
		}
		if masked := r.Mask.Text(want); strings.Contains(masked, "0123456789") || !strings.Contains(masked, "[secret K]") {
			t.Fatalf("the echo of %q is masked as %q", string(template), masked)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{"", "$", "$)", "$(url $(secret K$)$)", "$(secret K", "$(json a$$$)", "$(nope a$)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := newReader().Read(secret.Literal(text)); got != text && len(text) < 1<<20 {
			t.Fatalf("outside text %q reads as %q, %v", text, got, err)
		}
		stored := secret.Template(text)
		if _, err := newReader().Read(stored); err == nil && stored.Check() != nil {
			t.Fatalf("%q is damaged, but was read", text)
		}
		if strings.Contains(stored.String(), key) && !strings.Contains(text, "0123456789") {
			t.Fatalf("%q shows its value", text)
		}
	})
}

func TestEchoesAreMasked(t *testing.T) {
	r := newReader()
	if _, err := r.Read(secret.Named("K")); err != nil {
		t.Fatal(err)
	}
	asJSON, _ := json.Marshal(key)
	for _, echo := range []string{key, url.QueryEscape(key), string(asJSON[1 : len(asJSON)-1]), base64.RawStdEncoding.EncodeToString([]byte(key))} {
		if got := r.Mask.Text("a " + echo + " b"); got != "a [secret K] b" {
			t.Errorf("%q is masked as %q", echo, got)
		}
	}
	for _, before := range []string{"u:", "us:", "usr:"} {
		if got := r.Mask.Text(base64.StdEncoding.EncodeToString([]byte(before + key))); len(got) > len("[secret K]")+12 {
			t.Errorf("base64 after %q is masked as %q", before, got)
		}
	}
	if got := string(r.Mask.Piece([]byte(key[5:]+" - "+key[:9]), true)); got != "[secret K] - [secret K]" {
		t.Errorf("a cut output is masked as %q", got)
	}
	if got := r.Mask.Message(fmt.Sprintf("%.22q is no number", key)); got != `"[secret K]" is no number` {
		t.Errorf("a shortened quotation is masked as %q", got)
	}
}

func TestAFileIsReadAsPeopleSaveIt(t *testing.T) {
	dir := t.TempDir()
	read := func(env ...string) (string, error) {
		r := secret.Reader{Source: secret.Source{Env: env, Dir: dir}, Limit: 100}
		return r.Read(secret.Named("PIN"))
	}
	if _, err := read(); err == nil || !strings.Contains(err.Error(), "the secret PIN is missing") {
		t.Errorf("with no file: %v", err)
	}
	for _, content := range []string{"a b", "a b\n", "a b\r\n\r\n", "\ufeffa b\n", "\xff\xfea\x00 \x00b\x00\r\x00\n\x00"} {
		if err := os.WriteFile(filepath.Join(dir, "PIN"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := read("PIN="); got != "a b" || err != nil {
			t.Errorf("%q reads as %q, %v", content, got, err)
		}
	}
	if got, _ := read("PIN=set"); got != "set" {
		t.Errorf("the variable must come before the file, but got %q", got)
	}
	for _, name := range []string{"", ".", "..", "../PIN", "a/b", "/etc/hostname"} {
		if secret.CheckName(name) == nil {
			t.Errorf("%q passes as a name", name)
		}
	}
}

func TestInheritedSecretsAreMaskedAndSettingsAreNot(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "pin"), []byte("in-a-file\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	source := secret.Source{Dir: dir, Env: []string{
		"PGPASSWORD=open-sesame", "SHOP=mysql://u:p%40ssw0rd!@a:1,b:2/shop", "KEYCLOAK_REALM=production", "SORT_KEY=name", "KEY_DIR=" + dir,
	}}
	got := source.Inherited().Text("open-sesame p@ssw0rd! in-a-file production name " + dir)
	if want := "[secret PGPASSWORD] [secret SHOP] [secret pin] production name " + dir; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEncodingsCannotGrowWithoutBound(t *testing.T) {
	template := secret.Named("K")
	var err error
	for range 16 {
		if template, err = template.Encoded(secret.JSON); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := template.Encoded(secret.JSON); err == nil {
		t.Error("a 17th encoding was accepted")
	}
	r := newReader()
	r.Limit = 1000
	if _, err := r.Read(template); err == nil || !strings.Contains(err.Error(), "limit of 1000 bytes") {
		t.Errorf("got %v", err)
	}
}

// Snapshots and queued calls hold templates, so this one must always read the same.
func TestTheStoredLayout(t *testing.T) {
	const stored = secret.Template("$$1 $(url $(base64 u:$(secret K$)$)$)")
	made, _ := (secret.Literal("u:") + secret.Named("K")).Encoded(secret.Base64)
	made, _ = made.Encoded(secret.URL)
	if made = secret.Literal("$1 ") + made; made != stored {
		t.Errorf("it is stored as %q", string(made))
	}
	r := secret.Reader{Source: secret.Source{Env: []string{"K=pw"}}, Limit: 100}
	if got, err := r.Read(stored); got != "$1 dTpwdw%3D%3D" || err != nil {
		t.Errorf("it reads as %q, %v", got, err)
	}
}
