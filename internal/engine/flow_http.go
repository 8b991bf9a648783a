package engine

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

func flowHTTP(c call) (lang.Value, error) {
	address, err := text("URL", c.Arg(0))
	if err != nil {
		return undef, err
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || !utf8.ValidString(address) {
		// The text is left out, as it may hold a password.
		return undef, errors.New("the URL is not valid: write http://host/path or https://host/path, and use url:: for its parts")
	}
	spec := model.CommandSpec{URL: address}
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
	// The user and the query may hold secrets, so the log names neither.
	subject := clip(spec.Method+" "+u.Scheme+"://"+u.Host+u.EscapedPath(), maxLabel)
	return c.await(model.HTTP, spec, wait{kind: model.WaitHTTP, subject: subject})
}

func (c call) requestBody(spec *model.CommandSpec) (given bool, err error) {
	body, json := c.Option("body"), c.Option("json")
	var input string
	switch {
	case body.Defined() && json.Defined():
		return false, errors.New("give body: or json:, but not both")
	case json.Defined():
		input, err = c.data("body", json)
		if !slices.ContainsFunc(spec.Headers, func(h model.Header) bool { return strings.EqualFold(h.Name, "Content-Type") }) {
			spec.Headers = append(spec.Headers, model.Header{Name: "Content-Type", Value: "application/json"})
		}
	default:
		input, err = text("body", body)
	}
	spec.Input = []byte(input)
	return body.Defined() || json.Defined(), err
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
func replyHeaders(headers []model.Header) lang.Value {
	record := lang.Record()
	for _, header := range headers {
		name, content := strings.ToLower(header.Name), header.Value
		if earlier := record.Get(name); earlier.Defined() {
			content = earlier.Text() + ", " + content
		}
		record.Set(name, lang.Text(content))
	}
	return record
}
