package web

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/queues"
	"github.com/bose-workflow/bose/internal/testkit"
)

// stockQueues makes a queue that is busy, one that is paused, one that is held, and one that nobody has set.
func (s *site) stockQueues() {
	ctx := s.Context()
	s.compile("jobs.spl", `function main() {
		var order = flow_get_resume_data();
		flow_job(order.queue, queue_key: order.customer, retries: 1, backoff: 600);
	}`)
	for i, job := range [][2]string{
		{"payments", "佐藤商店"}, {"payments", "佐藤商店"}, {"payments", "佐藤商店"}, {"payments", "佐藤商店"}, {"payments", "Acme <Ltd>"}, {"payments", "Acme <Ltd>"},
		{"mail", "sato"}, {"sms", "sato"}, {"sms", "sato"}, {"thumbnails", "sato"},
	} {
		s.start("jobs", fmt.Sprint("job_", i), "", fmt.Sprintf(`{"queue": %q, "customer": %q}`, job[0], job[1]))
	}
	s.settle()
	s.check(testkit.ErrorOf(queues.Set(ctx, s.Ops, "payments", queues.Limits{Concurrency: new(5), PerKey: new(1), Rate: new("50/s")})))
	s.check(testkit.ErrorOf(queues.Pause(ctx, s.Ops, "mail")))
	ask := queues.Ask{Max: 1, Lease: time.Hour}
	paying, err := queues.Take(ctx, s.Ops, "payments", ask)
	s.check(err)
	s.check(testkit.ErrorOf(queues.Heartbeat(ctx, s.Ops, paying[0].ID, []byte(`"2 of 3 cards"`))))
	texting, err := queues.Take(ctx, s.Ops, "sms", ask)
	s.check(err)
	s.check(queues.Fail(ctx, s.Ops, texting[0].ID, queues.Failure{RetryAfter: time.Hour}))
}

func TestTheQueuesPageShowsAndPausesQueues(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.get("/queues").is(200, "No call queue is set or in use.")
	s.stockQueues()
	s.get("/queues").is(200, "50/s", "5 at once", "1 per key", "Acme <Ltd>", "Retry-After until", "1 more later", "/queues/resume?name=mail", "thumbnails")
	s.ask(ops.RoleViewer, http.MethodGet, "/queues", nil).is(200, "payments").lacks("Acme", "/queues/pause")
	s.get("/process?id=job_6").is(200, "It waits for its queue.", "status paused")
	s.get("/process?id=job_4").is(200, "2 of 3 cards")

	s.ask(ops.RoleAdmin, http.MethodPost, "/queues/pause?name=thumbnails", nil).is(303)
	s.get("/queues").is(200, "/queues/resume?name=thumbnails")
	s.ask(ops.RoleAdmin, http.MethodPost, "/queues/resume?name=gone", nil).is(404, "there is no call queue")
}
