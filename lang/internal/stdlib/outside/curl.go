package outside

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/httpcall"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

const (
	headerType = "http header"
	// maxTimeout keeps timeout: within what a time.Duration holds.
	maxTimeout = 365 * 24 * time.Hour
)

var curlModule = builtin.Module{
	Throws: "CurlEx",
	Funcs: []builtin.Func{{
		Usage: "curl(url, method:, headers:, body:, timeout:, encoding:)", Help: "Makes one HTTP request at once, and gives its status, header and body.",
		Run: revealingOptions(curl), Effect: true,
	}},
	Codecs: []builtin.Codec{{TypeName: headerType, Saves: 1, Restore: func(_ *builtin.Host, saved []value.Value) (value.Native, error) {
		return &responseHeader{saved[0].Text()}, nil
	}}},
}

func curl(c *builtin.Call) (value.Value, error) {
	request, err := newRequest(c)
	if err != nil {
		return value.Undef, err
	}
	input, err := builtin.RecoderFor(c.Option("encoding"))
	if err != nil {
		return value.Undef, err
	}
	ctx, seconds := c.Context, httpcall.DefaultTimeout.Seconds()
	if timeout := c.Option("timeout"); timeout.Defined() || timeout.IsNull() {
		number, err := timeout.CheckedNumber()
		if err != nil {
			return value.Undef, fmt.Errorf("timeout: %w", err)
		}
		seconds = number.Float()
	}
	if seconds > 0 {
		var cancel context.CancelFunc
		limit := time.Duration(min(seconds, maxTimeout.Seconds()) * float64(time.Second))
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("timed out after %g s", seconds))
		defer cancel()
	}
	result, err := exchange(c, request.WithContext(ctx), input)
	if err != nil {
		return value.Undef, fmt.Errorf("%.300s: %w", httpcall.Name(request.Method, request.URL), httpcall.WithoutURL(err))
	}
	return result, nil
}

func newRequest(c *builtin.Call) (*http.Request, error) {
	body, err := builtin.ScalarText("body:", c.Option("body"))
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
	request, err := httpcall.NewRequest(c.Context, method, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "bose")
	if body != "" {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return request, addHeaders(request, c.Option("headers"))
}

// addHeaders takes [name => text] or ["name: text"]. The transport refuses a
// line break in either part, without quoting the text.
func addHeaders(request *http.Request, headers value.Value) error {
	if headers.Defined() && !builtin.IsContainer(headers) {
		return errors.New(`headers: must be a container such as ["Accept" => "text/csv"]`)
	}
	given := http.Header{}
	for key, v := range headers.Table().All() {
		name := key.Text()
		text, err := builtin.ScalarText("a header", v)
		if err != nil {
			return err
		}
		if key.IsInt() {
			var found bool
			name, text, found = strings.Cut(text, ":")
			if !found {
				return fmt.Errorf(`item %d of headers: is not of the form "Name: text"`, key.Int())
			}
		}
		given.Add(name, strings.Trim(text, " \t"))
	}
	maps.Copy(request.Header, given)
	if host := given.Get("Host"); host != "" {
		request.Host = host
	}
	return nil
}

var curlClient = &http.Client{Transport: httpcall.Transport, CheckRedirect: checkRedirect}

// checkRedirect keeps the first URL and the script's headers, which may hold
// secrets, from the servers that the script did not name.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	const most = 10
	first := earlier[0]
	if len(earlier) >= most {
		return fmt.Errorf("stopped after %d redirects", most)
	}
	if next.Response.StatusCode == http.StatusMovedPermanently && next.Method != earlier[len(earlier)-1].Method {
		return http.ErrUseLastResponse // the POST was not carried out, and a GET in its place would pass for it
	}
	if first.Header.Get("Referer") == "" {
		next.Header.Del("Referer")
	}
	if next.URL.Hostname() != first.URL.Hostname() || first.URL.Scheme == "https" && next.URL.Scheme != "https" {
		maps.DeleteFunc(next.Header, func(name string, _ []string) bool { return !slices.Contains(harmlessHeaders, name) })
	}
	return nil
}

var harmlessHeaders = []string{"Accept", "Accept-Encoding", "Accept-Language", "Content-Encoding", "Content-Type", "Idempotency-Key", "Range", "User-Agent"}

func exchange(c *builtin.Call, request *http.Request, input builtin.Recoder) (value.Value, error) {
	response, err := curlClient.Do(request)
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
	mask := echoMask(c)
	if !httpcall.Succeeded(response.StatusCode) && !c.MayRead("status", "header") {
		return value.Undef, builtin.DetailedError{Err: errors.New(httpcall.Unread(response.StatusCode)), Members: []builtin.Member{
			{Name: "status", Value: value.Int(int64(response.StatusCode))}, {Name: "body", Value: value.Text(mask.Text(body))},
		}}
	}
	text, err := input.Text(c, body)
	if err != nil {
		return value.Undef, fmt.Errorf(`the reply, of status %d, cannot be read: %w; encoding: "binary" keeps its bytes`, response.StatusCode, err)
	}
	result := value.NewTable()
	result.SetField("body", value.Text(mask.Text(text.Text())))
	result.SetField("status", value.Int(int64(response.StatusCode)))
	result.SetField("header", value.NewNative(&responseHeader{mask.Text(header.String())}))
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
	cookies := value.NewTable()
	_, lines, _ := strings.Cut(h.text, "\r\n")
	for line := range strings.Lines(lines) {
		name, text, _ := strings.Cut(strings.TrimSuffix(line, "\r\n"), ": ")
		name = strings.ToLower(name)
		if name == "set-cookie" {
			cookies.Push(value.Text(text))
		}
		joined := value.Text(text)
		if earlier := fields.Field(name); earlier.Defined() {
			joined, _ = value.Append(earlier, ", "+text)
		}
		fields.SetField(name, joined)
	}
	if cookies.Len() > 0 { // a cookie may hold a comma, so each is an item too
		cookies.SetScalar(fields.Field("set-cookie"))
		fields.SetField("set-cookie", cookies.Value())
	}
	return fields, nil
}

func (h *responseHeader) Get(c *builtin.Call, key value.Value) (value.Value, bool, error) {
	fields, err := h.List(c)
	v := fields.Field(strings.ToLower(key.Text()))
	return v, v.Defined(), err
}
