package api

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/alerts"
	"github.com/bose-workflow/bose/internal/ops/people"
	"github.com/bose-workflow/bose/internal/ops/queues"
	"github.com/bose-workflow/bose/internal/ops/tasks"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/ops/webhooks"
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

var routes = []route{
	{"GET", base + "/openapi.json", slices.Concat(viewers, clients, assignees, workers), nil, describe},

	{"POST", base + "/processes", clients, nil, withBody(start)},
	{"GET", base + "/processes", viewers, paged(processFilters...), listProcesses},
	{"GET", base + "/processes/{id}", slices.Concat(viewers, clients), []string{"wait"}, showProcess},
	{"GET", base + "/processes/{id}/state", operators, []string{"name", "subprocess"}, showState},
	{"GET", base + "/processes/{id}/log", viewers, paged("all"), showLog},
	{"GET", base + "/processes/{id}/trace.svg", viewers, []string{"full"}, drawSVG},
	{"GET", base + "/processes/{id}/trace.png", viewers, []string{"full"}, drawPNG},
	{"POST", base + "/processes/{id}/continue", slices.Concat(clients, operators), nil, withBody(continueSubprocess)},
	{"POST", base + "/processes/{id}/messages/{name}", slices.Concat(clients, operators), nil, withBody(send)},
	{"POST", base + "/processes/{id}/request", adminOnly, nil, withBody(request)},
	{"POST", base + "/processes/{id}/retry", operators, nil, withBody(retry)},
	{"POST", base + "/processes/{id}/discard", operators, nil, withBody(discard)},
	{"POST", base + "/processes/{id}/cancel", operators, nil, withBody(cancel)},
	{"POST", base + "/processes/{id}/pause", operators, nil, withBody(pause)},
	{"POST", base + "/processes/{id}/resume", operators, nil, withBody(resume)},
	{"POST", base + "/processes/{id}/upgrade", operators, nil, withBody(upgrade)},
	{"POST", base + "/processes/{id}/move", operators, nil, withBody(move)},
	{"POST", base + "/processes/{id}/set", adminOnly, nil, withBody(set)},
	{"POST", base + "/processes/{id}/preview", operators, nil, withBody(preview)},

	{"POST", base + "/bulk/retry", operators, nil, withBody(retryAll)},
	{"POST", base + "/bulk/cancel", operators, nil, withBody(cancelAll)},
	{"POST", base + "/bulk/pause", operators, nil, withBody(pauseAll)},
	{"POST", base + "/bulk/resume", operators, nil, withBody(resumeAll)},
	{"POST", base + "/bulk/upgrade", operators, nil, withBody(upgradeAll)},

	{"GET", base + "/queues", viewers, paged(), listQueues},
	{"POST", base + "/queues/{id}/set", operators, nil, withBody(setQueue)},
	{"POST", base + "/queues/{id}/pause", operators, nil, byID(http.StatusOK, queues.Pause)},
	{"POST", base + "/queues/{id}/resume", operators, nil, byID(http.StatusOK, queues.Resume)},
	{"POST", base + "/queues/{id}/remove", operators, nil, byID(http.StatusOK, queues.Remove)},
	{"POST", base + "/queues/{id}/take", workers, nil, takeJobs},
	{"POST", base + "/jobs/complete", workers, nil, withBody(completeJobs)},
	{"POST", base + "/jobs/{id}/complete", workers, nil, withBody(completeJob)},
	{"POST", base + "/jobs/{id}/fail", workers, nil, failJob},
	{"POST", base + "/jobs/{id}/heartbeat", workers, nil, withBody(heartbeat)},

	{"GET", base + "/webhooks", viewers, nil, listWebhooks},
	{"GET", base + "/deliveries", viewers, paged("webhook"), listDeliveries},
	{"GET", base + "/deliveries/{id}", viewers, nil, showDelivery},
	{"POST", base + "/deliveries/{id}/retry", operators, nil, byID(http.StatusAccepted, webhooks.Retry)},
	{"POST", base + "/deliveries/{id}/discard", operators, nil, withBody(discardDelivery)},

	{"GET", base + "/alerts", viewers, nil, listAlerts},
	{"POST", base + "/alerts", adminOnly, nil, withBody(addAlert)},
	{"POST", base + "/alerts/{id}/test", adminOnly, nil, byID(http.StatusAccepted, alerts.Test)},
	{"POST", base + "/alerts/{id}/remove", adminOnly, nil, removeBy(alerts.Remove)},

	{"GET", base + "/status", viewers, nil, showStatus},
	{"GET", base + "/scripts", viewers, paged(), listScripts},
	{"GET", base + "/scripts/{id}/lines", viewers, nil, countByLine},
	{"GET", base + "/incidents", viewers, paged("script"), listIncidents},
	{"GET", base + "/schedules", viewers, paged(), listSchedules},
	{"POST", base + "/schedules/{id}/edit", adminOnly, nil, withBody(editSchedule)},
	{"GET", base + "/locks", viewers, paged(), listLocks},
	{"POST", base + "/locks/{id}/unlock", operators, nil, withBody(unlock)},
	{"GET", "/metrics", viewers, nil, showMetrics},

	{"GET", base + "/tasks", assignees, taskParameters, listTasks},
	{"GET", base + "/tasks/{id}", assignees, nil, showTask},
	{"POST", base + "/tasks/{id}/answer", assignees, nil, withBody(answer)},
	{"POST", base + "/tasks/{id}/claim", assignees, nil, onTask(tasks.Claim)},
	{"POST", base + "/tasks/{id}/release", assignees, nil, onTask(tasks.Release)},
	{"GET", base + "/tasks/{id}/candidates", operators, nil, listCandidates},
	{"POST", base + "/tasks/{id}/reassign", operators, nil, withBody(reassign)},

	{"GET", base + "/audit", operators, paged(auditParameters...), listAudit},
	{"GET", base + "/audit.csv", operators, auditParameters, exportAudit},

	{"GET", base + "/me", []ops.Role{ops.RoleViewer, ops.RoleAssignee, ops.RoleClient, ops.RoleWorker}, nil, showAccount},
	{"GET", base + "/users", adminOnly, paged(), listUsers},
	{"POST", base + "/users", adminOnly, nil, withBody(addUser)},
	{"POST", base + "/users/{id}/edit", adminOnly, nil, withBody(editUser)},
	{"POST", base + "/users/{id}/away", assignees, nil, withBody(setAway)},
	{"POST", base + "/users/{id}/back", assignees, nil, withBody(setBack)},
	{"POST", base + "/users/{id}/remove", adminOnly, nil, removeBy(people.RemoveUser)},
	{"GET", base + "/groups", adminOnly, paged(), listGroups},
	{"POST", base + "/groups", adminOnly, nil, withBody(addGroup)},
	{"POST", base + "/groups/{id}/edit", adminOnly, nil, withBody(editGroup)},
	{"POST", base + "/groups/{id}/remove", adminOnly, nil, removeBy(people.RemoveGroup)},
	{"GET", base + "/tokens", adminOnly, paged(), listTokens},
	{"POST", base + "/tokens", adminOnly, nil, withBody(addToken)},
	{"POST", base + "/tokens/{id}/remove", adminOnly, nil, removeBy(tokens.Remove)},
}

// withBody makes the handler of a route that takes a body of the type B.
func withBody[B any](handle func(*call, B) error) func(*call) error {
	return func(c *call) error {
		var body B
		if err := c.decode(&body); err != nil {
			return err
		}
		return handle(c, body)
	}
}

// noBody is the body of a route that takes no member.
type noBody struct{}

// byID makes the handler of a change that takes only the id in the path.
func byID[T any](status int, change func(context.Context, *ops.Ops, string) (T, error)) func(*call) error {
	return withBody(func(c *call, _ noBody) error {
		result, err := change(c.r.Context(), c.ops, c.id())
		return c.reply(status, result, err)
	})
}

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
