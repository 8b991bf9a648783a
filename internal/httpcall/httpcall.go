// Package httpcall holds what flow_http and curl have in common: how a URL is
// read and named, and a transport that sends each request once.
package httpcall

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/lazy"
)

// DefaultTimeout bounds a request whose script gives no timeout.
const DefaultTimeout = 5 * time.Minute

// The text of a URL is left out of its error, as it may hold a password.
var errBadURL = errors.New("the URL is not valid: write http://host/path or https://host/path, and use url:: for its parts")

var (
	// urlParts matches the scheme with the host, the path, and the query. The fragment is never sent.
	urlParts = lazy.Regexp(`^([^/?#]*//[^/?#]*)([^?#]*)([^#]*)`)
	// pathStrays also matches a percent sign, with the digits that make it an escape.
	pathStrays  = lazy.Regexp("%[[:xdigit:]]{2}|[% \"<>\\\\^`{|}[:^ascii:]]")
	queryStrays = lazy.Regexp(`[ "<>[:^ascii:]]`)
)

// ParseURL reads an http or https URL. As a browser does, it escapes what
// cannot stand in a request line, and keeps the escapes that are there.
func ParseURL(address string) (*url.URL, error) {
	parts := urlParts().FindStringSubmatch(strings.TrimSpace(address))
	if parts == nil {
		return nil, errBadURL
	}
	u, err := url.Parse(parts[1] + pathStrays().ReplaceAllStringFunc(parts[2], escape) + queryStrays().ReplaceAllStringFunc(parts[3], escape))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, errBadURL
	}
	return u, nil
}

func escape(stray string) string {
	if stray[0] == '%' && len(stray) > 1 {
		return stray
	}
	return url.PathEscape(stray)
}

// Name is how logs, errors and pictures call a request. The user, the path and
// the query of a URL may each hold a secret, so it has none of them.
func Name(method string, u *url.URL) string { return method + " " + u.Scheme + "://" + u.Host }

// NewRequest makes a request for [Transport].
func NewRequest(ctx context.Context, method, address string, body io.Reader) (*http.Request, error) {
	u, err := ParseURL(address)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, u.String(), body)
	return request, WithoutURL(err)
}

// WithoutURL gives the cause of an error of net/http, whose own text quotes the URL.
func WithoutURL(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return quoting.Err
	}
	return err
}

// Succeeded says whether a status means that the request was carried out.
func Succeeded(status int) bool { return status/100 == 2 }

// Answered words a status for an error.
func Answered(status int) string {
	return strings.TrimSpace(fmt.Sprintf("the server answered %d %s", status, http.StatusText(status)))
}

// Unread words a failing status of which the script takes no notice.
func Unread(status int) string {
	return Answered(status) + ", and the script does not read the reply's status"
}
