// Package web is what bose serve serves: the console and the inbox, with the API
// of package api beside them.
//
// It is a thin face over ops. It decides who may do what, and turns results into
// pages. Every page works without JavaScript, and fetches nothing from elsewhere.
// Ids travel in the query, since a browser rewrites a path that holds "." or "..".
package web

import (
	"cmp"
	"embed"
	"html/template"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/metrics"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/people"
	"github.com/bose-workflow/bose/internal/ops/queues"
	"github.com/bose-workflow/bose/internal/ops/repairs"
	"github.com/bose-workflow/bose/internal/ops/schedules"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/ops/webhooks"
	"github.com/bose-workflow/bose/internal/web/api"
	"github.com/bose-workflow/bose/internal/web/frame"
	"github.com/bose-workflow/bose/internal/web/hooks"
	"github.com/bose-workflow/bose/internal/web/inbox"
)

//go:embed templates assets
var files embed.FS

// Options are the choices of one server. The zero value is a silent one.
type Options struct {
	Log     *slog.Logger     // gets sign-ins, actions and failures; never a token
	Metrics *metrics.Metrics // those of a dispatcher in the same program, if there is one
}

func routes() []frame.Route {
	return []frame.Route{
		frame.Anybody.May("GET /healthz", health),
		frame.Staff.May("GET /{$}", overviewPage),
		frame.Readers.May("GET /processes", processesPage),
		frame.Readers.May("GET /process", processPage),
		frame.Readers.May("GET /process/trace.svg", tracePicture),
		frame.Readers.May("GET /process/picture", picturePage),
		frame.Operators.May("GET /process/value", valuePage),
		frame.Readers.May("GET /incidents", incidentsPage),
		frame.Readers.May("GET /process/log.txt", wholeLog),
		frame.Readers.May("GET /scripts", scriptsPage),
		frame.Readers.May("GET /script", scriptPage),
		frame.Readers.May("GET /locks", locksPage),
		frame.Readers.May("GET /webhooks", webhooksPage),
		frame.Readers.May("GET /schedules", schedulesPage),
		frame.Readers.May("GET /queues", queuesPage),
		frame.Readers.May("GET /alerts", alertsPage),
		frame.Operators.May("GET /processes/retry", retryAllPage),
		frame.Operators.May("POST /processes/retry", retryAll),
		frame.Operators.May("POST /process/retry", onProcess(retry)),
		frame.Admins.May("POST /process/recode", onProcess(retryWithCode)),
		frame.Admins.May("POST /process/redata", onProcess(retryCorrected(repairs.RetryWithData))),
		frame.Admins.May("POST /process/result", onProcess(retryCorrected(repairs.RetryWithResult))),
		frame.Operators.May("POST /process/move", onProcess(move)),
		frame.Admins.May("POST /process/set", onProcess(set)),
		frame.Operators.May("GET /process/preview", previewPage),
		frame.Operators.May("POST /process/preview", previewPage),
		frame.Operators.May("POST /process/discard", onProcess(discard)),
		frame.Operators.May("POST /process/cancel", onProcess(cancel)),
		frame.Operators.May("POST /process/continue", onProcess(continueSubprocess)),
		frame.Operators.May("POST /process/send", onProcess(send)),
		frame.Operators.May("POST /process/upgrade", onProcess(upgrade)),
		frame.Operators.May("POST /process/pause", onProcess(setPaused(true, "process paused"))),
		frame.Operators.May("POST /process/resume", onProcess(setPaused(false, "process resumed"))),
		frame.Operators.May("GET /processes/upgrade", upgradePage),
		frame.Operators.May("POST /processes/upgrade", upgradePage),
		frame.Operators.May("GET /processes/bulk", bulkPage),
		frame.Operators.May("POST /processes/bulk", bulkRepair),
		frame.Operators.May("POST /clear", clearFailed),
		frame.Admins.May("POST /script/start", start),
		frame.Operators.May("POST /locks/unlock", unlock),
		frame.Operators.May("POST /webhooks/retry", retryDelivery),
		frame.Operators.May("POST /webhooks/discard", discardDelivery),
		frame.Admins.May("POST /alerts", addAlert),
		frame.Admins.May("POST /alerts/test", testAlert),
		frame.Admins.May("POST /alerts/remove", removeAlert),
		frame.Operators.May("POST /queues/pause", onQueue(queues.Pause, "queue paused")),
		frame.Operators.May("POST /queues/resume", onQueue(queues.Resume, "queue resumed")),
		frame.Operators.May("POST /schedules/pause", onSchedule(schedules.Pause, "paused")),
		frame.Operators.May("POST /schedules/resume", onSchedule(schedules.Resume, "resumed")),

		frame.Operators.May("GET /audit", auditPage),
		frame.Staff.May("GET /account", accountPage),
		frame.Answerers.May("POST /account", setOwnDeputy),
		frame.Admins.May("GET /people", peoplePage),
		frame.Admins.May("POST /people", addToken),
		frame.Admins.May("GET /user", userPage),
		frame.Admins.May("POST /user", saveUser),
		frame.Admins.May("POST /user/away", setDeputy),
		frame.Admins.May("POST /user/remove", removeBy(people.RemoveUser)),
		frame.Admins.May("GET /group", groupPage),
		frame.Admins.May("POST /group", saveGroup),
		frame.Admins.May("POST /group/remove", removeBy(people.RemoveGroup)),
		frame.Admins.May("POST /token/remove", removeBy(tokens.Remove)),
	}
}

// contentPolicy lets a page use this server's own files and nothing else: no inline script or style.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func newConsole(o *ops.Ops, options Options) *frame.Console {
	return frame.New(o, cmp.Or(options.Log, slog.New(slog.DiscardHandler)), frame.Pages{
		Routes: slices.Concat(routes(), inbox.Routes()), Files: files,
		Funcs: template.FuncMap{"tagLink": tagLink, "clearLink": clearLink, "tableOf": tableOf},
	})
}

// New gives the handler of every route.
func New(o *ops.Ops, options Options) http.Handler {
	c := newConsole(o, options)
	mux := c.Mux()
	mux.Handle(webhooks.Route, hooks.New(o, c.Log))
	forPrograms := api.New(o, api.Options{Log: c.Log, Metrics: options.Metrics, Pictures: &c.Pictures})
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

// health tells a load balancer whether the store answers, and nothing more.
func health(v *frame.Visit) error {
	if _, err := v.Ops.Served(v.R.Context()); err != nil {
		v.Log.Error("the health check failed", "error", err)
		http.Error(v.W, "the store does not answer", http.StatusServiceUnavailable)
		return nil
	}
	v.Write(http.StatusOK, "text/plain; charset=utf-8", []byte("ok\n"))
	return nil
}
