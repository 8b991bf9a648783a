package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
)

var timeQueues = flag.Bool("queues", false, "time 2,000 calls through a queue, which needs a quiet machine")

// A provider is a service that notes what reaches it.
type provider struct {
	url string

	mu              sync.Mutex
	arrivals        []time.Time
	customers       []string // in the order of arrival
	inside, crowded int      // requests in progress, and the most there ever were
}

func newProvider(t *testing.T, takes time.Duration) *provider {
	p := new(provider)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		p.arrivals, p.customers = append(p.arrivals, time.Now()), append(p.customers, r.URL.Query().Get("customer"))
		p.inside++
		p.crowded = max(p.crowded, p.inside)
		p.mu.Unlock()
		time.Sleep(takes) // the service's own work
		p.mu.Lock()
		p.inside--
		p.mu.Unlock()
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *provider) count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.arrivals)
}

// busiestSecond gives the most arrivals in any one second.
func (p *provider) busiestSecond() (most int) {
	first := 0
	for last, at := range p.arrivals {
		for at.Sub(p.arrivals[first]) >= time.Second {
			first++
		}
		most = max(most, last-first+1)
	}
	return most
}

// callThroughAQueue has two dispatchers make the calls of a big customer, and then ten of a small one.
// It checks that no more than five ran at once and that the ten took their turns, and gives the provider.
func (s *site) callThroughAQueue(t *testing.T, calls int, takes time.Duration, limits ...string) *provider {
	p := newProvider(t, takes)
	s.Compile("call.spl", fmt.Sprintf(`function main() {
		var customer = flow_get_resume_data();
		flow_http("%s/?customer=" ~ customer, queue: "provider", queue_key: customer);
	}`, p.url))
	s.OK("bose", append([]string{"queue", "set", "provider"}, limits...)...)
	s.OK("bose", "queue", "pause", "provider")
	client, db := s.client(), s.SQL()
	start := func(customer string, n int) {
		for i := range n {
			s.Check(testkit.ErrorOf(client.Start(s.Context(), "call.spl", fmt.Sprint(customer, i), connectors.Trigger{Data: `"` + customer + `"`})))
		}
	}
	start("big", calls)
	s.Dispatcher()
	s.Dispatcher()
	s.Until("the backlog waits", func() bool { return s.count(db, "SELECT COUNT(*) FROM bose_command") == calls })
	if p.count() > 0 {
		t.Fatal("a paused queue let a call go")
	}
	s.OK("bose", "queue", "resume", "provider")
	start("small", 10)
	s.Until("the ten wait too", func() bool { return s.count(db, "SELECT COUNT(*) FROM bose_command") == calls+10 })
	before := p.count()
	s.Until("all calls have arrived", func() bool { return p.count() >= calls+10 })
	s.Until("all have ended", func() bool { return s.count(db, "SELECT COUNT(*) FROM bose_process WHERE status <> 'done'") == 0 })
	p.mu.Lock()
	t.Cleanup(p.mu.Unlock)
	if len(p.arrivals) != calls+10 || p.crowded > 5 {
		t.Errorf("the service saw %d calls of %d, and %d at once", len(p.arrivals), calls+10, p.crowded)
	}
	slices.Reverse(p.customers)
	last := len(p.customers) - slices.Index(p.customers, "small")
	t.Logf("the small customer's ten were queued by call %d, and done by call %d", before, last)
	if last > before+30 { // its ten, as many of the other's, and those that were under way
		t.Errorf("the small customer's last call was number %d, though all ten waited by number %d", last, before)
	}
	return p
}

func TestTwoDispatchersShareAQueue(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) { s.callThroughAQueue(t, 100, 30*time.Millisecond, "--concurrency", "5") })
}

// TestAQueueIsKeptAndUsed runs with a service so quick that the rate binds, and with one so slow that the concurrency does.
func TestAQueueIsKeptAndUsed(t *testing.T) {
	if !*timeQueues {
		t.Skip("it takes minutes: make test-queues")
	}
	for _, takes := range []time.Duration{20 * time.Millisecond, 200 * time.Millisecond} {
		t.Run(takes.String(), func(t *testing.T) {
			testkit.EachDB(t, func(t *testing.T, db config.DB) {
				p := newSite(t, db).callThroughAQueue(t, 2000, takes, "--concurrency", "5", "--rate", "50/s")
				// The last second's calls are left out, since the rate lets them go at its beginning.
				counted := len(p.arrivals) - 50
				got, allowed := float64(counted)/p.arrivals[counted].Sub(p.arrivals[0]).Seconds(), min(50, 5/takes.Seconds())
				t.Logf("%.1f calls a second, %.0f%% of the %.0f allowed; at most %d in a second, and %d at once", got, 100*got/allowed, allowed, p.busiestSecond(), p.crowded)
				if p.busiestSecond() > 50 || got < 0.9*allowed {
					t.Fail()
				}
			})
		})
	}
}
