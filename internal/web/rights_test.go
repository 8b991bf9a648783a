package web

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/alerts"
	"github.com/bose-workflow/bose/internal/ops/people"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/queues"
	"github.com/bose-workflow/bose/internal/ops/schedules"
	"github.com/bose-workflow/bose/internal/ops/tasks"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/ops/webhooks"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/testkit/inproc"
)

// A right is a row of the table of who may ask for what. The roles are written
// out here, so that a change to those in routes fails.
type right struct {
	pattern, query string
	form           url.Values
	who            string // admin, operator, viewer and assignee as "A", "O", "V" and "S", or "*" with no token; V and S imply O
	status         int    // for those who may
}

var rights = []right{
	{"GET /healthz", "", nil, "*", 200},
	{"GET /assets/{name}", "", nil, "*", 200},
	{"GET /sign-in", "", nil, "*", 200},
	{"POST /sign-in", "", values("token", "wrong"), "*", 401},
	{"GET /sign-in/provider", "", nil, "*", 404},
	{"GET /sign-in/callback", "", nil, "*", 404},
	{"GET /signed-in", "", nil, "AVS", 200},
	{"POST /sign-out", "", nil, "*", 303},

	{"GET /{$}", "", nil, "AVS", 200},
	{"GET /processes", "", nil, "AV", 200},
	{"GET /process", "id=waits", nil, "AV", 200},
	{"GET /process/trace.svg", "id=waits", nil, "AV", 200},
	{"GET /process/picture", "id=waits", nil, "AV", 200},
	{"GET /process/value", "id=waits&name=order", nil, "AO", 200},
	{"GET /incidents", "", nil, "AV", 200},
	{"GET /process/log.txt", "id=waits", nil, "AV", 200},
	{"GET /scripts", "", nil, "AV", 200},
	{"GET /script", "name=order.spl", nil, "AV", 200},
	{"GET /webhooks", "", nil, "AV", 200},
	{"GET /locks", "", nil, "AV", 200},
	{"GET /queues", "", nil, "AV", 200},
	{"GET /schedules", "", nil, "AV", 200},
	{"GET /alerts", "", nil, "AV", 200},

	{"POST /process/retry", "id=failed1", nil, "AO", 303},
	{"POST /process/recode", "id=failed2", values("code", "parcels = 2;"), "A", 303},
	{"POST /process/discard", "id=failed3", nil, "AO", 303},
	{"POST /process/redata", "id=failed5", values("json", "1"), "A", 303},
	{"POST /process/result", "id=booking", values("json", "[]"), "A", 303},
	{"POST /process/set", "id=failed5", values("values", "receipt=1"), "A", 303},
	{"POST /process/move", "id=failed5", values("line", "29"), "AO", 303},
	{"GET /process/preview", "id=waits", nil, "AO", 200},
	{"POST /process/preview", "id=waits", values("messages", "paid"), "A", 200},
	{"GET /processes/retry", "", nil, "AO", 200},
	{"POST /processes/retry", "q=failed4", nil, "AO", 303},
	{"POST /process/continue", "id=waits", values("subprocess", "warehouse", "code", "parcels = 2;"), "A", 303},
	{"POST /process/send", "id=waits", values("name", "paid"), "AO", 303},
	{"POST /process/pause", "id=waits", nil, "AO", 303},
	{"POST /process/resume", "id=waits", nil, "AO", 303},
	{"GET /processes/bulk", "do=pause", nil, "AO", 200},
	{"POST /processes/bulk", "do=pause&q=failed1&count=1", nil, "AO", 303},
	{"GET /processes/upgrade", "id=waits", nil, "AO", 200},
	{"POST /processes/upgrade", "id=failed2", values("really", "1"), "AO", 200},
	{"POST /process/upgrade", "id=waits&to=2", nil, "AO", 303},
	{"POST /webhooks/retry", "id=" + inproc.EarlyDelivery, nil, "AO", 303},
	{"POST /webhooks/discard", "id=" + inproc.StrayDelivery, nil, "AO", 303},
	{"POST /locks/unlock", "id=stock", values("serial", "1"), "AO", 303},
	{"POST /process/cancel", "id=waits", nil, "AO", 303},
	{"POST /clear", "event=9000", nil, "AO", 303},
	{"POST /script/start", "name=order.spl", values("id", "new"), "A", 303},
	{"POST /alerts", "", values("name", "ops", "on", "incident", "mail", "ops@example.com"), "A", 303},
	{"POST /alerts/test", "name=ops", nil, "A", 303},
	{"POST /alerts/remove", "name=ops", nil, "A", 303},
	{"POST /queues/pause", "name=mail", nil, "AO", 303},
	{"POST /queues/resume", "name=mail", nil, "AO", 303},
	{"POST /schedules/pause", "name=yearly", nil, "AO", 303},
	{"POST /schedules/resume", "name=yearly", nil, "AO", 303},

	{"GET /inbox", "", nil, "AS", 200},
	{"GET /task", "id=claim1", nil, "AS", 200},
	{"POST /task/answer", "id=claim1", values("choice", "no such choice"), "AS", 400},
	{"GET /task/{action}", "id=claim1", nil, "AS", 303},
	{"POST /task/claim", "id=claim1", nil, "AS", 409},
	{"POST /task/release", "id=claim1", nil, "AS", 409},
	{"POST /task/reassign", "id=claim1", values("assignee", "sato"), "AO", 303},

	{"GET /audit", "", nil, "AO", 200},
	{"GET /account", "", nil, "AVS", 200},
	{"POST /account", "", values("deputy", "nobody"), "AS", 400},
	{"GET /people", "", nil, "A", 200},
	{"POST /people", "", values("name", "new", "role", "client"), "A", 200},
	{"POST /token/remove", "name=new", nil, "A", 303},
	{"GET /user", "", nil, "A", 200},
	{"POST /user", "", values("name", "new"), "A", 303},
	{"POST /user/away", "name=new", values("deputy", "sato"), "A", 303},
	{"POST /user/remove", "name=new", nil, "A", 303},
	{"GET /group", "", nil, "A", 200},
	{"POST /group", "", values("name", "new", "role", "viewer"), "A", 303},
	{"POST /group/remove", "name=new", nil, "A", 303},
}

