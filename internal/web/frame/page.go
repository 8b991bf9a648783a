package frame

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"html/template"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/waits"
	"github.com/bose-workflow/bose/internal/web/words"
)

// A Page is a template's data. A handler fills in the first group.
type Page struct {
	Template string
	Status   int // 0 is the form's, or else 200
	Title    string
	Section  string // the path of its entry in the menu
	Live     string // the address from which the page keeps itself fresh, if it does
	Address  string // its own, if that is not where its form was posted
	Body     any    // of the type that the template expects

	Language string
	Token    ops.Actor
	Form     Form
	Notice   string
	Zone     string
	Unserved bool // no dispatcher is alive
}

func (p Page) Admin() bool   { return p.Token.Has(ops.RoleAdmin) }
func (p Page) Repairs() bool { return p.Token.Has(ops.RoleOperator) }
func (p Page) Reads() bool   { return p.Token.Has(ops.RoleViewer) }
func (p Page) Answers() bool { return p.Token.Has(ops.RoleAssignee) }

// RepairsOf is Repairs for one script, since a person may be a viewer of others.
func (p Page) RepairsOf(script string) bool { return p.Token.HasFor(ops.RoleOperator, script) }

// Show answers with a page.
func (v *Visit) Show(p Page) error {
	p.Language, p.Token, p.Form, p.Notice = v.Tag, v.Token, v.Form, v.takeNotice()
	if v.R.Method == http.MethodPost {
		p.Address = cmp.Or(p.Address, p.Live)
	}
	if p.Section != "" {
		p.Zone = zoneName(v.Zone())
	}
	if p.Section != "" && v.Token.Name != "" && p.Reads() {
		served, err := v.Ops.Served(v.R.Context())
		if err != nil {
			return err
		}
		p.Unserved = !served
	}
	parsed, err := v.templatesIn(v.Language)
	if err != nil {
		return err
	}
	var html bytes.Buffer
	if err := parsed[p.Template].ExecuteTemplate(&html, "layout.html", p); err != nil {
		return err
	}
	v.Write(cmp.Or(p.Status, v.Form.Status, http.StatusOK), "text/html; charset=utf-8", html.Bytes())
	return nil
}

func (c *Console) templatesIn(l *words.Language) (map[string]*template.Template, error) {
	parse, _ := c.templates.LoadOrStore(l, sync.OnceValues(func() (map[string]*template.Template, error) { return c.parseTemplates(l) }))
	return parse.(func() (map[string]*template.Template, error))()
}

// parseTemplates gives each page's template by its name, with the words of one language.
func (c *Console) parseTemplates(l *words.Language) (map[string]*template.Template, error) {
	files := c.pages.Files
	shared, err := template.New("").Funcs(template.FuncMap{
		"t": l.Say, "word": l.Word, "waiting": waits.Words(l.Say).Line, "wait": waits.Words(l.Say).Wait, "seconds": l.Seconds,
		"link": Link, "asset": c.assetLink, "stamp": stamp, "grouped": l.Grouped, "clip": Clip, "itoa": strconv.Itoa,
		"join": strings.Join, "list": func(texts ...string) []string { return texts },
		"zoned": Zoned, "newKey": func() string { return ulid.Make().String() },
	}).Funcs(c.pages.Funcs).ParseFS(files, "templates/layout.html", "templates/parts.html", "templates/find.html", "templates/people.html")
	if err != nil {
		return nil, err
	}
	names, err := fs.Glob(files, "templates/pages/*.html")
	if err != nil {
		return nil, err
	}
	parsed := map[string]*template.Template{}
	for _, name := range names {
		t, err := shared.Clone()
		if err == nil {
			t, err = t.ParseFS(files, name)
		}
		if err != nil {
			return nil, err
		}
		parsed[strings.TrimSuffix(path.Base(name), ".html")] = t
	}
	return parsed, nil
}

// stamp writes a time as scripts do, in the zone that it carries.
func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return civil.Stamp(t)
}

// Clip cuts a text after some characters.
func Clip(most int, text string) string {
	if short := fmt.Sprintf("%.*s", most, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// versionOf changes whenever an asset does, so that browsers may keep them for good.
func versionOf(files fs.FS) string {
	hash := sha256.New()
	names, _ := fs.Glob(files, "assets/*") // embedded files are always there
	for _, name := range names {
		content, _ := fs.ReadFile(files, name)
		hash.Write(content)
	}
	return fmt.Sprintf("%.6x", hash.Sum(nil))
}

func (c *Console) assetLink(name string) string { return Link("/assets/"+name, "v", c.assetsVersion) }

func serveAsset(v *Visit) error {
	name := v.R.PathValue("name")
	content, err := fs.ReadFile(v.pages.Files, "assets/"+name)
	if err != nil {
		return NoSuchPage(v)
	}
	if v.Query("v") == v.assetsVersion {
		v.W.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	v.Write(http.StatusOK, mime.TypeByExtension(path.Ext(name)), content)
	return nil
}

// PageSize is how many rows a list shows at a time.
const PageSize = 50
