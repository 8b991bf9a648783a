package api

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/schedules"
	"github.com/bose-workflow/bose/internal/testkit"
)

func eachSite(t *testing.T, test func(t *testing.T, s *site)) {
	t.Parallel()
	testkit.EachDB(t, func(t *testing.T, db config.DB) { test(t, newSite(t, db)) })
}

func TestAProcessFromStartToResult(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.do(client, "POST processes \ufeff"+`{"script": "wait", "id": "p", "key": "k", "lock": "stock"}`).is(201, `"id":"p"`, `"repeat":false`)
		s.do(client, `POST processes {"script": "wait", "key": "k"}`).is(201, `"id":"p"`, `"repeat":true`)
		s.do(client, `POST processes {"script": "wait", "id": "p"}`).is(409, "in use")
		s.do(client, `POST processes {"script": "wait", "id": "later", "at": "+3 business days"}`).is(201)
		s.do(admin, `POST processes/later/request {"code": "return 1;", "wait": 1}`).is(202, "!result")

		var running sync.WaitGroup
		running.Go(func() { testkit.Check(t, dispatch.Run(t.Context(), s.ops.Settings, dispatch.Options{Process: "p"})) })
		s.do(admin, `POST processes/p/request {"code": "return margin;", "wait": 60}`).is(200, `"result":"forty"`)
		s.do(client, `POST processes/p/continue {"data": {"n": 12345678901234567, "s": "<茶>"}}`).is(202)
		s.do(client, "GET processes/p?wait=60").is(200, `"status":"done"`, `"result":{"n":12345678901234567,"s":"<茶>"}`)
		running.Wait()

		s.do(client, "POST processes/p/continue").is(409, "has ended")
		s.do(admin, "GET processes/p/log").is(200, `"text":"begun\n"`, "!queued")
		s.do(viewer, "GET processes/p/log?all=true").is(200, "[withheld]", "!begun", "!queued")
		s.do(admin, "GET processes/p/log?all=true").is(200, "the start was queued by client", "the request was queued by admin")
		s.do(viewer, "GET processes").is(200, `"id":"later"`, `!"id":"p"`)
		s.do(viewer, "GET processes?status=done&script=wait").is(200, `"id":"p"`, `!"id":"later"`)
	})
}

func TestAnyIDTravelsInAPath(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	ids := []string{"/", "a/log", "..", ".", "100%", "%2F", "a b+c?d#e", "注文/一", "{id}", "a "}
	for _, id := range ids {
		location := s.do(client, fmt.Sprintf(`POST processes {"script": "mail", "id": %q, "data": %[1]q}`, id)).is(201).header.Get("Location")
		s.do(client, fmt.Sprintf(`POST %s/messages/%s {"data": %q}`, location, pathSegment(id), id)).is(202)
	}
	s.settle()
	for _, id := range ids {
		s.do(client, "GET processes/"+pathSegment(id)).is(200, fmt.Sprintf(`"result":%q`, id))
	}
}

func TestRepairsAreRecordedWithTheCallersName(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	s.do(admin, `POST processes {"script": "wait", "id": "p", "code": "(("}`).is(201)
	s.settle()
	s.do(viewer, "GET processes?status=error").is(200, `"cause"`)
	s.do(admin, `POST processes/p/retry {"code": "margin = 'mended';"}`).is(202, `"triggers":1`)
	s.do(admin, "POST processes/p/retry").is(409)
	s.settle()
	s.do(admin, "GET processes/p").is(200, "mended")
	s.do(admin, "POST processes/p/cancel").is(202, `"ended":false`)
	s.settle()
	s.do(client, "GET processes/p?wait=1").is(200, `"status":"cancelled"`)
	if r := s.do(admin, "GET processes/p/log?all"); strings.Count(r.body, "by admin") != 3 {
		t.Errorf("the start, the retry and the cancel are not all recorded: %s", r.body)
	}
	s.do(viewer, "GET /metrics").is(200, "bose_incidents_total 1\n", "bose_incidents 0\n", "bose_turns_total 3\n",
		"bose_commit_duration_seconds_count 3\n", `bose_processes{status="cancelled"} 1`, "bose_queue_depth 0\n", "bose_queue_lag_seconds 0\n")
	s.start("wait", "", "", "")
	s.do(viewer, "GET /metrics").is(200, "bose_queue_depth 1\n", "!bose_queue_lag_seconds 0\n")
}

