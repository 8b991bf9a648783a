// Package api is the HTTP API: JSON under /api/v1, and /metrics.
//
// It is a thin face over ops that adds the rights. Every request needs a token whose
// role the route lists, and only an admin's may carry anything that is run. The
// server's limits on slow clients, and the signing in that sets Cookie, are left to
// the caller. openapi.json describes the routes, and tests hold the replies to it.
package api

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/bose-workflow/bose/internal/metrics"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/people"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/tokens"
)

// Cookie is the name of the cookie that holds a signed-in browser's token, or the secret of its session.
const Cookie = "bose_token"

// Options are the choices of one server. Any may be left out.
type Options struct {
	Log      *slog.Logger            // gets the failures that are not the caller's fault
	Metrics  *metrics.Metrics        // those that a dispatcher in this program reports to
	Pictures *processes.PictureCache // the one that the console uses
}

type server struct {
	Options
	ops     *ops.Ops
	origins *http.CrossOriginProtection
}

// New gives the handler for the paths under /api/, and for /metrics.
func New(o *ops.Ops, options Options) http.Handler {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if options.Metrics == nil {
		options.Metrics = metrics.New(o)
	}
	options.Pictures = cmp.Or(options.Pictures, new(processes.PictureCache))
	return &server{Options: options, ops: o, origins: http.NewCrossOriginProtection()}
}

// A call is one request, on its way through the server.
type call struct {
	*server
	w      http.ResponseWriter
	r      *http.Request
	caller ops.Actor
	route  *route
	// ops takes the place of the server's own, and shows only what the caller may see.
	ops *ops.Ops
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Cache-Control", "no-store")
	h.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	h.Set("X-Content-Type-Options", "nosniff")
	c := &call{server: s, ops: s.ops, w: w, r: r}
	if err := c.serve(); err != nil {
		c.fail(err)
	}
}

func (c *call) serve() (err error) {
	if err := c.authenticate(); err != nil {
		return err
	}
	c.route, err = c.findRoute()
	if err != nil {
		return err
	}
	ctx, seen, allowed := c.ops.For(c.r.Context(), c.caller, c.route.roles...)
	if !allowed {
		return refuse(http.StatusForbidden, "the role %s may not %s %s: use a token of the role %s",
			c.caller.Highest(), c.route.method, c.route.path, c.route.roleNames())
	}
	c.r, c.ops, c.caller = c.r.WithContext(ctx), seen, seen.Actor
	if err := c.checkQuery(); err != nil {
		return err
	}
	return c.route.handle(c)
}

func (c *call) authenticate() (err error) {
	scheme, secret, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	byCookie := false
	if !strings.EqualFold(scheme, "Bearer") { // a proxy's own Basic sign-in may be passed along
		cookie, err := c.r.Cookie(Cookie)
		if err != nil {
			return refuse(http.StatusUnauthorized, `a token is needed: make one with "bose token add", and send it as "Authorization: Bearer TOKEN"`)
		}
		secret, byCookie = cookie.Value, true
	}
	c.caller, err = people.Authenticate(c.r.Context(), c.ops, secret)
	switch {
	case errors.Is(err, tokens.ErrBadToken):
		return refuse(http.StatusUnauthorized, `%v: make another with "bose token add"`, err)
	case err != nil:
		return err
	case c.origins.Check(c.r) != nil:
		return refuse(http.StatusForbidden, "a page of another site may change nothing here: call the API from a server")
	case byCookie && c.r.Method == http.MethodPost && !strings.HasPrefix(c.r.Header.Get("Content-Type"), jsonType):
		// This covers the browsers that do not say where a request comes from: no form can send that type.
		return refuse(http.StatusForbidden, `with the cookie, a change needs the header "Content-Type: %s"`, jsonType)
	}
	return nil
}