func (r right) changes() bool {
	return (r.who == "A" || r.who == "AO") && strings.HasPrefix(r.pattern, http.MethodPost) && r.pattern != "POST /process/preview"
}

func (s *site) request(r right) (method, address string) {
	method, path, _ := strings.Cut(r.pattern, " ")
	if r.pattern == "POST /processes/retry" {
		return method, s.get(path + "?" + r.query).action(path)
	}
	return method, strings.NewReplacer("{$}", "", "{action}", "answer", "{name}", "console.js").Replace(path) + "?" + r.query
}

// stockForRights makes a store in which every row's action would change something.
func (s *site) stockForRights() {
	inproc.KeepDeliveries(s.home.T, s.Ops, "waits")
	s.order("waits", "stock")
	for _, id := range []string{"failed1", "failed2", "failed3", "failed4", "failed5"} {
		s.failedOrder(id, "")
	}
	s.failedBooking("booking")
	s.claim("claim1", "")
	s.check(testkit.ErrorOf(schedules.Add(s.Context(), s.Ops, schedules.Definition{Name: "yearly", Script: "order", When: "0 9 29 2 *"})))
	s.settle()
	s.check(testkit.ErrorOf(s.home.SQL().Exec("INSERT INTO bose_event (event_id, ACTIVATE_FG, kind, process_key, process_id, failed_at, cause)" +
		" SELECT 9000, 'E', 'message', process_key, process_id, created_at, 'nobody read it' FROM bose_process WHERE process_id = 'claim1'")))
	s.compile("order.spl", s.script("order.spl")+"\n// A second version.\n")
}

// contents gives everything that an action could change.
func (s *site) contents() string {
	ctx := s.Context()
	var all struct {
		Processes []processes.Detail
		Tasks     tasks.Page
		Users     []people.User
		Groups    []people.Group
		Tokens    []tokens.Token
		Schedules []schedules.Schedule
		Queues    []queues.Queue
		Webhooks  []webhooks.Webhook
		Alerts    []alerts.Alert
	}
	list, err := processes.List(ctx, s.Ops, processes.Filter{Ended: true}, "", 100)
	s.check(err)
	for _, p := range list.Processes {
		detail, err := processes.Show(ctx, s.Ops, p.ID)
		s.check(err)
		all.Processes = append(all.Processes, detail)
	}
	all.Tasks, err = tasks.List(ctx, s.Ops, tasks.Filter{}, "", 100)
	s.check(err)
	all.Schedules, err = schedules.List(ctx, s.Ops, 1)
	s.check(err)
	all.Webhooks, err = webhooks.List(ctx, s.Ops)
	s.check(err)
	all.Alerts, err = alerts.List(ctx, s.Ops)
	s.check(err)
	all.Queues, err = queues.List(ctx, s.Ops)
	s.check(err)
	all.Users, err = people.Users(ctx, s.Ops)
	s.check(err)
	all.Groups, err = people.Groups(ctx, s.Ops)
	s.check(err)
	all.Tokens, err = tokens.List(ctx, s.Ops)
	s.check(err)
	text, err := json.Marshal(all)
	s.check(err)
	return string(text)
}

