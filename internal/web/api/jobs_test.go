package api

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/queues"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/testkit/inproc"
)

const worker = ops.RoleWorker

// withJobs runs a test on each store, with a worker's token and job.spl, whose job has the options given.
func withJobs(t *testing.T, options string, test func(t *testing.T, s *site)) {
	testkit.EachDBInParallel(t, func(t *testing.T, db config.DB) {
		s := newSite(t, db)
		s.limit(worker)
		inproc.Compile(t, s.ops, "job.spl", `function main() { return flow_job("q", flow_get_resume_data()`+options+`); }`)
		test(t, s)
	})
}

func (s *site) take(ask string) []queues.Job {
	s.T.Helper()
	var reply struct{ Jobs []queues.Job }
	s.do(worker, "POST queues/q/take "+ask).is(200).decode(&reply)
	return reply.Jobs
}

func (s *site) takeOne(ask string) queues.Job {
	s.T.Helper()
	jobs := s.take(ask)
	if len(jobs) != 1 {
		s.T.Fatalf("take %s gave %d jobs", ask, len(jobs))
	}
	return jobs[0]
}

func (s *site) report(job queues.Job, what string) response {
	s.T.Helper()
	return s.do(worker, "POST jobs/"+job.ID+"/"+what)
}

func TestAJobsResultIsAppliedOnce(t *testing.T) {
	withJobs(t, "", func(t *testing.T, s *site) {
		s.start("job", "注文/1", "", `{"price": "$5", "exact": 0.25}`)
		s.settle()
		job := s.takeOne("")
		if got := fmt.Sprintf("%s %d %s", job.Input, job.Try, job.Process); got != `{"price":"$5","exact":0.25} 1 注文/1` || job.Key == "" {
			t.Errorf("the job is %s, with the key %q", got, job.Key)
		}
		s.do(worker, "POST queues/q/take").is(200, `"jobs":[]`)
		s.report(job, `heartbeat {"progress": {"rows": 40}}`).is(200, `"cancelled":false`)
		const process = "GET processes/%E6%B3%A8%E6%96%87%2F1"
		s.do(admin, process).is(200, `"running":true`, `rows\":40`)
		s.do(viewer, process).is(200, `"running":true`, "!rows")
		s.do(worker, process).is(403)
		s.report(job, `complete {"result": "`+strings.Repeat("x", 2001)+`"}`).is(413, "[limits] trigger")
		s.report(job, `complete {"reslut": 1}`).is(400, "did you mean")
		s.report(job, `complete {"result": {"total": 12345678901234567890.10}}`).is(200)
		s.settle()
		s.report(job, `complete {"result":{"total":12345678901234567890.10}}`).is(200)
		s.report(job, `complete {"result": 2}`).is(409)
		s.report(job, `fail`).is(409)
		s.report(job, `heartbeat`).is(409)
		s.do(worker, "POST jobs/1/complete").is(404, "the id that take gave")
		s.do(admin, process).is(200, `"result":{"total":12345678901234567890.10}`)
	})
}

func TestATryThatHasLostItsLeaseChangesNothing(t *testing.T) {
	withJobs(t, "", func(t *testing.T, s *site) {
		inproc.Serve(t, s.ops.Settings, dispatch.Options{})
		s.start("job", "p", "", "")
		stale := s.takeOne(`{"wait": 60, "lease": 0.1}`)
		fresh := s.takeOne(`{"wait": 60, "lease": 600}`)
		if fresh.Key != stale.Key || fresh.ID == stale.ID || fresh.Try != 2 {
			t.Errorf("%+v was followed by %+v", stale, fresh)
		}
		for _, what := range []string{"heartbeat", "fail", `complete {"result": "stale"}`} {
			s.report(stale, what).is(409, "lost its lease")
		}
		s.do(worker, fmt.Sprintf(`POST jobs/complete {"jobs": [{"id": %q, "result": "stale"}, {"id": %q, "result": "fresh"}]}`, stale.ID, fresh.ID)).
			is(200, `"lost":["`+stale.ID+`"]`)
		s.do(client, "GET processes/p?wait=60").is(200, `"result":"fresh"`)
	})
}

func TestFailuresAndTimeoutsUseUpTheRetries(t *testing.T) {
	withJobs(t, ", retries: 1, backoff: 0, timeout: flow_get_resume_data()", func(t *testing.T, s *site) {
		inproc.Serve(t, s.ops.Settings, dispatch.Options{})
		const ask = `{"wait": 60, "lease": 600}`
		s.start("job", "p", "", "0")
		first := s.takeOne(ask)
		s.report(first, `fail {"error": "busy"}`).is(200)
		s.report(first, `fail {"error": "busy"}`).is(200)
		s.report(s.takeOne(ask), `fail {"error": "card 4242 is bad"}`).is(200)
		s.do(admin, "GET processes/p?wait=60").is(200, "JobEx", "card 4242 is bad (tried 2 times)")
		s.do(viewer, "GET processes/p").is(200, "JobEx", "!4242")

		s.do(admin, "POST processes/p/retry").is(202)
		again := s.takeOne(ask)
		if again.Key != first.Key || again.Try != 3 {
			t.Errorf("a retry gave %+v after %+v", again, first)
		}
		s.report(again, `fail {"error": "never", "retry": false}`).is(200)
		s.do(admin, "GET processes/p?wait=60").is(200, "it said: never", "!tried 2")
		s.do(admin, `POST processes/p/retry {"result": [1, 2]}`).is(202)
		s.do(client, "GET processes/p?wait=60").is(200, `"result":[1,2]`)

		s.start("job", "slow", "", "0.1")
		s.takeOne(ask)
		last := s.takeOne(ask)
		s.do(admin, "GET processes/slow?wait=60").is(200, "it timed out after 100ms (tried 2 times)")
		s.report(last, "complete").is(409)
	})
}

