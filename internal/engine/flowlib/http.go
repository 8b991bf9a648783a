package flowlib

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/bose-workflow/bose/internal/engine/draft"
	"github.com/bose-workflow/bose/internal/engine/state"
	"github.com/bose-workflow/bose/internal/httpcall"
	"github.com/bose-workflow/bose/internal/lazy"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/quote"
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang"
)

func flowHTTP(c call) (lang.Value, error) {
	address := c.template("URL", c.Arg(0))
	if !utf8.ValidString(string(address)) {
		c.failf("the URL is not valid UTF-8: use url:: for its parts")
	}
	spec := model.CommandSpec{URL: string(address), Timeout: httpcall.DefaultTimeout, Headers: c.requestHeaders(c.Option("headers"))}
	c.addBasicAuth(&spec, c.Option("auth"))
	hasBody := c.requestBody(&spec)
	usual := "GET"
	if hasBody {
		usual = "POST"
	}
	spec.Method = cmp.Or(strings.ToUpper(c.Option("method").Text()), usual)
	if !httpguts.ValidHeaderFieldName(spec.Method) {
		c.failf("%q is no HTTP method: give one such as POST", draft.Label(spec.Method))
	}
	subject, err := requestName(spec.Method, address)
	c.fail(err)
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
func (r *reader) addBasicAuth(spec *model.CommandSpec, auth lang.Value) {
	if !auth.Defined() {
		return
	}
	if hasHeader(spec, "Authorization") {
		r.failf("give auth: or an Authorization header, but not both")
	}
	pair := r.credentials(auth)
	encoded := secret.Literal(quote.Base64(pair.String()))
	if pair.FirstName() != "" {
		var err error
		encoded, err = pair.Encoded(secret.Base64)
		r.fail(err)
	}
	spec.Headers = append(spec.Headers, model.Header{Name: "Authorization", Value: "Basic " + string(encoded)})
}

func (r *reader) credentials(auth lang.Value) secret.Template {
	const form = `give auth: as [user, password], with no colon in the user, or as "user:password"`
	if auth.Kind() != lang.KindContainer {
		if !auth.IsSecret() && !strings.Contains(auth.Text(), ":") {
			r.failf(form)
		}
		return auth.Template()
	}
	user, password := auth.Get("0"), auth.Get("1")
	if auth.Get("user").Defined() {
		user, password = auth.Get("user"), auth.Get("password")
	}
	if auth.Len() != 2 || !user.Defined() || !password.Defined() || strings.Contains(user.Text(), ":") {
		r.failf(form)
	}
	return r.template("user", user) + ":" + r.template("password", password)
}

func hasHeader(spec *model.CommandSpec, name string) bool {
	return slices.ContainsFunc(spec.Headers, func(h model.Header) bool { return strings.EqualFold(h.Name, name) })
}

func (c call) requestBody(spec *model.CommandSpec) (given bool) {
	body, data := c.Option("body"), c.Option("json")
	var input secret.Template
	var mediaType string
	switch {
	case body.Defined() && data.Defined():
		c.failf("give body: or json:, but not both")
	case data.Defined():
		input, mediaType = c.json("body", data).Template(), "application/json"
	case body.Defined():
		input = c.template("body", body)
		mediaType = mediaTypeOf(input.Sample())
	}
	spec.Input = []byte(input)
	if input != "" && !hasHeader(spec, "Content-Type") {
		spec.Headers = append(spec.Headers, model.Header{Name: "Content-Type", Value: mediaType})
	}
	return body.Defined() || data.Defined()
}

var formBody = lazy.Regexp(`^[\w.%\[\]-]+=[^&\s]*(&[\w.%\[\]-]+=[^&\s]*)*$`)

// mediaTypeOf gives the Content-Type of a body for which the script names none.
func mediaTypeOf(body string) string {
	switch {
	case strings.ContainsAny(body, "{[") && json.Valid([]byte(body)):
		return "application/json"
	case formBody().MatchString(body):
		return "application/x-www-form-urlencoded"
	}
	return http.DetectContentType([]byte(body))
}

// requestHeaders reads ["Name": "value"], or an array of "Name: value".
func (r *reader) requestHeaders(v lang.Value) (headers []model.Header) {
	if v.Defined() && v.Kind() != lang.KindContainer {
		r.failf(`give the headers as ["Name": "value"]`)
	}
	for name, item := range v.All() {
		content := string(r.template("header "+draft.Label(name), item))
		if lang.Text(name).IsNumber() {
			var found bool
			name, content, found = strings.Cut(content, ":")
			if !found {
				r.failf(`a header has no name: give the headers as ["Name": "value"]`)
			}
			name = secret.Template(name).String()
		}
		if !httpguts.ValidHeaderFieldName(name) {
			r.failf("%q cannot be the name of a header", draft.Label(name))
		}
		if !httpguts.ValidHeaderFieldValue(content) || !utf8.ValidString(content) {
			r.failf("the header %s holds a line break, a control character or invalid UTF-8: encode its value", draft.Label(name))
		}
		headers = append(headers, model.Header{Name: name, Value: strings.Trim(content, " \t")})
	}
	return headers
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
