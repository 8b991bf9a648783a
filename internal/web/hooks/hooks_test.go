package hooks

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
	"github.com/bose-workflow/bose/internal/ops/webhooks"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/testkit/inproc"
	"github.com/bose-workflow/bose/internal/webhook"
)

const key = "0123456789-signing-key"

// A site has a webhook for each scheme, under the scheme's name.
type site struct {
	*testkit.Site
	ops   *ops.Ops
	clock *testkit.Clock
	log   testkit.Output
}

func eachSite(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	testkit.EachDB(t, func(t *testing.T, db config.DB) { test(t, newSite(t, db)) })
}

func newSite(t *testing.T, db config.DB) *site {
	s := &site{Site: testkit.NewSite(t, db), clock: testkit.NewClock(time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC))}
	settings := config.New(s.Home, db)
	settings.Limits.Trigger, settings.Secrets.Dir = 2000, s.Home
	s.Write("HOOK_RAW", key+"\n")
	s.Write("HOOK_PACKED", "whsec_"+base64.StdEncoding.EncodeToString([]byte(key)))
	s.ops = inproc.Open(t, settings, ops.Options{Now: s.now})
	inproc.Compile(t, s.ops, "order.spl", `function main() { for (;;) write(flow_receive("paid").n ~ ";"); }`)
	inproc.Compile(t, s.ops, "deploy.spl", `function main() { write(flow_get_resume_data().ref ~ ";"); }`)
	s.add(webhooks.Definition{Name: "stripe", Verify: webhook.Stripe, Secret: "HOOK_RAW", Message: "paid", ID: "data.order"})
	s.add(webhooks.Definition{Name: "standard", Verify: webhook.Standard, Secret: "HOOK_PACKED", Start: "order", Message: "paid", ID: "order"})
	s.add(webhooks.Definition{Name: "github", Verify: webhook.GitHub, Secret: "HOOK_RAW", Start: "deploy"})
	return s
}

func (s *site) now() time.Time { return s.clock.Advance(time.Millisecond) }

func (s *site) add(d webhooks.Definition) {
	s.Check(testkit.ErrorOf(webhooks.Add(s.T.Context(), s.ops, d, true)))
}

func (s *site) start(id string) {
	s.Check(testkit.ErrorOf(triggers.Start(s.T.Context(), s.ops, "order", 0, id, model.Submission{})))
}

// output runs all that is due, and gives what the scripts wrote.
func (s *site) output() string {
	return inproc.Settle(s.T, s.ops.Settings, dispatch.Options{Now: s.now})
}

func (s *site) kept() []webhooks.Delivery {
	all, err := ops.AllPages(0, func(cursor string, _ int) ([]webhooks.Delivery, string, error) {
		page, err := webhooks.Kept(s.T.Context(), s.ops, "", cursor, 2)
		return page.Deliveries, page.Next, err
	})
	s.Check(err)
	return all
}

// signed gives a delivery with the headers of every scheme.
func (s *site) signed(name, id, body string) *http.Request {
	sign := func(content string) []byte {
		sum := hmac.New(sha256.New, []byte(key))
		sum.Write([]byte(content))
		return sum.Sum(nil)
	}
	stamp := strconv.FormatInt(s.now().Unix(), 10)
	r := httptest.NewRequestWithContext(s.T.Context(), http.MethodPost, webhooks.Route+name, strings.NewReader(body))
	r.Header.Set("Webhook-Id", id)
	r.Header.Set("Webhook-Timestamp", stamp)
	r.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(sign(id+"."+stamp+"."+body)))
	r.Header.Set("Stripe-Signature", fmt.Sprintf("t=%s,v1=%x", stamp, sign(stamp+"."+body)))
	r.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", sign(body)))
	r.Header.Set("X-GitHub-Delivery", id)
	return r
}

func (s *site) answers(r *http.Request, status int) (taken webhooks.Taken) {
	s.T.Helper()
	w := httptest.NewRecorder()
	New(s.ops, slog.New(slog.NewTextHandler(&s.log, nil))).ServeHTTP(w, r)
	if err := json.Unmarshal(w.Body.Bytes(), &taken); err != nil || w.Code != status {
		s.T.Errorf("%s gave %d, want %d: %s", r.URL, w.Code, status, w.Body)
	}
	return taken
}

func (s *site) post(name, id, body string) webhooks.Taken {
	s.T.Helper()
	return s.answers(s.signed(name, id, body), http.StatusOK)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestARepeatIsKnownByWhatWasSigned(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		var senders sync.WaitGroup
		for i := range 8 {
			senders.Go(func() { s.post("standard", fmt.Sprint("msg_", i%2), `{"order": "o1", "n": 19.90}`) })
		}
		senders.Wait()
		equal(t, "two ids with one body, four times each", s.output(), "19.9;19.9;")

		s.post("stripe", "a", `{"id": "evt_1", "pending_webhooks": 2, "data": {"order": "o1"}, "n": 3}`)
		again := s.post("stripe", "b", `{"id": "evt_1", "pending_webhooks": 1, "data": {"order": "o1"}, "n": 3}`)
		equal(t, "an event whose body changed between its tries", again, webhooks.Taken{Delivery: again.Delivery, Process: "o1", Repeat: true})
		equal(t, "the output", s.output(), "3;")

		s.post("github", "a", `{"ref": "a+b c"}`)
		s.post("github", "an id that is not signed", `{"ref": "a+b c"}`)
		s.post("github", "c", "payload="+url.QueryEscape(`{"ref": "a+b c"}`))
		equal(t, "a ping", s.post("github", "d", `{"zen": "Keep it simple.", "hook_id": 1}`), webhooks.Taken{Ping: true})
		equal(t, "the output", s.output(), "a+b c;")
		equal(t, "the kept deliveries", len(s.kept()), 0)
	})
}

