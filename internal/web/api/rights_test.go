package api

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/schedules"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/testkit/inproc"
)

var callers = [...]ops.Role{nobody, viewer, assignee, client, admin}

// rights gives each route's status for each of the callers. In a call, ROLE is the caller's.
var rights = []struct {
	call     string
	statuses [len(callers)]int
}{
	{"GET openapi.json", [...]int{401, 200, 200, 200, 200}},
	{`POST processes {"script": "wait"}`, [...]int{401, 403, 403, 201, 201}},
	{"GET processes", [...]int{401, 200, 403, 403, 200}},
	{"GET processes/broken", [...]int{401, 200, 403, 200, 200}},
	{"GET processes/broken/log?all", [...]int{401, 200, 403, 403, 200}},
	{"GET processes/asleep/state", [...]int{401, 403, 403, 403, 200}},
	{"GET incidents", [...]int{401, 200, 403, 403, 200}},
	{"GET scripts/wait/lines", [...]int{401, 200, 403, 403, 200}},
	{"GET processes/broken/trace.svg", [...]int{401, 200, 403, 403, 200}},
	{"GET processes/broken/trace.png", [...]int{401, 200, 403, 403, 200}},
	{"POST processes/asleep/continue", [...]int{401, 403, 403, 202, 202}},
	{"POST processes/asleep/messages/paid", [...]int{401, 403, 403, 202, 202}},
	{`POST processes/asleep/request {"code": "1;"}`, [...]int{401, 403, 403, 403, 202}},
	{"GET tasks", [...]int{401, 403, 200, 403, 200}},
	{"GET tasks/task-admin", [...]int{401, 403, 200, 403, 200}},
	{"POST tasks/task-admin/claim", [...]int{401, 403, 409, 403, 409}},
	{"POST tasks/task-admin/release", [...]int{401, 403, 409, 403, 409}},
	{"GET tasks/task-admin/candidates", [...]int{401, 403, 403, 403, 200}},
	{`POST tasks/task-admin/reassign {"assignee": ""}`, [...]int{401, 403, 403, 403, 200}},
	{`POST tasks/task-ROLE/answer {"choice": "pay"}`, [...]int{401, 403, 202, 403, 202}},
	{`POST queues/mail/set {"rate": "10/s"}`, [...]int{401, 403, 403, 403, 200}},
	{"GET queues", [...]int{401, 200, 403, 403, 200}},
	{"POST queues/mail/pause", [...]int{401, 403, 403, 403, 200}},
	{"POST queues/mail/resume", [...]int{401, 403, 403, 403, 200}},
	{"POST queues/mail/remove", [...]int{401, 403, 403, 403, 200}},
	{"POST queues/mail/take", [...]int{401, 403, 403, 403, 200}},
	{`POST jobs/complete {"jobs": []}`, [...]int{401, 403, 403, 403, 200}},
	{"POST jobs/cA.1.1.1/complete", [...]int{401, 403, 403, 403, 409}},
	{"POST jobs/cA.1.1.1/fail", [...]int{401, 403, 403, 403, 409}},
	{"POST jobs/cA.1.1.1/heartbeat", [...]int{401, 403, 403, 403, 409}},
	{"GET audit", [...]int{401, 403, 403, 403, 200}},
	{"GET audit.csv", [...]int{401, 403, 403, 403, 200}},
	{"GET me", [...]int{401, 200, 200, 200, 200}},
	{`POST users/ROLE/away {"deputy": "nobody"}`, [...]int{401, 403, 400, 403, 400}},
	{"POST users/ROLE/back", [...]int{401, 403, 200, 403, 200}},
	{`POST groups {"name": "finance", "scripts": ["ask"], "language": "ja"}`, [...]int{401, 403, 403, 403, 201}},
	{`POST users {"name": "sato", "mail": "sato@example.com", "groups": ["finance"]}`, [...]int{401, 403, 403, 403, 201}},
	{`POST users/sato/edit {"language": "ja"}`, [...]int{401, 403, 403, 403, 200}},
	{`POST groups/finance/edit {"role": "viewer", "add": ["viewer"]}`, [...]int{401, 403, 403, 403, 200}},
	{`POST tokens {"name": "sato", "role": "assignee", "expires": "90d"}`, [...]int{401, 403, 403, 403, 201}},
	{"GET users", [...]int{401, 403, 403, 403, 200}},
	{"GET groups", [...]int{401, 403, 403, 403, 200}},
	{"GET tokens", [...]int{401, 403, 403, 403, 200}},
	{"POST users/sato/remove", [...]int{401, 403, 403, 403, 200}},
	{"POST groups/finance/remove", [...]int{401, 403, 403, 403, 200}},
	{"POST tokens/sato/remove", [...]int{401, 403, 403, 403, 200}},
	{"GET status", [...]int{401, 200, 403, 403, 200}},
	{"GET scripts", [...]int{401, 200, 403, 403, 200}},
	{"GET schedules", [...]int{401, 200, 403, 403, 200}},
	{`POST schedules/yearly/edit {"when": "0 0 2 1 *", "data": null}`, [...]int{401, 403, 403, 403, 200}},
	{`POST alerts {"name": "ops", "on": "incident", "scripts": ["broken"], "mail": ["ops@example.com"]}`, [...]int{401, 403, 403, 403, 201}},
	{"GET alerts", [...]int{401, 200, 403, 403, 200}},
	{"POST alerts/ops/test", [...]int{401, 403, 403, 403, 202}},
	{"POST alerts/ops/remove", [...]int{401, 403, 403, 403, 200}},
	{"GET webhooks", [...]int{401, 200, 403, 403, 200}},
	{"GET deliveries?webhook=pay", [...]int{401, 200, 403, 403, 200}},
	{"GET deliveries/" + inproc.EarlyDelivery, [...]int{401, 200, 403, 403, 200}},
	{"POST deliveries/" + inproc.EarlyDelivery + "/retry", [...]int{401, 403, 403, 403, 202}},
	{"POST deliveries/" + inproc.StrayDelivery + "/discard", [...]int{401, 403, 403, 403, 200}},
	{"GET locks", [...]int{401, 200, 403, 403, 200}},
	{"GET /metrics", [...]int{401, 200, 403, 403, 200}},
	// An admin's success shows that none of the refused calls before it did the work.
	{"POST locks/stock/unlock", [...]int{401, 403, 403, 403, 200}},
	{`POST processes/asleep/pause`, [...]int{401, 403, 403, 403, 200}},
	{`POST processes/asleep/resume`, [...]int{401, 403, 403, 403, 200}},
	{`POST processes/asleep/upgrade`, [...]int{401, 403, 403, 403, 200}},
	{`POST processes/asleep/preview`, [...]int{401, 403, 403, 403, 200}},
	{`POST processes/edited/set {"values": {"n": 2}}`, [...]int{401, 403, 403, 403, 200}},
	{`POST processes/edited/move {"line": 1}`, [...]int{401, 403, 403, 403, 200}},
	{`POST bulk/pause {"script": "wait"}`, [...]int{401, 403, 403, 403, 200}},
	{`POST bulk/resume {"all": true}`, [...]int{401, 403, 403, 403, 200}},
	{`POST bulk/upgrade {"status": "sleeping"}`, [...]int{401, 403, 403, 403, 200}},
	{`POST bulk/retry {"all": true, "dry_run": true}`, [...]int{401, 403, 403, 403, 200}},
	{`POST bulk/cancel {"script": "chatty"}`, [...]int{401, 403, 403, 403, 200}},
	{"POST processes/broken/retry", [...]int{401, 403, 403, 403, 202}},
	{"POST processes/broken-too/discard", [...]int{401, 403, 403, 403, 202}},
	{`POST processes/asleep/cancel {"force": true}`, [...]int{401, 403, 403, 403, 202}},
}

