package api

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/testkit"
)

const operator = ops.RoleOperator

// limit gives a role a token that is limited to some scripts.
func (s *site) limit(role ops.Role, scripts ...string) {
	name := string(role)
	if s.secrets[role] != "" {
		name = "limited-" + name
	}
	issued, err := tokens.Add(s.T.Context(), s.ops, tokens.Definition{Name: name, Right: ops.Right{Role: role, Scripts: scripts}})
	s.Check(err)
	s.secrets[role] = issued.Secret
}

// repairCalls are the ends of the paths that an operator may call, beside those of a viewer and an assignee.
var repairCalls = []string{
	"/retry", "/discard", "/cancel", "/pause", "/resume", "/upgrade", "/move", "/preview", "/continue", "/messages/paid", "audit", "audit.csv", "/candidates", "/reassign", "/state", "/unlock",
}

func TestAnOperatorWhoseScopeHoldsEveryScriptHasTheRightsOfItsRole(t *testing.T) {
	t.Parallel()
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		s := newSite(t, db)
		s.stockForRights()
		s.start("ask", "task-operator", "", "")
		s.settle()
		s.limit(operator, "*.spl", "other")
		for _, row := range rights {
			of := func(role ops.Role) int { return row.statuses[slices.Index(callers[:], role)] }
			want, path := of(viewer), strings.Fields(row.call)[1]
			if want == http.StatusForbidden {
				want = of(assignee)
			}
			if slices.ContainsFunc(repairCalls, func(end string) bool { return strings.HasSuffix(path, end) }) {
				want = of(admin)
			}
			if path == "/metrics" || strings.HasPrefix(path, "queues/") { // these bear on every script
				want = http.StatusForbidden
			}
			if strings.HasPrefix(path, "deliveries") { // a webhook may write to any script
				want = http.StatusNotFound
			}
			s.do(operator, strings.ReplaceAll(row.call, "ROLE", string(operator))).is(want)
		}
	})
}

func TestWhatIsOutOfScopeLooksAsIfItDidNotExist(t *testing.T) {
	t.Parallel()
	db := testkit.SQLite(t)
	full, empty := newSite(t, db), newSite(t, testkit.SQLite(t))
	full.stockForRights()
	changed := testkit.WatchSQLite(t, db)
	for _, role := range ops.Roles() {
		if role == admin {
			continue
		}
		full.limit(role, "other*", "WAIT", "wai", "_sk")
		empty.limit(role, "other*", "WAIT", "wai", "_sk")
		changed()
		for _, row := range rights {
			call := strings.ReplaceAll(row.call, "ROLE", string(assignee))
			got, want := full.do(role, call), empty.do(role, call)
			if got.status != want.status || strings.ReplaceAll(got.body, db.Path, empty.ops.Settings.DB.Path) != want.body {
				t.Errorf("%s gave %d %s\nand with no processes %d %s", got.call, got.status, got.body, want.status, want.body)
			}
			if changed() {
				t.Errorf("%s changed the store", got.call)
			}
		}
	}
}

func TestAScopeHidesTheOtherScripts(t *testing.T) {
	t.Parallel()
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		s := newSite(t, db)
		s.do(admin, `POST processes {"script": "wait", "id": "order-1", "lock": "stock", "key": "k"}`).is(201)
		s.start("broken", "order-2", "", "")
		s.settle()
		s.start("mail", "order-3", "stock", `"paid"`)
		s.settle()
		s.limit(client, "m*l")
		s.limit(operator, "mail", "Broken", "w_it", "wai%")

		s.do(client, `POST processes {"script": "mail", "id": "order-1"}`).is(409, "in use", "!wait", "!sleeping")
		s.do(client, `POST processes {"script": "wait", "key": "k"}`).is(404, "!order-1")
		s.do(client, `GET processes/order-1?wait=30`).is(404)
		s.do(client, `POST processes {"script": "mail", "id": "order-4"}`).is(201)
		s.do(operator, "GET processes?all&search=order").is(200, "order-3", "order-4", "!order-1", "!order-2")
		s.do(operator, "GET processes/order-5").is(404, "order-3", "!order-1", "!order-2")
		s.do(operator, "GET processes?script=waiit").is(404, "!wait.spl")
		s.do(operator, "GET scripts").is(200, "mail.spl", "!wait.spl", "!broken.spl")
		s.do(operator, "GET status").is(200, `"live":2`, `"parked":1`, `"incidents":0`, "!order-2")
		s.do(operator, "GET locks").is(200, "stock", "order-3", "!order-1")
		s.do(operator, `POST locks/stock/unlock {"all": true}`).is(404, "!order-1")
		s.do(operator, `POST bulk/cancel {"all": true, "force": true}`).is(200, `"count":2`)
		s.do(operator, "GET audit").is(200, `"action":"process.cancel","by":"operator","script":"mail.spl","subject":"order-3"`, "!wait.spl", "!token.add")
		s.do(admin, "GET audit?by=operator&action=process&subject=order-4").is(200, `"sent":{"force":true}`, "!order-3")
		s.do(admin, "GET processes").is(200, "order-1", "order-2", "!order-3")
	})
}

func TestAnOperatorPassesNoCodeAndNoData(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	s.stockForRights()
	s.limit(operator, "*")
	s.do(operator, "GET processes/asleep").is(200, "forty", "!withheld")
	changed := testkit.WatchSQLite(t, s.ops.Settings.DB)
	for _, call := range []string{
		`processes/broken/retry {"code": "1;"}`,
		`processes/broken/retry {"code": "1;", "upgrade": true}`,
		`processes/broken/retry {"data": 1}`,
		`processes/broken/retry {"result": 1}`,
		`processes/asleep/continue {"code": "1;"}`,
		`processes/asleep/continue {"set": {"margin": "1"}}`,
		`processes/asleep/continue {"data": "1;"}`,
		`processes/asleep/messages/paid {"data": "1;"}`,
		`processes/asleep/upgrade {"values": {"margin": 1}}`,
		`bulk/upgrade {"all": true, "values": {"margin": 1}}`,
		`processes/edited/move {"line": 1, "values": {"n": 2}}`,
		`processes/asleep/preview {"messages": [{"name": "paid", "data": "1;"}]}`,
		`processes/asleep/preview {"replies": ["1;"]}`,
		`processes/asleep/preview {"answers": [{"choice": "1;"}]}`,
		`processes/asleep/preview {"until": "$flow_start_time = 'now';"}`,
	} {
		s.do(operator, "POST "+call).is(403, "only an admin")
	}
	if changed() {
		t.Error("the store has changed")
	}
	s.do(operator, "POST processes/broken/retry").is(202)
	if !changed() {
		t.Error("a retry passed for no change, so the test proves nothing")
	}
}

func TestAScopeMustBeAbleToMatch(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	for _, right := range []ops.Right{
		{Role: admin, Scripts: model.Scope{"order*"}}, {Role: viewer, Scripts: model.Scope{}}, {Role: viewer, Scripts: model.Scope{""}},
		{Role: viewer, Scripts: model.Scope{"flows/order.spl"}}, {Role: viewer, Scripts: model.Scope{"order?"}},
	} {
		if testkit.ErrorOf(tokens.Add(t.Context(), s.ops, tokens.Definition{Name: "new", Right: right})) == nil {
			t.Fatalf("%q was taken", right)
		}
	}
}