func TestAHeartbeatTellsOfACancel(t *testing.T) {
	withJobs(t, ", retries: 5", func(t *testing.T, s *site) {
		for id, body := range map[string]string{"gently": `{"force": false}`, "by-force": `{"force": true}`} {
			s.start("job", id, "", "")
			s.settle()
			job := s.takeOne(`{"lease": 600}`)
			s.do(admin, "POST processes/"+job.Process+"/cancel "+body).is(202)
			s.settle()
			s.report(job, "heartbeat").is(200, `"cancelled":true`)
			s.report(job, "fail").is(200)
			s.settle()
			s.do(admin, "GET processes/"+job.Process).is(200, `"status":"cancelled"`)
			s.do(admin, "GET queues").is(200, `"queues":[]`)
		}
	})
}

func TestAQueuesLimitsHoldForJobs(t *testing.T) {
	withJobs(t, ", retries: 1, backoff: 0, queue_key: flow_get_resume_data()", func(t *testing.T, s *site) {
		s.do(admin, `POST queues/q/set {"concurrency": 0}`).is(400, "null for none")
		s.do(admin, `POST queues/q/set {"concurrency": 2, "rate": "4/h"}`).is(200)
		for i := range 6 {
			s.start("job", fmt.Sprint("p", i), "", `"sato"`)
		}
		s.settle()
		expect := func(want int) []queues.Job {
			t.Helper()
			jobs := s.take(`{"max": 9, "lease": 600}`)
			if len(jobs) != want {
				t.Fatalf("%d jobs were taken, want %d", len(jobs), want)
			}
			return jobs
		}
		jobs := expect(2)
		expect(0)
		s.do(admin, "GET queues").is(200, `"waiting":4`, `"running":2`, `{"key":"sato","waiting":4}`)
		s.do(viewer, "GET queues").is(200, `"waiting":4`, "!sato")
		s.do(viewer, "GET /metrics").is(200, `bose_call_queue_waiting{queue="q"} 4`, `bose_call_queue_running{queue="q"} 2`)
		s.report(jobs[0], `fail {"retry_after": 600}`).is(200)
		expect(0)
		s.do(admin, "GET queues").is(200, `"status":"held"`)
		s.do(admin, "POST queues/q/resume").is(200, `"status":"open"`)
		expect(1)
		s.do(admin, `POST queues/q/set {"concurrency": null}`).is(200, `"rate":"4/h"`, "!concurrency")
		expect(1)
		expect(0)
	})
}

func TestARetryAfterHoldsTheWholeQueue(t *testing.T) {
	withJobs(t, "", func(t *testing.T, s *site) {
		var seen atomic.Int32
		service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if seen.Add(1) == 1 {
				w.Header().Set("Retry-After", "60")
				w.WriteHeader(http.StatusTooManyRequests)
			}
		}))
		defer service.Close()
		inproc.Compile(t, s.ops, "call.spl", fmt.Sprintf(`function main() { flow_http(%q, queue: flow_get_resume_data()); }`, service.URL))
		clock := testkit.NewClock(time.Now().Add(time.Hour))
		settleWith := func(id, queue string, after time.Duration, want int32) {
			t.Helper()
			s.start("call", id, "", `"`+queue+`"`)
			clock.Advance(after)
			inproc.Settle(t, s.ops.Settings, dispatch.Options{Now: clock.Now})
			if seen.Load() != want {
				t.Fatalf("after %s the service has seen %d calls, want %d", id, seen.Load(), want)
			}
		}
		settleWith("refused", "q", 0, 1)
		settleWith("held", "q", 0, 1)
		settleWith("elsewhere", "other", 59*time.Second, 2)
		settleWith("late", "q", time.Second, 4)
	})
}

func TestAWorkerReachesOnlyTheJobsOfItsScope(t *testing.T) {
	withJobs(t, "", func(t *testing.T, s *site) {
		inproc.Compile(t, s.ops, "other.spl", `function main() { return flow_job("q"); }`)
		s.start("job", "hidden", "", "")
		s.start("job", "hidden too", "", "")
		s.settle()
		hidden := s.takeOne(`{"lease": 600}`)
		s.start("other", "mine", "", "")
		s.settle()
		s.do(worker, "POST jobs/complete "+`{"jobs": [{"id": "`+hidden.ID+`", "reslut": 1}]}`).is(400)
		s.Check(tokens.Remove(t.Context(), s.ops, "worker"))
		s.limit(worker, "other")
		if job := s.takeOne(`{"max": 9}`); job.Process != "mine" {
			t.Errorf("it took a job of %s", job.Process)
		}
		for _, what := range []string{"heartbeat", `fail {"retry_after": 60}`, "complete"} {
			s.report(hidden, what).is(409)
		}
		s.do(admin, "GET queues").is(200, `"status":"open"`, `"waiting":1`, `"running":2`)
	})
}
