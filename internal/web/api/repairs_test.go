package api

import (
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/testkit/inproc"
)

func TestProcessesArePausedUpgradedAndRetried(t *testing.T) {
	t.Parallel()
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		s := newSite(t, db)
		inproc.Compile(t, s.ops, "bug.spl", "var n = 0;\nfunction main() { n++; flow_checkpoint(); return 1 / 0; }")
		for _, id := range []string{"a", "b", "c", "d"} {
			s.start("bug", id, "", "")
		}
		s.settle()
		inproc.Compile(t, s.ops, "bug.spl", "var n = 5;\n\nfunction main() { n++; flow_checkpoint(); return n; }")

		s.do(admin, "POST processes/a/pause").is(200, `"paused":true,"changed":true`)
		s.do(viewer, "GET processes?paused").is(200, `"id":"a"`, `"status":"error","paused":true`, `!"id":"b"`)
		s.do(admin, `POST bulk/resume {"script": "bug"}`).is(200, `"count":1`, `"ids":["a"]`)
		s.do(admin, "GET processes/a/log?all").is(200, "was paused by admin", "was resumed by admin")

		s.do(admin, "POST processes/a/upgrade").is(409, "stays on version 1", "--keep n")
		s.do(admin, `POST processes/a/upgrade {"keep": "n"}`).is(400, "takes an array")
		s.do(admin, `POST processes/a/upgrade {"keep": ["n"], "dry_run": true}`).is(200, `"outcome":"possible"`, `"from":2,"to":3`)
		s.do(admin, `POST processes/a/upgrade {"keep": ["n"], "map": {"2": 3}, "from": 1}`).is(200, `"outcome":"upgraded"`)
		s.do(admin, "GET processes/a").is(200, `"version":2`, `"failed_on":1`)

		s.do(admin, `POST processes/b/retry {"keep": ["n"]}`).is(400, "need")
		s.do(admin, `POST processes/b/retry {"upgrade": true}`).is(409, "--keep n")
		s.do(admin, `POST processes/b/retry {"upgrade": true, "values": {"n": 70}}`).is(202, `"triggers":1`, `"outcome":"upgraded"`)

		s.do(admin, "POST bulk/cancel").is(400, "no process is picked")
		s.do(admin, `POST bulk/cancel {"script": "bug", "cause": ""}`).is(400, "is empty")
		s.do(admin, `POST bulk/cancel {"cause": "by zero", "dry_run": true}`).is(200, `"ids":["a","c","d"]`)
		s.do(admin, `POST bulk/upgrade {"script": "mail"}`).is(200, `"groups":[]`)
		s.do(admin, `POST bulk/upgrade {"cause": "by zero", "retry": true}`).is(200, `"count":3,"refused":2`, `"retried":1`, `"ids":["c","d"]`)
		s.settle()
		s.do(client, "GET processes/a").is(200, `"result":1,`)
		s.do(client, "GET processes/b").is(200, `"result":70,`)
		s.do(admin, `POST bulk/cancel {"all": true, "force": true}`).is(200, `"ids":["c","d"]`)
	})
}
