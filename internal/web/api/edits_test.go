package api

import (
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/testkit/inproc"
)

func TestAProcessIsPreviewedCorrectedSetAndMoved(t *testing.T) {
	t.Parallel()
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		s := newSite(t, db)
		inproc.Compile(t, s.ops, "share.spl", `function main() {
			var each = 60 / flow_get_resume_data();
			each += flow_transaction([["SELECT * FROM no_such_table"]])[0].changes;
			var fee = flow_receive("fee");
			return each + fee;
		}`)
		s.do(admin, `POST processes {"script": "share", "id": "p", "data": 0}`).is(201)
		s.settle()
		s.do(admin, `POST processes/p/retry {"data": 2, "code": ""}`).is(400, "goes with neither")
		s.do(admin, `POST processes/p/retry {"subprocess": "main"}`).is(400, "either")
		s.do(admin, `POST processes/p/retry {"data": 2}`).is(202, `"triggers":1`)
		s.do(admin, `POST processes/p/preview {"replies": [[{"changes": 1}]], "messages": [{"name": "fee", "data": 4}]}`).is(200, `"end":"done"`, `"result":35`)
		s.do(admin, `POST processes/p/preview {"keep": ["each"]}`).is(400, "version")
		s.settle()
		s.do(admin, `POST processes/p/retry {"result": 1}`).is(400, "does not fit")
		s.do(admin, `POST processes/p/retry {"result": [{"changes": 1}]}`).is(202)
		s.settle()

		s.do(admin, `POST processes/p/set {"values": {"each": 100}, "wait_serial": 1}`).is(409, "left the wait")
		s.do(admin, `POST processes/p/set {"values": {"each": 100}}`).is(200, `"set":["each"]`)
		s.do(admin, `POST processes/p/move`).is(400, "line")
		s.do(admin, `POST processes/p/move {"line": 5}`).is(409, "fee has no value")
		s.do(admin, `POST processes/p/move {"line": 5, "values": {"fee": 7}}`).is(200, `"from":4,"to":5`)
		s.settle()
		s.do(client, "GET processes/p").is(200, `"result":107,`)
		s.do(admin, "GET processes/p/log?all").is(200, "each was set to 100 by admin", "to line 5 by admin", "retried by admin, with new data")
	})
}
