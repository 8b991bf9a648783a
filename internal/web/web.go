// Package web is what bose serve serves: the console and the inbox, with the API
// of package api beside them.
//
// It is a thin face over ops. It decides who may do what, and turns results into
// pages. Every page works without JavaScript, and fetches nothing from elsewhere.
// Ids travel in the query, since a browser rewrites a path that holds "." or "..".
package web

import (
	"cmp"
	"log/slog"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/metrics"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/repairs"
	"github.com/bose-workflow/bose/internal/ops/schedules"
	"github.com/bose-workflow/bose/internal/ops/webhooks"
	"github.com/bose-workflow/bose/internal/web/api"
	"github.com/bose-workflow/bose/internal/web/hooks"
	"github.com/bose-workflow/bose/internal/web/provider"
	"github.com/bose-workflow/bose/internal/web/words"
)

// Options are the choices of one server. The zero value is a silent one.
type Options struct {
	Log     *slog.Logger     // gets sign-ins, actions and failures; never a token
	Metrics *metrics.Metrics // those of a dispatcher in the same program, if there is one
}

type console struct {
	ops      *ops.Ops
	log      *slog.Logger
	origins  http.CrossOriginProtection
	pictures processes.PictureCache
	provider *provider.Provider // nil if there is none
}

// A route is one thing that a browser may ask for. With no roles it needs no token.
// A role that includes one of its roles will do too.
type route struct {
	pattern string
	roles   []ops.Role
	serve   func(*visit) error
}

var (
	anybody   []ops.Role
	staff     = []ops.Role{ops.RoleViewer, ops.RoleAssignee}
	readers   = []ops.Role{ops.RoleViewer}
	answerers = []ops.Role{ops.RoleAssignee}
	operators = []ops.Role{ops.RoleOperator}
	admins    = []ops.Role{ops.RoleAdmin}
)

func routes() []route {
	return append([]route{
		{"GET /healthz", anybody, health},
		{"GET /assets/{name}", anybody, serveAsset},
		{"GET /sign-in", anybody, signInPage},
		{"POST /sign-in", anybody, signIn},
		{"GET /sign-in/provider", anybody, goToProvider},
		{"GET " + callbackPath, anybody, backFromProvider},
		{"GET /signed-in", staff, signedIn},
		{"POST /sign-out", anybody, signOut},

		{"GET /{$}", staff, overviewPage},
		{"GET /processes", readers, processesPage},
		{"GET /process", readers, processPage},
		{"GET /process/trace.svg", readers, tracePicture},
		{"GET /process/picture", readers, picturePage},
		{"GET /process/value", operators, valuePage},
		{"GET /incidents", readers, incidentsPage},
		{"GET /process/log.txt", readers, wholeLog},
		{"GET /scripts", readers, scriptsPage},
		{"GET /script", readers, scriptPage},
		{"GET /locks", readers, locksPage},
		{"GET /webhooks", readers, webhooksPage},
		{"GET /schedules", readers, schedulesPage},
		{"GET /queues", readers, queuesPage},
		{"GET /alerts", readers, alertsPage},

		{"GET /processes/retry", operators, retryAllPage},
		{"POST /processes/retry", operators, retryAll},
		{"POST /process/retry", operators, onProcess(retry)},
		{"POST /process/recode", admins, onProcess(retryWithCode)},
		{"POST /process/redata", admins, onProcess(retryCorrected(repairs.RetryWithData))},
		{"POST /process/result", admins, onProcess(retryCorrected(repairs.RetryWithResult))},
		{"POST /process/move", operators, onProcess(move)},
		{"POST /process/set", admins, onProcess(set)},
		{"GET /process/preview", operators, previewPage},
		{"POST /process/preview", operators, previewPage},
		{"POST /process/discard", operators, onProcess(discard)},
		{"POST /process/cancel", operators, onProcess(cancel)},
		{"POST /process/continue", operators, onProcess(continueSubprocess)},
		{"POST /process/send", operators, onProcess(send)},
		{"POST /process/upgrade", operators, onProcess(upgrade)},
		{"POST /process/pause", operators, onProcess(setPaused(true, "process paused"))},
		{"POST /process/resume", operators, onProcess(setPaused(false, "process resumed"))},
		{"GET /processes/upgrade", operators, upgradePage},
		{"POST /processes/upgrade", operators, upgradePage},
		{"GET /processes/bulk", operators, bulkPage},
		{"POST /processes/bulk", operators, bulkRepair},
		{"POST /clear", operators, clearFailed},
		{"POST /script/start", admins, start},
		{"POST /locks/unlock", operators, unlock},
		{"POST /webhooks/retry", operators, retryDelivery},
		{"POST /webhooks/discard", operators, discardDelivery},
		{"POST /alerts", admins, addAlert},
		{"POST /alerts/test", admins, testAlert},
		{"POST /alerts/remove", admins, removeAlert},
		{"POST /queues/pause", operators, pauseQueue},
		{"POST /queues/resume", operators, resumeQueue},
		{"POST /schedules/pause", operators, onSchedule(schedules.Pause, "paused")},
		{"POST /schedules/resume", operators, onSchedule(schedules.Resume, "resumed")},
	}, peopleRoutes()...)
}

