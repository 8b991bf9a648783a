package httpcall

import (
	"crypto/tls"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Transport sends each request once.
//
// When a kept connection closes without a reply, net/http sends the request again, although the server may have
// acted on it. It does so only for the methods that read, and for a request with one of two headers.
// So those methods get a new connection, and the headers a spelling that net/http does not look for.
var Transport http.RoundTripper = once{fresh: newTransport(false), kept: newTransport(true)}

type once struct{ fresh, kept *http.Transport }

var (
	readingMethods = []string{http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace}
	keyHeaders     = []string{"Idempotency-Key", "X-Idempotency-Key"}
)

func newTransport(keep bool) *http.Transport {
	return &http.Transport{
		Proxy:             http.ProxyFromEnvironment,
		DisableKeepAlives: !keep,
		// This is well below any usual server's own limit, so that none closes a connection just as it is used again.
		IdleConnTimeout:        250 * time.Millisecond,
		MaxIdleConnsPerHost:    512,
		ForceAttemptHTTP2:      true,
		TLSClientConfig:        &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(0)},
		TLSHandshakeTimeout:    30 * time.Second,
		MaxResponseHeaderBytes: 256 << 10,
	}
}

func (o once) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == "" || slices.Contains(readingMethods, request.Method) {
		return o.fresh.RoundTrip(request)
	}
	request = new(*request)
	request.Header = maps.Clone(request.Header)
	for _, name := range keyHeaders {
		if values, found := request.Header[name]; found {
			delete(request.Header, name)
			request.Header[strings.ToLower(name)] = values
		}
	}
	return o.kept.RoundTrip(request)
}
