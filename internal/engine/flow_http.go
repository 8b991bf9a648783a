package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/bose-workflow/bose/internal/httpcall"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

func flowHTTP(c call) (lang.Value, error) {
	address, err := text("URL", c.Arg(0))
	if err != nil {
		return undef, err
	}
	u, err := httpcall.ParseURL(address)
	if err != nil {
		return undef, err
	}
	if !utf8.ValidString(address) {
		return undef, errors.New("the URL is not valid UTF-8: use url:: for its parts")
	}
	spec := model.CommandSpec{URL: address, Timeout: httpcall.DefaultTimeout}
	if spec.Headers, err = requestHeaders(c.Option("headers")); err != nil {
		return undef, err
	}
	hasBody, err := c.requestBody(&spec)
	if err != nil {
		return undef, err
	}
	usual := "GET"
	if hasBody {
		usual = "POST"
	}
	spec.Method = cmp.Or(strings.ToUpper(c.Option("method").Text()), usual)
	if !httpguts.ValidHeaderFieldName(spec.Method) {
		return undef, fmt.Errorf("%q is no HTTP method: give one such as POST", clip(spec.Method, maxLabel))
	}
	subject := clip(httpcall.Name(spec.Method, u), maxLabel)
	return c.await(model.HTTP, spec, wait{kind: model.WaitHTTP, subject: subject})
}

// withoutPath cuts the subject of an HTTP wait after the host. Format 1 stored the path too.
func withoutPath(subject string) string {
	scheme, rest, _ := strings.Cut(subject, "://")
	host, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + host
}

func (c call) requestBody(spec *model.CommandSpec) (given bool, err error) {
	body, data := c.Option("body"), c.Option("json")
	var input, mediaType string
	switch {
	case body.Defined() && data.Defined():
		return false, errors.New("give body: or json:, but not both")
	case data.Defined():
		input, err = c.data("body", data)
		mediaType = "application/json"
	case body.Defined():
		input, err = text("body", body)
		mediaType = mediaTypeOf(input)
	}
	spec.Input = []byte(input)
	isType := func(h model.Header) bool { return strings.EqualFold(h.Name, "Content-Type") }
	if input != "" && !slices.ContainsFunc(spec.Headers, isType) {
		spec.Headers = append(spec.Headers, model.Header{Name: "Content-Type", Value: mediaType})
	}
	return body.Defined() || data.Defined(), err
}

var formBody = regexp.MustCompile(`^[\w.%\[\]-]+=[^&\s]*(&[\w.%\[\]-]+=[^&\s]*)*$`)

// mediaTypeOf gives the Content-Type of a body for which the script names none.
func mediaTypeOf(body string) string {
	switch {
	case strings.ContainsAny(body, "{[") && json.Valid([]byte(body)):
		return "application/json"
	case formBody.MatchString(body):
		return "application/x-www-form-urlencoded"
	}
	return http.DetectContentType([]byte(body))
}

// requestHeaders reads ["Name": "value"], or an array of "Name: value".
func requestHeaders(v lang.Value) ([]model.Header, error) {
	if v.Defined() && v.Kind() != lang.KindContainer {
		return nil, errors.New(`give the headers as ["Name": "value"]`)
	}
	var headers []model.Header
	for name, item := range v.All() {
		content, err := text("header "+clip(name, maxLabel), item)
		if err != nil {
			return nil, err
		}
		if lang.Text(name).IsNumber() {
			var found bool
			if name, content, found = strings.Cut(content, ":"); !found {
				return nil, errors.New(`a header has no name: give the headers as ["Name": "value"]`)
			}
		}
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf("%q cannot be the name of a header", clip(name, maxLabel))
		}
		if !httpguts.ValidHeaderFieldValue(content) || !utf8.ValidString(content) {
			return nil, fmt.Errorf("the header %s holds a line break, a control character or invalid UTF-8: encode its value", clip(name, maxLabel))
		}
		headers = append(headers, model.Header{Name: name, Value: strings.Trim(content, " \t")})
	}
	return headers, nil
}

// replyHeaders gives the headers by their names in lower case, with repeated ones joined.
// A cookie may hold a comma, so set-cookie also has each cookie as an item.
func replyHeaders(headers []model.Header) lang.Value {
	record := lang.Record()
	var cookies []lang.Value
	for _, header := range headers {
		name, content := strings.ToLower(header.Name), header.Value
		if name == "set-cookie" {
			cookies = append(cookies, lang.Text(content))
		}
		if earlier := record.Get(name); earlier.Defined() {
			content = earlier.Text() + ", " + content
		}
		record.Set(name, lang.Text(content))
	}
	if len(cookies) > 0 {
		record.Set("set-cookie", lang.List(cookies...).WithText(record.Get("set-cookie").Text()))
	}
	return record
}
