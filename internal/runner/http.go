package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strconv"
	"time"

	"github.com/bose-workflow/bose/internal/httpcall"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

var client = &http.Client{
	Transport: httpcall.Transport,
	// Redirects are not followed: that would turn a POST into a GET, and report the GET's success.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// request makes one try of a flow_http.
func (r *Runner) request(ctx context.Context, l outbox.Launch, mask secret.Mask, sent func()) attempt {
	a := attempt{CallResult: model.CallResult{Status: -1}, subject: "HTTP request"}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: sent})
	req, err := httpcall.NewRequest(ctx, cmp.Or(l.Spec.Method, http.MethodGet), l.Spec.URL, bytes.NewReader(l.Spec.Input))
	if err != nil {
		return a.failedForGood(fmt.Errorf("the request is malformed: %w", err))
	}
	a.subject = httpcall.Name(req.Method, req.URL)
	for _, h := range l.Spec.Headers {
		req.Header.Add(h.Name, h.Value)
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	for name, value := range map[string]string{"Idempotency-Key": l.Key, "User-Agent": "bose"} {
		if req.Header.Get(name) == "" {
			req.Header.Set(name, value)
		}
	}

	reply, err := client.Do(req)
	if err != nil {
		return a.failed(cmp.Or(context.Cause(ctx), httpcall.WithoutURL(err)))
	}
	defer reply.Body.Close()
	limit := r.cfg.Limits.CommandOutput
	body, err := io.ReadAll(io.LimitReader(reply.Body, int64(limit)+1))
	if err != nil {
		return a.failed(cmp.Or(context.Cause(ctx), fmt.Errorf("the reply broke off: %w", err)))
	}
	a.Status, a.Output = reply.StatusCode, mask.Piece(body[:min(len(body), limit)], len(body) > limit)
	for _, name := range slices.Sorted(maps.Keys(reply.Header)) {
		for _, value := range reply.Header[name] {
			a.Headers = append(a.Headers, model.Header{Name: name, Value: mask.Text(value)})
		}
	}
	switch {
	case a.Status == http.StatusTooManyRequests || a.Status >= http.StatusInternalServerError:
		a.notUntil = retryAfter(reply.Header)
		return a.failed(errors.New(httpcall.Answered(a.Status)))
	case len(body) > limit:
		a.Output = nil
		return a.failedForGood(r.errTooLong("the reply"))
	}
	return a
}

// retryAfter reads that header, which holds seconds or a date by the server's clock.
func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		return until.Sub(sent)
	}
	return time.Until(until)
}
