// Package worker does the jobs of flow_job in a Go program.
//
// A worker pulls jobs from "bose serve" over HTTP, so it needs no open port and no database, and this package
// needs only the standard library. It renews each job's lease, takes and completes in batches, and waits out a
// server that is away.
//
// A job is done at least once: if its worker dies or freezes, it goes to another under the same [Job.Key].
// The flow gets exactly one result.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"
)

// The environment variables that stand in for Options.URL and Options.Token.
const (
	EnvURL   = "BOSE_URL"
	EnvToken = "BOSE_API_TOKEN"
)

// A Handler does one job. Its result becomes JSON, and is what flow_job gives. An error or a panic fails the try.
// Its context ends when the work is no longer of use, with [ErrCancelled], [ErrLeaseLost], [ErrTimeout] or [ErrStopped] as the cause.
type Handler func(ctx context.Context, job *Job) (result any, err error)

// Options are a worker's choices. Each may be left out.
type Options struct {
	// URL is that of "bose serve". By default it is $BOSE_URL, or else http://127.0.0.1:8741.
	URL string
	// Token is one of the role worker. By default it is $BOSE_API_TOKEN.
	Token string
	// Concurrency is how many jobs run at once. By default it is 1.
	Concurrency int
	// Lease is how long a job stays with a worker that has gone silent. By default it is 30 seconds.
	Lease time.Duration
	// Grace is how long running jobs may go on once Run's context has ended. By default it is 30 seconds.
	Grace time.Duration
	// Log gets failures. By default it is slog.Default().
	Log *slog.Logger
	// Transport makes the requests, for a worker that needs its own certificates or proxy.
	Transport http.RoundTripper
}

const (
	// mostJobs is the most that the server takes or completes in one call.
	mostJobs = 500
	// takeWait is how long one take waits for a job. Proxies commonly allow a minute.
	takeWait = 25 * time.Second
	// reportTime is how long a stopping worker keeps trying to report, after its jobs' grace.
	reportTime = 5 * time.Second
)

// A worker is the state of one Run.
type worker struct {
	Options
	*client
	handle Handler
	// After Run's context has ended, working lasts for the grace, and reporting a little longer.
	working, reporting context.Context
	completions        chan *completion
}

// Run does the jobs of a queue until ctx ends. It then lets those that are running finish, and returns nil.
// It returns an error if the server refuses the worker, as for a wrong token.
func Run(ctx context.Context, queue string, handle Handler, options Options) error {
	options.Concurrency, options.Log = max(options.Concurrency, 1), cmp.Or(options.Log, slog.Default())
	options.Lease, options.Grace = cmp.Or(options.Lease, 30*time.Second), cmp.Or(options.Grace, 30*time.Second)
	c, err := newClient(options)
	if err != nil {
		return err
	}
	defer c.http.CloseIdleConnections()
	w := &worker{Options: options, client: c, handle: handle, completions: make(chan *completion)}
	var stopWorking, stopReporting context.CancelCauseFunc
	w.working, stopWorking = context.WithCancelCause(context.WithoutCancel(ctx))
	w.reporting, stopReporting = context.WithCancelCause(context.WithoutCancel(ctx))
	defer stopWorking(nil)
	defer stopReporting(nil)

	var completer, jobs sync.WaitGroup
	completer.Go(w.completeInBatches)
	err = w.takeJobs(ctx, queue, &jobs)
	defer time.AfterFunc(w.Grace, func() { stopWorking(ErrStopped) }).Stop()
	defer time.AfterFunc(w.Grace+reportTime, func() { stopReporting(ErrStopped) }).Stop()
	jobs.Wait()
	close(w.completions)
	completer.Wait()
	return err
}

// takeJobs asks for as many jobs as it has free slots, again and again, and starts each.
func (w *worker) takeJobs(ctx context.Context, queue string, jobs *sync.WaitGroup) error {
	busy := make(chan struct{}, w.Concurrency)
	for {
		select {
		case busy <- struct{}{}: // this only waits for a free slot
			<-busy
		case <-ctx.Done():
			return nil
		}
		ask := struct {
			Max   int     `json:"max"`
			Wait  float64 `json:"wait"`
			Lease float64 `json:"lease"`
		}{min(cap(busy)-len(busy), mostJobs), takeWait.Seconds(), w.Lease.Seconds()}
		var reply struct{ Jobs []*Job }
		err := w.insist(ctx, "/queues/"+url.PathEscape(queue)+"/take", ask, &reply)
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("cannot take jobs from %s: %w", w.shown, err)
		}
		if err != nil {
			return nil
		}
		for _, job := range reply.Jobs {
			busy <- struct{}{}
			jobs.Go(func() { w.do(job); <-busy })
		}
	}
}

func newClient(options Options) (*client, error) {
	address, err := url.Parse(strings.TrimSpace(cmp.Or(options.URL, os.Getenv(EnvURL), "http://127.0.0.1:8741")))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("the server's URL cannot be read: give one such as https://bose.example.com:8741")
	}
	address.Path, address.RawPath = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), apiPath), ""
	token := strings.TrimSpace(cmp.Or(options.Token, os.Getenv(EnvToken)))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fmt.Errorf(`a worker needs a token: make one with "bose token add NAME --role worker", and put it alone in %s`, EnvToken)
	}
	transport := options.Transport
	if transport == nil {
		transport = &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 16, IdleConnTimeout: 30 * time.Second, ExpectContinueTimeout: time.Second}
	}
	return &client{
		base: address.String() + apiPath, shown: address.Redacted(), token: token, log: options.Log,
		// A redirect would turn a POST into a GET.
		http: &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}, nil
}