// contentPolicy lets a page use this server's own files and nothing else: no inline script or style.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// New gives the handler of every route.
func New(o *ops.Ops, options Options) http.Handler {
	c := &console{ops: o, log: cmp.Or(options.Log, slog.New(slog.DiscardHandler))}
	if o.Settings.OIDC.Enabled() {
		c.provider = provider.New(o.Settings.OIDC, o.Settings.Serve.URL+callbackPath)
	}
	mux := http.NewServeMux()
	for _, r := range routes() {
		mux.Handle(r.pattern, c.handler(r))
	}
	forPrograms := api.New(o, api.Options{Log: c.log, Metrics: options.Metrics, Pictures: &c.pictures})
	mux.Handle(webhooks.Route, hooks.New(o, c.log))
	mux.Handle("/", c.handler(route{roles: staff, serve: strayAddress}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		// The mux would clean the paths of the API, which hold ids.
		if strings.HasPrefix(r.URL.Path, "/api/") || r.URL.Path == "/metrics" {
			forPrograms.ServeHTTP(w, r)
		} else {
			mux.ServeHTTP(w, r)
		}
	})
}

func (c *console) handler(r route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		v := &visit{console: c, ops: c.ops, w: w, r: request, Language: words.For(request)}
		err := v.admit(r.roles)
		if err == nil {
			err = r.serve(v)
		}
		if err != nil {
			v.fail(err)
		}
	})
}

// admit checks where the request comes from and the visitor's role, and only then reads what they sent.
func (v *visit) admit(roles []ops.Role) error {
	if v.origins.Check(v.r) != nil {
		return v.refuse(http.StatusForbidden, "This request came from another site, so nothing was changed.")
	}
	if roles != nil {
		if err := v.authenticate(); err != nil {
			return err
		}
		ctx, seen, allowed := v.ops.For(v.r.Context(), v.token, roles...)
		if !allowed {
			return v.refuse(http.StatusForbidden, "The role %s may not do this. Sign in with another token.", v.token.Highest())
		}
		seen.ReaderZone = readerZone(v.r)
		v.r, v.ops, v.token = v.r.WithContext(ctx), seen, seen.Actor
	}
	if v.r.Method == http.MethodPost {
		return v.readForm()
	}
	return nil
}

// strayAddress leads from the address of a form, at which a refusal leaves a browser, back to the form's page.
func strayAddress(v *visit) error {
	serves := func(pattern string) bool {
		return slices.ContainsFunc(routes(), func(r route) bool { return r.pattern == pattern })
	}
	if v.r.Method != http.MethodGet || !serves("POST "+v.r.URL.Path) {
		return noSuchPage(v)
	}
	parent := path.Dir(v.r.URL.Path)
	if !serves("GET " + parent) {
		return v.redirect("/")
	}
	return v.redirect(link(parent, "id", v.query("id"), "name", v.query("name"), "version", v.query("version")))
}

func noSuchPage(v *visit) error { return v.refuse(http.StatusNotFound, "There is no such page.") }

// health tells a load balancer whether the store answers, and nothing more.
func health(v *visit) error {
	if _, err := v.ops.Served(v.r.Context()); err != nil {
		v.log.Error("the health check failed", "error", err)
		http.Error(v.w, "the store does not answer", http.StatusServiceUnavailable)
		return nil
	}
	v.write(http.StatusOK, "text/plain; charset=utf-8", []byte("ok\n"))
	return nil
}
