// Package hooks serves POST /hooks/NAME, where providers deliver webhooks. A delivery's
// signature stands in for a token. Any status but 200 means that it should be sent again.
package hooks

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/webhooks"
)

type server struct {
	ops *ops.Ops
	log *slog.Logger
}

// New gives the handler of the paths under [webhooks.Route]. The log gets what is refused or kept, and never a body.
func New(o *ops.Ops, log *slog.Logger) http.Handler { return server{o, log} }

func (s server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, http.StatusMethodNotAllowed, "a webhook takes POST")
		return
	}
	name := strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, webhooks.Route), "/")
	log := s.log.With("webhook", fmt.Sprintf("%.70s", name))
	body, err := s.readBody(w, r)
	var taken webhooks.Taken
	if err == nil {
		taken, err = webhooks.Receive(r.Context(), s.ops, name, r.Header, body)
	}
	refusal, isRefusal := errors.AsType[*ops.Error](err)
	switch {
	case err == nil:
		if taken.Kept != "" && !taken.Repeat {
			log.Warn("no process took a delivery, so it is kept: bose webhook kept lists it", "delivery", taken.Delivery, "cause", taken.Kept)
		}
		reply(w, http.StatusOK, taken)
	case errors.Is(err, webhooks.ErrUnverified):
		log.Warn("a delivery was refused", "error", err)
		refuse(w, http.StatusUnauthorized, err.Error())
	case isRefusal:
		log.Warn("a delivery was refused", "error", err)
		refuse(w, refusal.Kind.HTTPStatus(), refusal.Message)
	default: // the cause may name hosts, paths and secrets
		log.Error("a delivery could not be taken", "error", err)
		refuse(w, http.StatusServiceUnavailable, "the delivery could not be taken: send it again; the server's log has the cause")
	}
}

func (s server) readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	limit := int64(s.ops.Settings.Limits.Trigger)
	tooLarge := ops.Refuse(ops.TooLarge, "the body has more than %d bytes: raise [limits] trigger, and send it again", limit)
	if r.ContentLength > limit {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, is := errors.AsType[*http.MaxBytesError](err); is {
		return nil, tooLarge
	}
	if err != nil {
		return nil, ops.Refuse(ops.Invalid, "the body did not arrive whole, or in time: send it again")
	}
	return body, nil
}

func refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, map[string]string{"error": message})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a sender that has gone will send it again
}
