package e2e

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/worker"
)

// forgetful is a network that loses the first reply to each kind of report, after the server has acted on it.
type forgetful struct{ lost sync.Map }

func (f *forgetful) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := http.DefaultTransport.RoundTrip(r)
	kind := path.Base(r.URL.Path)
	if _, again := f.lost.LoadOrStore(kind, true); err != nil || again || kind == "take" {
		return reply, err
	}
	reply.Body.Close()
	return nil, errors.New("the reply was lost")
}

func TestTheGoWorkerReportsEveryKindOfEnd(t *testing.T) {
	t.Parallel()
	s := newSite(t, testkit.SQLite(t))
	s.Compile("job.spl", `function main() {
		var what = flow_get_process_id();
		return flow_job("a queue/1", timeout: what ~== "slow" ? 0.2 : 0);
	}`)
	options := s.serveWorkers()
	options.Concurrency, options.Lease, options.Grace = 4, 3*time.Second, time.Millisecond
	options.Log, options.Transport = slog.New(slog.DiscardHandler), new(forgetful)
	var causes sync.Map
	handle := func(ctx context.Context, job *worker.Job) (any, error) {
		switch job.Process {
		case "fine":
			return "<ok>", nil
		case "panics":
			panic("out of tea")
		case "huge":
			return strings.Repeat("x", 3<<20), nil
		case "unfit":
			return make(chan int), nil
		case "busy":
			return nil, worker.RetryAfter(time.Hour, errors.New("come back later"))
		}
		job.Progress("half way")
		<-ctx.Done()
		causes.Store(job.Process, context.Cause(ctx))
		return nil, ctx.Err()
	}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- worker.Run(ctx, "a queue/1", handle, options) }()

	shown := map[string]string{
		"fine": `<ok>`, "panics": "the handler panicked: out of tea", "huge": "its result was refused", "unfit": "cannot be written as JSON",
		"slow": "timed out", "cancelled": "half way", "left": "half way",
	}
	for id := range shown {
		s.OK("bose", "start", "job.spl", id)
	}
	for id, text := range shown {
		s.untilShown(id, text)
	}
	s.OK("bose", "cancel", "cancelled")
	s.Until("the handler hears of the cancel", func() bool {
		stored, _ := causes.Load("cancelled")
		cause, _ := stored.(error)
		return errors.Is(cause, worker.ErrCancelled)
	})
	s.OK("bose", "start", "job.spl", "busy")
	s.untilShown("busy", "come back later")
	stop()
	s.Check(<-ended)
	// A job that the stop cut short has not failed: it waits for another worker.
	s.untilShown("left", "which a Retry-After holds until")

	options.Token = "bose_wrong"
	if err := worker.Run(t.Context(), "q", handle, options); err == nil || !strings.Contains(err.Error(), "the token is unknown") {
		t.Errorf("a wrong token gave %v", err)
	}
}
