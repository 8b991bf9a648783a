package httpcall

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestARequestWhoseReplyIsLostIsNotSentAgain(t *testing.T) {
	transport := once{fresh: newTransport(false), kept: newTransport(true)}
	transport.kept.IdleConnTimeout = 0 // however slow this machine is
	for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodDelete} {
		for _, header := range keyHeaders {
			var arrived atomic.Int32
			clients := make(chan string, 10)
			server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				clients <- r.RemoteAddr
				if r.Header.Get(header) != "k" {
					t.Errorf("%s came without %s", method, header)
				}
				if arrived.Add(1) == 2 {
					panic(http.ErrAbortHandler)
				}
			}))
			send := func() error {
				request, _ := NewRequest(t.Context(), method, server.URL, strings.NewReader(""))
				request.Header.Set(header, "k")
				reply, err := transport.RoundTrip(request)
				if err == nil {
					_, _ = io.Copy(io.Discard, reply.Body)
					err = reply.Body.Close()
				}
				return err
			}
			first, second := send(), send()
			server.Close()
			if first != nil || second == nil || arrived.Load() != 2 {
				t.Fatalf("%s with %s: got %v and %v, and %d requests arrived", method, header, first, second, arrived.Load())
			}
			one, other := <-clients, <-clients
			if reads := method == http.MethodGet || method == http.MethodHead; reads == (one == other) {
				t.Errorf("%s came from %s and then from %s", method, one, other)
			}
		}
	}
}
