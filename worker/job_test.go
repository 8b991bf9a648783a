package worker_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/worker"
)

// The server refuses a body that is too large, and such a heartbeat would not renew the lease.
func TestAHeartbeatCarriesOnlyTheProgressThatIsKept(t *testing.T) {
	heard := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Progress string }
		_ = json.NewDecoder(r.Body).Decode(&body)
		if body.Progress != "" {
			select {
			case heard <- body.Progress:
			default:
			}
		}
		_, _ = io.WriteString(w, `{"jobs": [{"id": "1"}]}`)
	}))
	defer server.Close()

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var got string
	handle := func(_ context.Context, job *worker.Job) (any, error) {
		stop()
		job.Progress(strings.Repeat("あ", 5000))
		got = <-heard
		return nil, nil
	}
	if err := worker.Run(ctx, "q", handle, worker.Options{URL: server.URL, Token: "t", Lease: 300 * time.Millisecond}); err != nil {
		t.Fatal(err)
	}
	if got != strings.Repeat("あ", 1000) {
		t.Errorf("the heartbeat had %d bytes of progress", len(got))
	}
}
