package stdlib

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

const (
	curlEx     = "CurlEx"
	headerType = "http header"
	// maxTimeout keeps timeout: within what a time.Duration holds.
	maxTimeout = 365 * 24 * time.Hour
)

func curlModule() builtin.Module {
	return builtin.Module{
		Classes: []builtin.Class{{Name: curlEx}},
		Funcs:   []builtin.Func{{Name: "curl", Run: throwing(curlEx, curl), Effect: true}},
		Codecs: []builtin.Codec{{TypeName: headerType, Restore: func(_ *builtin.Host, saved []value.Value) (value.Native, error) {
			if len(saved) != 1 {
				return nil, errDamaged
			}
			return &responseHeader{saved[0].Text()}, nil
		}}},
	}
}

func curl(c *builtin.Call) (value.Value, error) {
	request, err := newRequest(c)
	if err != nil {
		return value.Undef, err
	}
	ctx := c.Context
	if seconds := c.Option("timeout").Float(); seconds > 0 {
		var cancel context.CancelFunc
		limit := time.Duration(min(seconds, maxTimeout.Seconds()) * float64(time.Second))
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("timed out after %g s", seconds))
		defer cancel()
	}
	result, err := exchange(c, request.WithContext(ctx))
	if err == nil {
		return result, nil
	}
	// The user part and the query of a URL may hold secrets, and url.Error quotes them.
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	target := url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: request.URL.Path}
	return value.Undef, fmt.Errorf("%s %.300s: %w", request.Method, target.String(), err)
}

func newRequest(c *builtin.Call) (*http.Request, error) {
	if err := checkOptions(c, "method", "headers", "body", "timeout"); err != nil {
		return nil, err
	}
	if len(c.Args) > 1 {
		return nil, errors.New(`the arguments after the URL are named: curl(url, method: "POST", body: text)`)
	}
	body, err := scalarText("body:", c.Option("body"))
	if err != nil {
		return nil, fmt.Errorf("%w; json_dump makes text of it", err)
	}
	method := strings.ToUpper(c.Option("method").Text())
	if method == "" && c.Option("body").Defined() {
		method = http.MethodPost
	}
	address := strings.TrimSpace(c.Arg(0).Text())
	if !strings.Contains(address, "://") { // as the curl program does
		address = "http://" + address
	}
	if target, err := url.Parse(address); err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil, errors.New("the URL is not of the form http://host/path or https://host/path; write url::v for a part with special characters")
	}
	request, err := http.NewRequest(method, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = escapeStrays(request.URL.RawQuery)
	request.Header.Set("User-Agent", "bose")
	if body != "" {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return request, addHeaders(request, c.Option("headers"))
}

// escapeStrays escapes the spaces and non-ASCII bytes of a query, which
// net/http would send as they are.
func escapeStrays(query string) string {
	var b strings.Builder
	for _, c := range []byte(query) {
		if c > ' ' && c <= '~' {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return b.String()
}

// addHeaders takes [name => text] or ["name: text"]. The transport refuses a
// line break in either part, without quoting the text.
func addHeaders(request *http.Request, headers value.Value) error {
	if headers.Defined() && !isContainer(headers) {
		return errors.New(`headers: must be a container such as ["Accept" => "text/csv"]`)
	}
	given := http.Header{}
	for key, v := range headers.Table().All() {
		name := key.Text()
		text, err := scalarText("a header", v)
		if err != nil {
			return err
		}
		if key.IsInt() {
			var found bool
			if name, text, found = strings.Cut(text, ":"); !found {
				return fmt.Errorf(`item %d of headers: is not of the form "Name: text"`, key.Int())
			}
		}
		given.Add(name, strings.Trim(text, " \t"))
	}
	for name, texts := range given {
		request.Header[name] = texts
	}
	if host := given.Get("Host"); host != "" {
		request.Host = host
	}
	return nil
}

func exchange(c *builtin.Call, request *http.Request) (value.Value, error) {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return value.Undef, err
	}
	defer response.Body.Close()
	size := response.ContentLength
	if request.Method == http.MethodHead {
		size = 0
	}
	body, err := readText(c, "the response", response.Body, size)
	if err != nil {
		return value.Undef, err
	}
	var header strings.Builder
	fmt.Fprintf(&header, "%s %s\r\n", response.Proto, response.Status)
	_ = response.Header.Write(&header) // a Builder takes anything
	result := value.NewTable()
	result.SetField("body", value.Text(body))
	result.SetField("status", value.Int(int64(response.StatusCode)))
	result.SetField("header", value.NewNative(&responseHeader{header.String()}))
	return result.Value(), c.Alloc(len(body) + header.Len())
}

// A responseHeader is the header's text, as libcurl gives it, and also answers
// to the names of its fields in any letter case.
type responseHeader struct{ text string }

func (h *responseHeader) TypeName() string             { return headerType }
func (h *responseHeader) Text() string                 { return h.text }
func (h *responseHeader) Size() (int, value.Native)    { return len(h.text), nil }
func (h *responseHeader) Save() ([]value.Value, error) { return []value.Value{value.Text(h.text)}, nil }

func (h *responseHeader) List(*builtin.Call) (*value.Table, error) {
	fields := value.NewTable()
	_, lines, _ := strings.Cut(h.text, "\r\n")
	for line := range strings.Lines(lines) {
		name, text, _ := strings.Cut(strings.TrimSuffix(line, "\r\n"), ": ")
		name = strings.ToLower(name)
		joined := value.Text(text)
		if earlier := fields.Field(name); earlier.Defined() {
			joined, _ = value.Append(earlier, ", "+text)
		}
		fields.SetField(name, joined)
	}
	return fields, nil
}

func (h *responseHeader) Get(c *builtin.Call, key value.Value) (value.Value, bool, error) {
	fields, err := h.List(c)
	v := fields.Field(strings.ToLower(key.Text()))
	return v, v.Defined(), err
}