// stockForRights makes a store in which every row has something to work on.
func (s *site) stockForRights() {
	t := s.T
	s.InstallPainter()
	inproc.KeepDeliveries(t, s.ops, "asleep")
	s.start("wait", "asleep", "stock", "")
	inproc.Compile(t, s.ops, "edited.spl", "function main() { var n = 1; flow_sleep(); }")
	s.start("edited", "edited", "", "")
	s.start("broken", "broken", "", "")
	s.start("broken", "broken-too", "", "")
	for _, role := range callers {
		s.start("ask", "task-"+string(role), "", "")
	}
	s.settle()
	s.start("wait", "parked", "stock", "")
	_, err := schedules.Add(t.Context(), s.ops, schedules.Definition{Name: "yearly", Script: "wait", When: "0 0 1 1 *", Data: "{}"})
	testkit.Check(t, err)
	s.settle()
}

func TestEveryRouteWithEveryRole(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	s.stockForRights()
	tried := map[*route]bool{}
	for _, row := range rights {
		for i, role := range callers {
			s.do(role, strings.ReplaceAll(row.call, "ROLE", string(role))).is(row.statuses[i])
		}
		words := strings.Fields(row.call)
		if !strings.HasPrefix(words[1], "/") {
			words[1] = base + "/" + words[1]
		}
		found, err := (&call{r: httptest.NewRequest(words[0], words[1], nil), w: httptest.NewRecorder()}).findRoute()
		testkit.Check(t, err)
		tried[found] = true
	}
	for i, r := range routes {
		if !tried[&routes[i]] {
			t.Errorf("%s %s has no row", r.method, r.path)
		}
	}
}