func TestWhatDoesNotVerifyLeavesNoTrace(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	const body = `{"id": "evt_1", "order": "o1", "n": 1, "ref": "main"}`
	for _, name := range []string{"standard", "stripe", "github"} {
		changed := s.signed(name, "msg_1", body+" ")
		changed.Header = s.signed(name, "msg_1", body).Header
		s.answers(changed, http.StatusUnauthorized)
	}
	late := []*http.Request{s.signed("standard", "msg_1", body), s.signed("stripe", "", body)}
	s.clock.Advance(301 * time.Second)
	for _, r := range late {
		s.answers(r, http.StatusUnauthorized)
	}
	s.answers(s.signed("nothing", "msg_1", body), http.StatusNotFound)
	s.answers(s.signed("standard", "msg_1", body+strings.Repeat(" ", 2000)), http.StatusRequestEntityTooLarge)
	s.answers(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/hooks/github", nil), http.StatusMethodNotAllowed)
	s.Write("HOOK_RAW", "")
	s.answers(s.signed("github", "", body), http.StatusServiceUnavailable)
	equal(t, "the output", s.output(), "")
	equal(t, "the kept deliveries", len(s.kept()), 0)
	equal(t, "the id of a refused delivery is taken", s.post("standard", "msg_1", body).Repeat, false)
	if log := s.log.String(); !strings.Contains(log, "cannot read the secret HOOK_RAW") || strings.Contains(log, key) {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestADeliveryThatNoProcessTakesIsKept(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		ctx := t.Context()
		const notJSON = "caf\xe9\x00"
		bodies := []string{`{"data": {"order": "early"}, "n": 1}`, `{"data": {"order": "early"}, "n": 2}`, `{"ref": "moved", "n": 3}`, notJSON, ""}
		var causes []string
		for _, body := range bodies {
			causes = append(causes, s.post("stripe", "", body).Kept)
			s.post("stripe", "", body)
		}
		missing := `there is no process "early"`
		equal(t, "the causes", causes, []string{missing, missing, "the body has no data.order", "the body is not JSON", "the body is empty"})
		kept := s.kept()
		equal(t, "the listed causes", ops.Mapped(kept, func(d webhooks.Delivery) string { return d.Cause }), causes)
		shown, err := webhooks.Show(ctx, s.ops, kept[3].ID)
		s.Check(err)
		equal(t, "a kept body", shown.Body, notJSON)
		if _, err := webhooks.Retry(ctx, s.ops, kept[0].ID); !errors.Is(err, ops.Conflict) {
			t.Errorf("a retry with no process gave %v", err)
		}

		s.start("early")
		var operators sync.WaitGroup
		for range 3 {
			operators.Go(func() { _, _ = webhooks.Retry(ctx, s.ops, kept[0].ID) }) // all but one come too late
		}
		operators.Wait()
		tally, err := webhooks.RetryAll(ctx, s.ops, webhooks.Selection{Webhook: "stripe"})
		s.Check(err)
		equal(t, "the retry of all", tally, webhooks.Tally{Done: 1, Kept: 3})
		equal(t, "the output", s.output(), "1;2;")

		s.add(webhooks.Definition{Name: "stripe", Verify: webhook.Stripe, Secret: "HOOK_RAW", Start: "order", Message: "paid", ID: "ref"})
		s.Check(testkit.ErrorOf(webhooks.Retry(ctx, s.ops, kept[2].ID)))
		equal(t, "after the webhook was mended", s.output(), "3;")

		for age, want := range []int{0, 2} {
			tally, err = webhooks.DiscardAll(ctx, s.ops, webhooks.Selection{OlderThan: time.Duration(1-age) * time.Hour})
			s.Check(err)
			equal(t, "the discarded", tally.Done, want)
		}
		equal(t, "a discarded one is a repeat", s.post("stripe", "", notJSON).Repeat, true)
		equal(t, "the kept deliveries", len(s.kept()), 0)
	})
}

func TestAPurgeForgetsOnlyWhatCannotComeAgain(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		repeats := func() []bool {
			s.Check(testkit.ErrorOf(upkeep.Purge(t.Context(), s.ops, upkeep.PurgePlan{}, nil)))
			defer s.output()
			return []bool{s.post("stripe", "", `{"id": "evt_1"}`).Repeat, s.post("github", "", `{"ref": "main"}`).Repeat}
		}
		equal(t, "at first", repeats(), []bool{false, false})
		s.clock.Advance(34 * 24 * time.Hour)
		equal(t, "after 34 days", repeats(), []bool{true, true})
		s.clock.Advance(2 * 24 * time.Hour)
		s.Check(testkit.ErrorOf(upkeep.Purge(t.Context(), s.ops, upkeep.PurgePlan{}, nil)))
		equal(t, "the kept deliveries after a purge", len(s.kept()), 1)
		equal(t, "after 36 days", repeats(), []bool{false, true})
		equal(t, "the kept deliveries after it came again", len(s.kept()), 1)
		all, err := processes.All(t.Context(), s.ops, processes.Filter{Ended: true}, 0)
		s.Check(err)
		equal(t, "the processes that a replay has started", len(all), 0)
	})
}
