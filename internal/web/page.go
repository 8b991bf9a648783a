package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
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

//go:embed templates assets
var files embed.FS

// A page is a template's data. A handler fills in the first group.
type page struct {
	template string
	status   int // 0 is 200
	Title    string
	Section  string // the path of its entry in the menu
	Live     string // the address from which the page keeps itself fresh, if it does
	Address  string // its own, if that is not where its form was posted
	Form     form
	Body     any // of the type that the template expects

	Language string
	Token    ops.Actor
	Notice   string
	Zone     string
	Unserved bool // no dispatcher is alive
}

func (p page) Admin() bool   { return p.Token.Has(ops.RoleAdmin) }
func (p page) Repairs() bool { return p.Token.Has(ops.RoleOperator) }
func (p page) Reads() bool   { return p.Token.Has(ops.RoleViewer) }
func (p page) Answers() bool { return p.Token.Has(ops.RoleAssignee) }

// RepairsOf is Repairs for one script, since a person may be a viewer of others.
func (p page) RepairsOf(script string) bool { return p.Token.HasFor(ops.RoleOperator, script) }

func (v *visit) show(p page) error {
	p.Language, p.Token, p.Notice = v.Tag, v.token, v.takeNotice()
	if v.r.Method == http.MethodPost {
		p.Address = cmp.Or(p.Address, p.Live)
	}
	if p.Section != "" {
		p.Zone = zoneName(v.zone())
	}
	if p.Section != "" && v.token.Name != "" && p.Reads() {
		served, err := v.ops.Served(v.r.Context())
		if err != nil {
			return err
		}
		p.Unserved = !served
	}
	parsed, err := templatesIn(v.Language)
	if err != nil {
		return err
	}
	var html bytes.Buffer
	if err := parsed[p.template].ExecuteTemplate(&html, "layout.html", p); err != nil {
		return err
	}
	v.write(cmp.Or(p.status, http.StatusOK), "text/html; charset=utf-8", html.Bytes())
	return nil
}

// parsedTemplates holds the templates of each language that a visitor has read.
var parsedTemplates sync.Map

func templatesIn(l *words.Language) (map[string]*template.Template, error) {
	parse, _ := parsedTemplates.LoadOrStore(l, sync.OnceValues(func() (map[string]*template.Template, error) { return parseTemplates(l) }))
	return parse.(func() (map[string]*template.Template, error))()
}

// parseTemplates gives each page's template by its name, with the words of one language.
func parseTemplates(l *words.Language) (map[string]*template.Template, error) {
	shared, err := template.New("").Funcs(template.FuncMap{
		"t": l.Say, "word": l.Word, "waiting": waits.Words(l.Say).Line, "wait": waits.Words(l.Say).Wait, "seconds": l.Seconds,
		"link": link, "asset": assetLink, "stamp": stamp, "grouped": l.Grouped, "clip": clip, "itoa": strconv.Itoa,
		"join": strings.Join, "list": func(texts ...string) []string { return texts },
		"zoned": zoned, "tagLink": tagLink, "clearLink": clearLink, "tableOf": tableOf,
		"newKey": func() string { return ulid.Make().String() },
	}).ParseFS(files, "templates/layout.html", "templates/parts.html", "templates/find.html", "templates/people.html")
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

func clip(most int, text string) string {
	if short := fmt.Sprintf("%.*s", most, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// assetsVersion changes whenever an asset does, so that browsers may keep them for good.
var assetsVersion = sync.OnceValue(func() string {
	hash := sha256.New()
	names, _ := fs.Glob(files, "assets/*") // embedded files are always there
	for _, name := range names {
		content, _ := files.ReadFile(name)
		hash.Write(content)
	}
	return fmt.Sprintf("%.6x", hash.Sum(nil))
})

func assetLink(name string) string { return link("/assets/"+name, "v", assetsVersion()) }

func serveAsset(v *visit) error {
	name := v.r.PathValue("name")
	content, err := files.ReadFile("assets/" + name)
	if err != nil {
		return noSuchPage(v)
	}
	if v.query("v") == assetsVersion() {
		v.w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	v.write(http.StatusOK, mime.TypeByExtension(path.Ext(name)), content)
	return nil
}