// The members come from the description, so that one which is added later is tried too.
func TestOnlyAnAdminGetsCodeRun(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	doc, err := strictDescription()
	testkit.Check(t, err)
	marker := filepath.Join(t.TempDir(), "ran")
	code := fmt.Sprintf("file_write('%s', 'x');", marker)
	quoted, err := json.Marshal(code)
	testkit.Check(t, err)
	type attempt struct {
		role ops.Role
		line string
	}
	var attempts []attempt
	for path, item := range doc.Paths.Map() {
		if item.Post == nil || item.Post.RequestBody == nil {
			continue
		}
		needed := map[string]string{"startProcess": `"script": "wait", `, "answerTask": `"choice": "pay", `}[item.Post.OperationID]
		for member := range item.Post.RequestBody.Value.Content.Get(jsonType).Schema.Value.Properties {
			for _, given := range []string{`"%s": %s`, `"%s": {"code": %s}`} {
				for _, role := range []ops.Role{assignee, client} {
					id := fmt.Sprint("p", len(attempts))
					if strings.Contains(path, "/tasks/") {
						s.start("ask", id, "", "")
					} else if role == client {
						s.start("wait", id, "", "")
					}
					body := "{" + needed + fmt.Sprintf(given, member, quoted) + "}"
					attempts = append(attempts, attempt{role, "POST " + strings.NewReplacer("{id}", id, "{name}", "m").Replace(path) + " " + body})
				}
			}
		}
	}
	s.start("wait", "asleep", "", "")
	s.settle()
	for _, a := range attempts {
		if r := s.do(a.role, a.line); r.status >= 500 {
			t.Errorf("%s gave %d: %s", r.call, r.status, r.body)
		}
	}
	for _, path := range []string{`processes {"script": "wait", `, "processes/asleep/continue {"} {
		s.do(client, "POST "+path+`"code": `+string(quoted)+"}").is(403)
		s.do(client, "POST "+path+`"code": "", "code": `+string(quoted)+"}").is(403)
		s.do(client, "POST "+path+`"Code": `+string(quoted)+"}").is(400)
		s.do(client, "POST "+path+`"set": {"margin": "mine"}}`).is(403)
		s.do(client, "POST "+path+`"at": "$flow_start_time = 'now';"}`).is(403)
	}
	s.do(client, `POST processes/asleep/messages/m {"at": "$flow_start_time = 'now';"}`).is(403)
	s.settle()
	if _, err := os.Stat(marker); err == nil {
		t.Fatal("the code ran")
	}

	s.do(admin, `POST processes/asleep/continue {"at": "$flow_start_time = 'now';", "code": `+string(quoted)+"}").is(202)
	s.settle()
	if _, err := os.Stat(marker); err != nil {
		t.Fatal("an admin's code did not run, so the test proves nothing:", err)
	}
}

func TestAClientReadsOnlyStatusAndResult(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	s.start("wait", "order-1", "", "")
	s.start("broken", "broken", "", "")
	s.settle()
	s.do(admin, "GET processes/order-1").is(200, "forty")
	s.do(viewer, "GET processes/order-1").is(200, "for a continue", "!forty")
	s.do(client, "GET processes/order-1").is(200, `{"id":"order-1","script":"wait.spl","version":1,"status":"sleeping","result":null,"serial":1}`)
	s.do(client, "GET processes/broken?wait=5").is(200, `"status":"error"`, "!no_such_function")
	s.do(viewer, "GET processes/order-2").is(404, "order-1")
	s.do(client, "GET processes/order-2").is(404, "!order-1")
	s.do(client, `POST processes {"script": "brokn"}`).is(404, "!broken")
}

func TestTheCookieAndOtherSites(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	cookie, start := Cookie+"="+s.secrets[admin], `POST processes {"script": "wait", "id": "p"}`
	s.do(nobody, start, "Cookie", cookie, "Sec-Fetch-Site", "cross-site").is(403)
	s.do(nobody, start, "Cookie", cookie, "Sec-Fetch-Site", "same-site").is(403)
	s.do(nobody, start, "Cookie", cookie, "Origin", "https://shop.example").is(403)
	s.do(nobody, start, "Cookie", cookie, "Content-Type", "text/plain").is(403)
	s.do(nobody, "GET processes/p", "Cookie", cookie).is(404)
	s.do(nobody, start, "Cookie", cookie, "Sec-Fetch-Site", "same-origin").is(201)

	s.do(viewer, start, "Cookie", cookie).is(403)
	s.do(nobody, "GET processes", "Authorization", "bearer  "+s.secrets[viewer]).is(200)
	s.do(nobody, "GET processes?token="+s.secrets[admin]).is(401)
	s.do(nobody, "GET nothing").is(401)

	testkit.Check(t, tokens.Remove(t.Context(), s.ops, "admin"))
	s.do(nobody, "GET processes", "Cookie", cookie).is(401, "!"+s.secrets[admin])
	if r := s.do(admin, "GET processes").is(401); r.header.Get("WWW-Authenticate") == "" {
		t.Error("a 401 names no scheme")
	}
}
