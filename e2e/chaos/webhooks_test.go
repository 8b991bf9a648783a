package chaos

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/bose-workflow/bose/e2e/chaos/check"
	"github.com/bose-workflow/bose/internal/testkit"
)

const signingKey = "the key of the chaos"

// A front is the servers that take webhooks, and the count of what providers have done to them.
type front struct {
	receivers              [2]receiver
	answered, kills, keeps atomic.Int64
	// Once the faults are over, no receiver is killed. Until then each try may kill one, so a crowd of retries can keep all from answering.
	calm          atomic.Bool
	answeredEarly int64 // before the calm
}

func (f *front) calmDown() {
	f.answeredEarly = f.answered.Load()
	f.calm.Store(true)
}

// A receiver is one bose serve, through all its lives.
type receiver struct {
	sync.Mutex
	life *testkit.Job
	url  string
	past string // the log of its earlier lives
}

func (s *site) addWebhooks() {
	s.Env = append(s.Env, "CHAOS_RAW="+signingKey, "CHAOS_PACKED=whsec_"+base64.StdEncoding.EncodeToString([]byte(signingKey)))
	s.ok("webhook", "add", "either", "--verify", "standard", "--secret", "CHAOS_PACKED", "--id", "process", "--start", "flow.spl", "--message", "delivery")
	s.ok("webhook", "add", "message", "--verify", "stripe", "--secret", "CHAOS_RAW", "--id", "process", "--message", "delivery")
	s.ok("webhook", "add", "start", "--verify", "github", "--secret", "CHAOS_RAW", "--id", "token", "--start", "flow.spl")
}

// showReceivers prints how the receivers' logs end, if the test has failed.
func (l *load) showReceivers() {
	for n := range l.front.receivers {
		if r := &l.front.receivers[n]; r.life != nil {
			l.showLog(fmt.Sprint("receiver ", n), r.past+r.life.Stderr.String())
		}
	}
}

var listensAt = regexp.MustCompile(`url=(\S+) `)

// address starts the nth receiver if it is not running. It gives "" if that fails, as it may while the database is away.
func (l *load) address(n int) string {
	r := &l.front.receivers[n]
	r.Lock()
	defer r.Unlock()
	if r.life == nil || !r.life.Running() {
		if r.life != nil {
			r.past += r.life.Stderr.String()
		}
		r.life, r.url = testkit.StartJob(l.T, l.command(n, "serve", "--listen", "127.0.0.1:0")), ""
	}
	testkit.Within(patience, 10*time.Millisecond, func() bool {
		if ready := listensAt.FindStringSubmatch(r.life.Stderr.String()); ready != nil {
			r.url = ready[1]
		}
		return r.url != "" || !r.life.Running() || l.ctx.Err() != nil
	})
	return r.url
}

func (l *load) killReceiver(n int) {
	r := &l.front.receivers[n]
	r.Lock()
	defer r.Unlock()
	r.life.Stop(syscall.SIGKILL)
	l.front.kills.Add(1)
}

// post makes one try of a delivery, signed for every scheme. Now and then it kills the receiver in the midst of it.
func (l *load) post(random *rand.Rand, hook, id, body string) (answered bool) {
	n := random.IntN(len(l.front.receivers))
	request, err := http.NewRequestWithContext(l.ctx, http.MethodPost, l.address(n)+"/hooks/"+hook, strings.NewReader(body))
	if err != nil {
		return false
	}
	sign := func(content string) []byte {
		sum := hmac.New(sha256.New, []byte(signingKey))
		sum.Write([]byte(content))
		return sum.Sum(nil)
	}
	stamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header = http.Header{
		"Webhook-Id": {id}, "Webhook-Timestamp": {stamp}, "Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(sign(id+"."+stamp+"."+body))},
		"Stripe-Signature":    {fmt.Sprintf("t=%s,v1=%x", stamp, sign(stamp+"."+body))},
		"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", sign(body))},
	}
	if delay := upTo(random, 20*time.Millisecond); random.IntN(12) == 0 && !l.front.calm.Load() {
		l.callers.Go(func() {
			l.pause(delay)
			l.killReceiver(n)
		})
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK && reply.StatusCode != http.StatusServiceUnavailable {
		l.T.Errorf("the delivery %s got the status %d", id, reply.StatusCode)
	}
	return reply.StatusCode == http.StatusOK
}

