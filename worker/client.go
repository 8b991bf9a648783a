package worker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"time"
)

const (
	apiPath = "/api/v1"
	// patience is how long a reply may take, after which the connection is taken to be dead.
	patience = takeWait + 20*time.Second
	// longestPause is where the pauses between tries to reach the server stop growing.
	longestPause = 5 * time.Second
)

// A client calls the server's API.
type client struct {
	base, shown, token string
	http               *http.Client
	log                *slog.Logger
}

// A refusal is a reply that asking again would not change.
type refusal struct {
	status  int
	Message string `json:"error"`
}

func (r *refusal) Error() string { return r.Message }

// statusOf gives the status of a refusal, or 0 for any other error.
func statusOf(err error) int {
	if r, is := errors.AsType[*refusal](err); is {
		return r.status
	}
	return 0
}

// encode writes JSON without the escapes for HTML, which would count against the server's limits.
func encode(v any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return text.Bytes(), err
}

// post makes one call.
func (c *client) post(ctx context.Context, path string, body, reply any) error {
	text, err := encode(body)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	if len(text) > batchBytes { // so that a refusal of its size is heard, and not lost with the connection
		request.Header.Set("Expect", "100-continue")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	status := response.StatusCode
	if status == http.StatusOK {
		return json.Unmarshal(content, reply)
	}
	r := &refusal{status: status}
	_ = json.Unmarshal(content, r) // a proxy's page is no JSON
	r.Message = cmp.Or(r.Message, "the server answered "+response.Status)
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
		return errors.New(r.Message)
	}
	return r
}

// insist repeats a call until the server answers or refuses it, or ctx ends. Every call of a worker's is safe to repeat.
func (c *client) insist(ctx context.Context, path string, body, reply any) error {
	said := ""
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		err := c.post(ctx, path, body, reply)
		if err == nil && said != "" {
			c.log.Info("the server is back", "url", c.shown)
		}
		if err == nil || statusOf(err) != 0 || ctx.Err() != nil {
			return err
		}
		if err.Error() != said {
			said = err.Error()
			c.log.Warn("waiting for the server", "url", c.shown, "error", err)
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		}
	}
}
