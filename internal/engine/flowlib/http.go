package flowlib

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

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/httpcall"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/quote"
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang"
)

func flowHTTP(c call) (lang.Value, error) {
	address, err := template("URL", c.Arg(0))
	if err != nil {
		return undef, err
	}
	if !utf8.ValidString(string(address)) {
		return undef, errors.New("the URL is not valid UTF-8: use url:: for its parts")
	}
	spec := model.CommandSpec{URL: string(address), Timeout: httpcall.DefaultTimeout}
	spec.Headers, err = requestHeaders(c.Option("headers"))
	if err != nil {
		return undef, err
	}
	if err := addBasicAuth(&spec, c.Option("auth")); err != nil {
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
		return undef, fmt.Errorf("%q is no HTTP method: give one such as POST", draft.Label(spec.Method))
	}
	subject, err := requestName(spec.Method, address)
	if err != nil {
		return undef, err
	}
	return c.await(model.HTTP, spec, state.Wait{Kind: model.WaitHTTP, Subject: draft.Label(subject)})
}

// requestName checks a URL and names the request. A URL with a secret before its
// path can be checked only when it is read, and goes by the secret's name.
func requestName(method string, address secret.Template) (string, error) {
	u, err := httpcall.ParseURL(address.String())
	switch name := address.FirstName(); {
	case err == nil:
		return httpcall.Name(method, u), nil
	case name != "":
		return method + " " + secret.Placeholder(name), nil
	}
	return "", err
}

// addBasicAuth reads "user:password", or [user, password].
func addBasicAuth(spec *model.CommandSpec, auth lang.Value) error {
	if !auth.Defined() {
		return nil
	}
	if hasHeader(spec, "Authorization") {
		return errors.New("give auth: or an Authorization header, but not both")
	}
	pair, err := credentials(auth)
	if err != nil {
		return err
	}
	encoded := secret.Literal(quote.Base64(pair.String()))
	if pair.FirstName() != "" {
		encoded, err = pair.Encoded(secret.Base64)
	}
	spec.Headers = append(spec.Headers, model.Header{Name: "Authorization", Value: "Basic " + string(encoded)})
	return err
}

func credentials(auth lang.Value) (secret.Template, error) {
	errForm := errors.New(`give auth: as [user, password], with no colon in the user, or as "user:password"`)
	if auth.Kind() != lang.KindContainer {
		if !auth.IsSecret() && !strings.Contains(auth.Text(), ":") {
			return "", errForm
		}
		return auth.Template(), nil
	}
	user, password := auth.Get("0"), auth.Get("1")
	if auth.Get("user").Defined() {
		user, password = auth.Get("user"), auth.Get("password")
	}
	if auth.Len() != 2 || !user.Defined() || !password.Defined() || strings.Contains(user.Text(), ":") {
		return "", errForm
	}
	first, badUser := template("user", user)
	second, badPassword := template("password", password)
	return first + ":" + second, cmp.Or(badUser, badPassword)
}

func hasHeader(spec *model.CommandSpec, name string) bool {
	return slices.ContainsFunc(spec.Headers, func(h model.Header) bool { return strings.EqualFold(h.Name, name) })
}

func (c call) requestBody(spec *model.CommandSpec) (given bool, err error) {
	body, data := c.Option("body"), c.Option("json")
	var input secret.Template
	var mediaType string
	switch {
	case body.Defined() && data.Defined():
		return false, errors.New("give body: or json:, but not both")
	case data.Defined():
		body, err = c.json("body", data)
		input, mediaType = body.Template(), "application/json"
	case body.Defined():
		input, err = template("body", body)
		mediaType = mediaTypeOf(input.Sample())
	}
	spec.Input = []byte(input)
	if input != "" && !hasHeader(spec, "Content-Type") {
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
		line, err := template("header "+draft.Label(name), item)
		if err != nil {
			return nil, err
		}
		content := string(line)
		if lang.Text(name).IsNumber() {
			var found bool
			name, content, found = strings.Cut(content, ":")
			if !found {
				return nil, errors.New(`a header has no name: give the headers as ["Name": "value"]`)
			}
			name = secret.Template(name).String()
		}
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf("%q cannot be the name of a header", draft.Label(name))
		}
		if !httpguts.ValidHeaderFieldValue(content) || !utf8.ValidString(content) {
			return nil, fmt.Errorf("the header %s holds a line break, a control character or invalid UTF-8: encode its value", draft.Label(name))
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
