// Package frame is what all pages of the console share: routes and their roles, signing in, the layout, and forms.
package frame

import (
	"html/template"
	"io/fs"
	"log/slog"
	"net/http"
	"path"
	"slices"
	"sync"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/web/provider"
	"github.com/bose-workflow/bose/internal/web/words"
)

// A Console serves pages to those whose roles allow them.
type Console struct {
	ops           *ops.Ops
	Log           *slog.Logger
	Routes        []Route
	pages         Pages
	assetsVersion string
	templates     sync.Map // those of each language that a visitor has read
	origins       http.CrossOriginProtection
	Pictures      processes.PictureCache
	provider      *provider.Provider // nil if there is none
}

// A Route is one thing that a browser may ask for. With no roles it needs no token.
// A role that includes one of its roles will do too.
type Route struct {
	Pattern string
	Roles   Roles
	Serve   func(*Visit) error
}

// Roles are those of which a visitor needs one.
type Roles []ops.Role

// May gives a route for these roles.
func (roles Roles) May(pattern string, serve func(*Visit) error) Route {
	return Route{pattern, roles, serve}
}

// The roles of routes.
var (
	Anybody   Roles
	Staff     = Roles{ops.RoleViewer, ops.RoleAssignee}
	Readers   = Roles{ops.RoleViewer}
	Answerers = Roles{ops.RoleAssignee}
	Operators = Roles{ops.RoleOperator}
	Admins    = Roles{ops.RoleAdmin}
)

// Pages are what a console shows.
type Pages struct {
	Routes []Route
	// Files has the folders templates and assets, and Funcs are what the templates call beside the frame's own.
	Files fs.FS
	Funcs template.FuncMap
}

// New gives a console with the pages, and with those of signing in.
func New(o *ops.Ops, log *slog.Logger, pages Pages) *Console {
	c := &Console{ops: o, Log: log, pages: pages, assetsVersion: versionOf(pages.Files)}
	if o.Settings.OIDC.Enabled() {
		c.provider = provider.New(o.Settings.OIDC, o.Settings.Serve.URL+CallbackPath)
	}
	c.Routes = append([]Route{
		Anybody.May("GET /assets/{name}", serveAsset),
		Anybody.May("GET /sign-in", signInPage),
		Anybody.May("POST /sign-in", signIn),
		Anybody.May("GET /sign-in/provider", goToProvider),
		Anybody.May("GET "+CallbackPath, backFromProvider),
		Staff.May("GET /signed-in", signedIn),
		Anybody.May("POST /sign-out", signOut),
	}, pages.Routes...)
	return c
}

// Mux serves the console's routes.
func (c *Console) Mux() *http.ServeMux {
	mux := http.NewServeMux()
	for _, r := range c.Routes {
		mux.Handle(r.Pattern, c.handler(r))
	}
	mux.Handle("/", c.handler(Route{Roles: Staff, Serve: strayAddress}))
	return mux
}

func (c *Console) handler(r Route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		v := &Visit{Console: c, Ops: c.ops, W: w, R: request, Language: words.For(request)}
		err := v.admit(r.Roles)
		if err == nil {
			err = r.Serve(v)
		}
		if err != nil {
			v.fail(err)
		}
	})
}

// admit checks where the request comes from and the visitor's role, and only then reads what they sent.
func (v *Visit) admit(roles []ops.Role) error {
	if v.origins.Check(v.R) != nil {
		return v.Refuse(http.StatusForbidden, "This request came from another site, so nothing was changed.")
	}
	if roles != nil {
		if err := v.authenticate(); err != nil {
			return err
		}
		ctx, seen, allowed := v.Ops.For(v.R.Context(), v.Token, roles...)
		if !allowed {
			return v.Refuse(http.StatusForbidden, "The role %s may not do this. Sign in with another token.", v.Token.Highest())
		}
		seen.ReaderZone = readerZone(v.R)
		v.R, v.Ops, v.Token = v.R.WithContext(ctx), seen, seen.Actor
	}
	if v.R.Method == http.MethodPost {
		return v.readForm()
	}
	return nil
}

// strayAddress leads from the address of a form, at which a refusal leaves a browser, back to the form's page.
func strayAddress(v *Visit) error {
	serves := func(pattern string) bool {
		return slices.ContainsFunc(v.Routes, func(r Route) bool { return r.Pattern == pattern })
	}
	if v.R.Method != http.MethodGet || !serves("POST "+v.R.URL.Path) {
		return NoSuchPage(v)
	}
	parent := path.Dir(v.R.URL.Path)
	if !serves("GET " + parent) {
		return v.Redirect("/")
	}
	return v.Redirect(Link(parent, "id", v.Query("id"), "name", v.Query("name"), "version", v.Query("version")))
}

// NoSuchPage is the refusal of an address that leads nowhere.
func NoSuchPage(v *Visit) error { return v.Refuse(http.StatusNotFound, "There is no such page.") }