func TestEveryRouteHasARowOfRights(t *testing.T) {
	t.Parallel()
	for _, r := range newConsole(newSite(t).Ops, Options{}).Routes {
		if !slices.ContainsFunc(rights, func(row right) bool { return row.pattern == r.Pattern }) {
			t.Errorf("%s has no row in rights", r.Pattern)
		}
	}
}

func TestEachRoleMayDoOnlyWhatItsRowSays(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.home.InstallPainter()
	s.stockForRights()
	for _, row := range rights {
		method, address := s.request(row)
		before := s.contents()
		for _, visitor := range []struct {
			role    ops.Role
			initial string
			refusal int
		}{{"", "-", 401}, {ops.RoleClient, "-", 403}, {ops.RoleViewer, "V", 403}, {ops.RoleAssignee, "S", 403}, {ops.RoleAdmin, "A", 403}} {
			got := s.ask(visitor.role, method, address, row.form)
			switch {
			case row.who != "*" && !strings.Contains(row.who, visitor.initial):
				got.is(visitor.refusal).lacks("green tea", "Osaka")
				if s.contents() != before {
					t.Fatalf("%s was refused, but changed the store", got.asked)
				}
			case row.pattern == "GET /{$}" && visitor.role == ops.RoleAssignee:
				got.is(http.StatusSeeOther)
			default:
				got.is(row.status)
			}
		}
		if changes := row.changes(); changes != (s.contents() != before) {
			t.Errorf("%s: that it changes the store is not %v", row.pattern, changes)
		}
	}
}

func TestARequestFromAnotherSiteChangesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stockForRights()
	before := s.contents()
	for _, row := range rights {
		if method, address := s.request(row); method == http.MethodPost {
			for _, header := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://other.example"}, {"Origin", "null"}} {
				got := s.ask(ops.RoleAdmin, method, address, row.form, header...).is(http.StatusForbidden, "another site")
				if cookie := got.header.Get("Set-Cookie"); cookie != "" {
					t.Errorf("%s set %s", got.asked, cookie)
				}
			}
			hasPage := slices.ContainsFunc(rights, func(r right) bool { return r.pattern == "GET"+strings.TrimPrefix(row.pattern, "POST") })
			if hasPage {
				s.get(address).is(http.StatusOK)
			} else {
				s.get(address).is(http.StatusSeeOther)
			}
		}
	}
	if s.contents() != before {
		t.Error("the store has changed")
	}
}

func TestAnAssigneeSeesOnlyTheirOwnTasksAndNobodys(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.claim("own", "sato")
	s.claim("nobodys", "")
	s.claim("others", "suzuki")
	s.settle()
	s.ask(ops.RoleAssignee, http.MethodGet, "/inbox", nil).is(200, "id=own", "id=nobodys").lacks("id=others")
	s.ask(ops.RoleAssignee, http.MethodGet, "/task?id=others", nil).is(404).lacks("Osaka")
	s.ask(ops.RoleAssignee, http.MethodPost, "/task/answer?id=others", values("choice", "Approve", "field0", "1")).is(404)
	s.ask(ops.RoleAssignee, http.MethodPost, "/task/answer?id=nobodys", values("choice", "Approve", "field0", "1")).is(303)
	s.get("/inbox").is(200, "id=own", "id=others").lacks("id=nobodys")
}

func TestEachActionRecordsWhoTookIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stockForRights()
	for _, row := range rights {
		if !row.changes() {
			continue
		}
		method, address := s.request(row)
		before := len(s.log.String())
		s.ask(ops.RoleAdmin, method, address, row.form).is(row.status)
		if logged := s.log.String()[before:]; !strings.Contains(logged, "by=hanako") {
			t.Errorf("%s logged %q", row.pattern, logged)
		}
	}
	s.settle()
	for _, id := range []string{"failed1", "failed2", "failed3", "failed4", "waits", "new", "claim1"} {
		s.get("/process/log.txt?id="+id).is(200, "hanako")
	}
}
