package api

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/alerts"
)

const base = "/api/v1"

type route struct {
	method, path string
	roles        []ops.Role // beside those that include them: operator includes viewer and assignee, and admin all
	query        []string   // the parameters that it takes
	handle       func(*call) error
}

var (
	adminOnly []ops.Role
	operators = []ops.Role{ops.RoleOperator}
	viewers   = []ops.Role{ops.RoleViewer}
	clients   = []ops.Role{ops.RoleClient}
	workers   = []ops.Role{ops.RoleWorker}
	assignees = []ops.Role{ops.RoleAssignee}
)

func paged(others ...string) []string { return append(others, "cursor", "limit") }

var routes = append([]route{
	{"GET", base + "/openapi.json", slices.Concat(viewers, clients, assignees, workers), nil, describe},

	{"POST", base + "/processes", clients, nil, start},
	{"GET", base + "/processes", viewers, paged(processFilters...), listProcesses},
	{"GET", base + "/processes/{id}", slices.Concat(viewers, clients), []string{"wait"}, showProcess},
	{"GET", base + "/processes/{id}/state", operators, []string{"name", "subprocess"}, showState},
	{"GET", base + "/processes/{id}/log", viewers, paged("all"), showLog},
	{"GET", base + "/processes/{id}/trace.svg", viewers, []string{"full"}, drawSVG},
	{"GET", base + "/processes/{id}/trace.png", viewers, []string{"full"}, drawPNG},
	{"POST", base + "/processes/{id}/continue", slices.Concat(clients, operators), nil, continueSubprocess},
	{"POST", base + "/processes/{id}/messages/{name}", slices.Concat(clients, operators), nil, send},
	{"POST", base + "/processes/{id}/request", adminOnly, nil, request},
	{"POST", base + "/processes/{id}/retry", operators, nil, retry},
	{"POST", base + "/processes/{id}/discard", operators, nil, discard},
	{"POST", base + "/processes/{id}/cancel", operators, nil, cancel},
	{"POST", base + "/processes/{id}/pause", operators, nil, pause},
	{"POST", base + "/processes/{id}/resume", operators, nil, resume},
	{"POST", base + "/processes/{id}/upgrade", operators, nil, upgrade},
	{"POST", base + "/processes/{id}/move", operators, nil, move},
	{"POST", base + "/processes/{id}/set", adminOnly, nil, set},
	{"POST", base + "/processes/{id}/preview", operators, nil, preview},

	{"POST", base + "/bulk/retry", operators, nil, retryAll},
	{"POST", base + "/bulk/cancel", operators, nil, cancelAll},
	{"POST", base + "/bulk/pause", operators, nil, pauseAll},
	{"POST", base + "/bulk/resume", operators, nil, resumeAll},
	{"POST", base + "/bulk/upgrade", operators, nil, upgradeAll},

	{"GET", base + "/queues", viewers, paged(), listQueues},
	{"POST", base + "/queues/{id}/set", operators, nil, setQueue},
	{"POST", base + "/queues/{id}/pause", operators, nil, pauseQueue},
	{"POST", base + "/queues/{id}/resume", operators, nil, resumeQueue},
	{"POST", base + "/queues/{id}/remove", operators, nil, removeQueue},
	{"POST", base + "/queues/{id}/take", workers, nil, takeJobs},
	{"POST", base + "/jobs/complete", workers, nil, completeJobs},
	{"POST", base + "/jobs/{id}/complete", workers, nil, completeJob},
	{"POST", base + "/jobs/{id}/fail", workers, nil, failJob},
	{"POST", base + "/jobs/{id}/heartbeat", workers, nil, heartbeat},

	{"GET", base + "/webhooks", viewers, nil, listWebhooks},
	{"GET", base + "/deliveries", viewers, paged("webhook"), listDeliveries},
	{"GET", base + "/deliveries/{id}", viewers, nil, showDelivery},
	{"POST", base + "/deliveries/{id}/retry", operators, nil, retryDelivery},
	{"POST", base + "/deliveries/{id}/discard", operators, nil, discardDelivery},

	{"GET", base + "/alerts", viewers, nil, listAlerts},
	{"POST", base + "/alerts", adminOnly, nil, addAlert},
	{"POST", base + "/alerts/{id}/test", adminOnly, nil, testAlert},
	{"POST", base + "/alerts/{id}/remove", adminOnly, nil, removeBy(alerts.Remove)},

	{"GET", base + "/status", viewers, nil, showStatus},
	{"GET", base + "/scripts", viewers, paged(), listScripts},
	{"GET", base + "/scripts/{id}/lines", viewers, nil, countByLine},
	{"GET", base + "/incidents", viewers, paged("script"), listIncidents},
	{"GET", base + "/schedules", viewers, paged(), listSchedules},
	{"POST", base + "/schedules/{id}/edit", adminOnly, nil, editSchedule},
	{"GET", base + "/locks", viewers, paged(), listLocks},
	{"POST", base + "/locks/{id}/unlock", operators, nil, unlock},
	{"GET", "/metrics", viewers, nil, showMetrics},
}, peopleRoutes...)

func (r *route) roleNames() string {
	var names strings.Builder
	for _, role := range r.roles {
		names.WriteString(string(role) + " or ")
	}
	return names.String() + string(ops.RoleAdmin)
}

// findRoute also sets the request's path values. It stands in for http.ServeMux, whose
// refusals are not JSON and whose wildcards do not match the id "/".
func (c *call) findRoute() (*route, error) {
	segments, method := strings.Split(c.r.URL.EscapedPath(), "/"), c.r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	var allowed []string
	for i := range routes {
		r := &routes[i]
		pattern := strings.Split(r.path, "/")
		if !slices.EqualFunc(pattern, segments, func(want, got string) bool { return want == got || strings.HasPrefix(want, "{") }) {
			continue
		}
		if r.method != method {
			allowed = append(allowed, r.method)
			continue
		}
		for j, part := range pattern {
			if name := strings.Trim(part, "{}"); name != part {
				value, _ := url.PathUnescape(segments[j]) // EscapedPath is always well formed
				c.r.SetPathValue(name, value)
			}
		}
		return r, nil
	}
	if len(allowed) > 0 {
		c.w.Header().Set("Allow", strings.Join(allowed, ", "))
		return nil, refuse(http.StatusMethodNotAllowed, "this path takes %s", strings.Join(allowed, " or "))
	}
	return nil, refuse(http.StatusNotFound, "there is no such route: %s/openapi.json lists them, and an id in a path must be percent-encoded", base)
}