// deliver is a provider that sends one event up to three times over, and tries each until it gets a 200. It then calls accepted.
func (c *caller) deliver(senders *sync.WaitGroup, hook, token, body string, accepted func()) {
	var record sync.Once
	for i := range 1 + c.random.IntN(3) {
		random := rand.New(rand.NewPCG(c.random.Uint64(), 0))
		senders.Go(func() {
			if i == 2 { // the first two race each other, and the third may come after the process's end
				c.pause(upTo(random, lease))
			}
			for !c.post(random, hook, token, body) {
				if !c.pause(250 * time.Millisecond) {
					return
				}
			}
			c.front.answered.Add(1)
			record.Do(func() { c.record(check.Call{Process: c.id, Kind: check.Delivery, Token: token, Reply: check.Accepted}) })
			accepted()
		})
	}
}

// hooked drives a process by one of the three webhooks.
func (c *caller) hooked() {
	var senders sync.WaitGroup
	defer senders.Wait()
	hook := pick(c.random, "either", "message", "start")
	if hook == "start" {
		c.deliver(&senders, hook, c.id, job{Flow: "timer", Token: c.id}.String(), func() {})
		return
	}
	accepted := sync.OnceFunc(func() {
		if hook == "either" {
			c.record(check.Call{Process: c.id, Kind: check.Start, Token: c.id, Reply: check.Accepted})
		}
	})
	events := 1 + c.random.IntN(4)
	for i := range events {
		token := fmt.Sprint(c.id, "/", i)
		c.deliver(&senders, hook, token, fmt.Sprintf(`{"id": %q, "process": %q, "events": %d}`, token, c.id, events), accepted)
	}
	if hook == "either" {
		return
	}
	c.pause(upTo(c.random, 500*time.Millisecond)) // so that some deliveries come before their process, and are kept
	if c.start(job{}, "") {
		senders.Wait()
		c.retryKept()
	}
}

// retryKept has two operators retry the kept deliveries at once, until the caller's process has had all of its own.
func (c *caller) retryKept() {
	for !c.is("'done'") && c.pause(250*time.Millisecond) {
		kept := c.ask("SELECT COUNT(*) FROM bose_kept_delivery WHERE subject = ?", c.id)
		if kept <= 0 {
			continue
		}
		c.front.keeps.Add(int64(kept))
		var operators sync.WaitGroup
		for i := range 2 {
			operators.Go(func() { _ = c.bose(c.number+i, "webhook", "retry", "--all") }) // what fails is still kept in the next round
		}
		operators.Wait()
	}
}

// addDeliveries shows the checker each delivery that is still kept as one that has failed, and says how hard the run was.
func (l *load) addDeliveries(h *check.History) {
	kept := check.Trigger{Kind: check.Delivery, State: "E"}
	l.each("SELECT subject, body, cause FROM bose_kept_delivery", func() { h.Left = append(h.Left, kept) }, &kept.Process, &kept.Content, &kept.Cause)
	events := 0
	for _, call := range h.Calls {
		if call.Kind == check.Delivery {
			events++
		}
	}
	repeats := l.front.answered.Load() - int64(events)
	l.T.Logf("%d events came by webhook, with %d repeats; %d were found kept, and receivers were killed %d times", events, repeats, l.front.keeps.Load(), l.front.kills.Load())
	l.T.Logf("%d of the %d deliveries were answered while the faults lasted", l.front.answeredEarly, l.front.answered.Load())
	if repeats == 0 {
		l.T.Error("no delivery was repeated, so the run says nothing of those")
	}
}