func TestAnAssigneeSeesOnlyItsOwnTasksAndNobodys(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.start("ask", "mine", "", `"assignee"`)
		s.start("ask", "anybodys", "", "")
		s.start("ask", "theirs", "", `"Assignee"`)
		s.settle()
		s.do(assignee, "GET tasks").is(200, "mine", "anybodys", "!theirs")
		s.do(assignee, "GET tasks?process=theirs").is(200, `{"tasks":[],"count":0}`)
		s.do(assignee, "GET tasks?assignee=Assignee").is(403)
		s.do(admin, "GET tasks?assignee=Assignee").is(200, "theirs", "!mine")
		s.do(assignee, "GET tasks/theirs").is(404)
		s.do(assignee, "GET tasks/their").is(404, "!theirs")
		s.do(assignee, `POST tasks/theirs/answer {"choice": "pay"}`).is(404)
		s.do(assignee, `POST tasks/mine/answer {"choice": "pay", "by": "the boss"}`).is(403)
		s.do(assignee, `POST tasks/mine/answer {"values": {"amount": "much"}}`).is(400, `{"field":"","fault":"missing"`, `{"field":"amount","fault":"malformed"`)
		s.do(assignee, `POST tasks/mine/answer {"choice": "pay", "serial": 99}`).is(404)

		s.do(admin, `POST tasks/mine/reassign {"assignee": "admin"}`).is(200)
		s.do(admin, `POST tasks/theirs/reassign {"assignee": "assignee"}`).is(200)
		s.do(assignee, `POST tasks/mine/answer {"choice": "pay"}`).is(409, "reassigned to admin")
		s.do(assignee, `POST tasks/theirs/answer {"choice": "pay", "values": {"way": "card", "amount": 1.5}}`).is(202)
		s.do(admin, `POST tasks/theirs/answer {"choice": "wrong"}`).is(409, `"answered_by":"assignee"`)
		s.do(assignee, "GET tasks/theirs").is(200, `"state":"answered"`)
		s.settle()
		s.do(client, "GET processes/theirs").is(200, `"result":{"choice":"pay","values":{"amount":1.5,"way":"card"},"by":"assignee"}`)
	})
}

func TestExactlyOneOfRacingAnswersWins(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		const tasks, racers = 10, 6
		for i := range tasks {
			s.start("ask", fmt.Sprint("t", i), "", "")
		}
		s.settle()
		results := make([]string, tasks)
		for i := range tasks {
			var replies [racers]response
			var race sync.WaitGroup
			roles := [...]ops.Role{assignee, admin}
			for n := range racers {
				race.Go(func() {
					replies[n] = s.do(roles[n%2], fmt.Sprintf(`POST tasks/t%d/answer {"choice": "pay", "values": {"amount": %d}}`, i, n))
				})
			}
			race.Wait()
			winner := slices.IndexFunc(replies[:], func(r response) bool { return r.status == 202 })
			if winner < 0 {
				t.Fatalf("no answer was taken: %s", replies[0].body)
			}
			for n, r := range replies {
				if n != winner {
					r.is(409, fmt.Sprintf(`"answered_by":%q`, roles[winner%2]))
				}
			}
			results[i] = fmt.Sprintf(`"values":{"amount":%d}`, winner)
		}
		s.do(viewer, "GET status").is(200, fmt.Sprintf(`"due":%d,`, tasks))
		s.settle()
		for i, result := range results {
			s.do(admin, fmt.Sprint("GET processes/t", i)).is(200, result, `"failed":[]`)
		}
	})
}

func TestPagesJoinUpToTheWholeList(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		for i, id := range []string{"a", "B", "あ", "c", "a "} {
			s.start("ask", id, id, []string{"", `"assignee"`}[i%2])
			_, err := schedules.Add(t.Context(), s.ops, schedules.Definition{Name: id, Script: "wait", When: "0 0 1 1 *"})
			testkit.Check(t, err)
		}
		s.start("chatty", "chatty", "", "")
		s.settle()
		for _, list := range []struct {
			role         ops.Role
			path, member string
			least        int
		}{
			{viewer, "processes?all", "processes", 6}, {admin, "tasks?", "tasks", 5}, {assignee, "tasks?", "tasks", 5},
			{viewer, "locks?", "locks", 5}, {viewer, "scripts?", "scripts", 5}, {viewer, "schedules?", "schedules", 5},
			{viewer, "processes/chatty/log?", "entries", 25}, {viewer, "processes/chatty/log?all", "entries", 28},
		} {
			read := func(limit int) (items []string) {
				for cursor := ""; len(items) < 100; {
					var page map[string]any
					s.do(list.role, fmt.Sprintf("GET %s&limit=%d&cursor=%s", list.path, limit, cursor)).is(200).decode(&page)
					for _, item := range page[list.member].([]any) {
						items = append(items, fmt.Sprint(item))
					}
					if cursor, _ = page["next"].(string); cursor == "" {
						break
					} else if len(items)%limit != 0 {
						t.Errorf("%s: a page has not %d items", list.path, limit)
					}
				}
				return items
			}
			if whole, joined := read(1000), read(2); len(whole) < list.least || !slices.Equal(whole, joined) {
				t.Errorf("%s:\nwhole  %q\njoined %q", list.path, whole, joined)
			}
			s.do(list.role, "GET "+list.path+"&cursor=*").is(400, "no cursor")
		}
	})
}

func TestBadInputIsRefusedAndQueuesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	s.start("wait", "p", "", "")
	s.settle()
	for _, c := range []struct {
		call   string
		status int
		says   string
	}{
		{"POST processes", 400, "name of a script"},
		{`POST processes {"script": "wait"`, 400, "not JSON"},
		{`POST processes {"script": "wait"} {}`, 400, "not JSON"},
		{`POST processes ["wait"]`, 400, "JSON object"},
		{"POST processes/p/continue null", 400, "JSON object"},
		{`POST processes {"script": "wait", "id": 7}`, 400, `\"id\" takes a string`},
		{`POST processes {"script": "wait", "key": 7}`, 400, `\"key\" takes a string`},
		{`POST processes {"script": "wait", "key": ""}`, 400, `\"key\" is empty`},
		{`POST processes/p/continue {"lock": ""}`, 400, `\"lock\" is empty`},
		{`POST processes/p/retry {"failure": ""}`, 400, `\"failure\" is empty`},
		{`POST processes {"script": "wait", "kye": "k"}`, 400, `no member \"kye\"`},
		{`POST processes {"script": "wait", "id": "a\nb"}`, 400, "control character"},
		{`POST processes {"script": "wait", "id": "` + "\xff" + `"}`, 400, "UTF-8"},
		{`POST processes {"script": "wait", "at": "soonish"}`, 400, "cannot read the time"},
		{`POST processes {"script": "wait", "version": 2}`, 404, "no version 2"},
		{`POST processes {"script": "wait", "data": "` + strings.Repeat("x", 2000) + `"}`, 413, "the data has"},
		{`POST processes {"script": "wait", "data": "` + strings.Repeat("x", 80000) + `"}`, 413, "the body has"},
		{`POST processes {"script": "wait", "data": ` + strings.Repeat("[", 20000), 400, "not JSON"},
		{`POST processes/p/request {"code": "(("}`, 400, "does not compile"},
		{"POST processes/p/request", 400, "needs"},
		{`POST processes/p/request {"code": "1;", "wait": 61}`, 400, "from 0 to 60"},
		{`POST processes/p/cancel {"force": "yes"}`, 400, "true or false"},
		{"POST processes/p/cancel?force=true", 400, "no parameter"},
		{"POST processes/p/messages/%00", 400, "control character"},
		{"POST processes/%FF/retry", 400, "UTF-8"},
		{"POST processes/%FF/discard", 400, "UTF-8"},
		{`POST processes/%FF/cancel {"force": true}`, 400, "UTF-8"},
		{"POST processes/q/continue", 404, "no process"},
		{"POST tasks/t/reassign", 400, "missing"},
		{"GET processes?status=eror", 400, "did you mean"},
		{"GET processes?limit=0", 400, "from 1 to 1000"},
		{"GET processes?all=maybe", 400, "true or false"},
		{"GET processes?search=%zz", 400, "percent-encode"},
		{"GET processes/", 400, "empty"},
		{"GET process", 404, "no such route"},
		{"DELETE processes/p", 405, "takes GET"},
		{"GET processes/p/cancel", 405, "takes POST"},
	} {
		s.do(admin, c.call).is(c.status, c.says)
	}
	s.do(viewer, "GET status").is(200, `"live":1,`, `"due":0,"later":0`)
}

func TestABodyWithoutEndIsCutOff(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	body, writer := io.Pipe()
	defer body.Close()
	go func() { _, _ = writer.Write(make([]byte, 100<<10)) }() // and never closed
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.url+base+"/processes", body)
	testkit.Check(t, err)
	request.Header.Set("Authorization", "Bearer "+s.secrets[client])
	reply, err := http.DefaultClient.Do(request)
	testkit.Check(t, err)
	if reply.Body.Close(); reply.StatusCode != http.StatusRequestEntityTooLarge {
		t.Error(reply.Status)
	}
}

func TestAFailingStoreTellsItsCauseOnlyToAdminsAndTheLog(t *testing.T) {
	t.Parallel()
	db := testkit.MySQL(t)
	s := newSite(t, db)
	_, err := testkit.Connect(t, db).Exec("DROP TABLE bose_process")
	testkit.Check(t, err)
	s.do(viewer, "GET processes").is(500, "!bose_process")
	s.do(admin, "GET processes?search="+s.secrets[admin]).is(500, "bose_process")
	s.do(viewer, "GET /metrics").is(200, "bose_store_up 0", "!bose_queue_depth")
	if log := s.log.String(); !strings.Contains(log, "caller=viewer") || strings.Contains(log, s.secrets[admin]) {
		t.Errorf("the log is:\n%s", log)
	}
}
