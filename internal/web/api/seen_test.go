package api

import (
	"fmt"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/ops/locks"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/tasks"
	"github.com/bose-workflow/bose/internal/testkit"
)

func TestACallAppliesToWhatWasReadOrIsRefused(t *testing.T) {
	t.Parallel()
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		s := newSite(t, db)
		post := func(format string, args ...any) response { return s.do(admin, "POST "+fmt.Sprintf(format, args...)) }
		read := func(id string) (d processes.Detail) {
			s.do(admin, "GET processes/"+id).is(200).decode(&d)
			return d
		}
		s.start("broken", "p", "", "")
		s.start("wait", "A", "stock", "")
		s.start("ask", "t", "", `"assignee"`)
		s.settle()
		s.start("wait", "B", "stock", "")
		s.settle()

		p, other := read("p"), read("A")
		for _, action := range []string{"retry", "discard", "cancel", "continue", "messages/paid"} {
			post(`processes/p/%s {"serial": %d}`, action, other.Serial).is(409, "another has its id")
		}
		post(`processes/p/request {"serial": %d, "code": "1;"}`, other.Serial).is(409, "another has its id")
		post(`processes/p/retry {"serial": %d, "failure": %q}`, p.Serial, p.Failure).is(202)
		s.settle()
		post(`processes/p/retry {"failure": %q}`, p.Failure).is(409, "is closed")
		post(`processes/p/discard {"failure": %q}`, p.Failure).is(409, "is closed")
		post(`processes/p/discard {"failure": %q}`, read("p").Failure).is(202)

		var list struct{ Locks []locks.Lock }
		s.do(admin, "GET locks").is(200).decode(&list)
		first := list.Locks[0].Holders[0].Serial
		post(`locks/stock/unlock {"holder": "B"}`).is(409, "has changed")
		post(`locks/stock/unlock {"serial": %d}`, first).is(200, `["A"]`)
		post(`locks/stock/unlock {"serial": %d}`, first).is(409, "has changed")

		wait := other.Subprocesses[0].WaitSerial
		post(`processes/A/continue {"wait_serial": %d}`, wait).is(202)
		post(`processes/A/continue {"wait_serial": %d}`, wait).is(409, "already queued")

		var task tasks.Task
		s.do(admin, "GET tasks/t").is(200).decode(&task)
		post(`tasks/t/reassign {"assignee": "admin", "serial": %d}`, task.Serial+1).is(404)
		post(`tasks/t/reassign {"assignee": "admin", "from": ""}`).is(409, "reassigned to assignee")
		for range 2 {
			post(`tasks/t/answer {"choice": "pay", "serial": %d}`, task.Serial).is(202, `"answered"`)
		}
		post(`tasks/t/answer {"choice": "refuse", "serial": %d}`, task.Serial).is(409)
		post(`tasks/t/reassign {"assignee": "admin", "serial": %d}`, task.Serial).is(409, "already answered")
	})
}
