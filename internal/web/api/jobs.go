package api

import (
	"bytes"
	"encoding/json"
	"net/http"
	"time"

	"github.com/bose-workflow/bose/internal/ops/queues"
)

// The lease of a job, in seconds.
const (
	usualLease    = 30
	shortestLease = 0.1
	longestLease  = 24 * 3600
)

func fromSeconds(seconds float64) time.Duration {
	return time.Duration(min(seconds, 1e9) * float64(time.Second))
}

func takeJobs(c *call) error {
	body := struct {
		Max   int     `json:"max"`
		Wait  float64 `json:"wait"`
		Lease float64 `json:"lease"`
	}{Max: 1, Lease: usualLease}
	switch err := c.decode(&body); {
	case err != nil:
		return err
	case body.Max < 1 || body.Max > queues.MaxJobs:
		return invalid("max is %d: give a whole number from 1 to %d", body.Max, queues.MaxJobs)
	case body.Wait < 0 || body.Wait > longestWait:
		return invalid("wait is %g: give seconds from 0 to %d", body.Wait, longestWait)
	case body.Lease < shortestLease || body.Lease > longestLease:
		return invalid("lease is %g: give seconds from %g to %d", body.Lease, shortestLease, longestLease)
	}
	ask := queues.Ask{Max: body.Max, Wait: fromSeconds(body.Wait), Lease: fromSeconds(body.Lease)}
	c.allow(ask.Wait)
	jobs, err := queues.Take(c.r.Context(), c.ops, c.id(), ask)
	if c.r.Context().Err() != nil && jobs != nil { // the server is stopping, and the worker will ask again
		err = nil
	}
	return c.reply(http.StatusOK, map[string][]queues.Job{"jobs": jobs}, err)
}

type completeJobBody struct {
	Result json.RawMessage `json:"result"`
}

func completeJob(c *call, body completeJobBody) error {
	return c.reply(http.StatusOK, struct{}{}, queues.Complete(c.r.Context(), c.ops, queues.Completion{ID: c.id(), Result: body.Result}))
}

type completeJobsBody struct {
	Jobs json.RawMessage `json:"jobs"`
}

func completeJobs(c *call, body completeJobsBody) error {
	var done []queues.Completion
	decoder := json.NewDecoder(bytes.NewReader(body.Jobs))
	decoder.DisallowUnknownFields() // a misspelt "result" must not complete its job with null
	if decoder.Decode(&done) != nil {
		return invalid(`the member "jobs" takes an array of objects, each with an "id" and a "result" and nothing else`)
	}
	lost, err := queues.CompleteAll(c.r.Context(), c.ops, done)
	return c.reply(http.StatusOK, map[string][]string{"lost": lost}, err)
}

func failJob(c *call) error {
	body := struct {
		Error      string  `json:"error"`
		Retry      bool    `json:"retry"`
		RetryAfter float64 `json:"retry_after"`
	}{Retry: true}
	if err := c.decode(&body); err != nil {
		return err
	}
	if body.RetryAfter < 0 {
		return invalid("retry_after is %g: give seconds from 0", body.RetryAfter)
	}
	failure := queues.Failure{Error: body.Error, Final: !body.Retry, RetryAfter: fromSeconds(body.RetryAfter)}
	return c.reply(http.StatusOK, struct{}{}, queues.Fail(c.r.Context(), c.ops, c.id(), failure))
}

type heartbeatBody struct {
	Progress json.RawMessage `json:"progress"`
}

func heartbeat(c *call, body heartbeatBody) error {
	cancelled, err := queues.Heartbeat(c.r.Context(), c.ops, c.id(), body.Progress)
	return c.reply(http.StatusOK, map[string]bool{"cancelled": cancelled}, err)
}
