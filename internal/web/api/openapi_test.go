package api

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/bose-workflow/bose/internal/testkit"
)

// strictDescription is the description with every object closed, so that a member which it omits is an error.
var strictDescription = sync.OnceValues(func() (*openapi3.T, error) {
	doc, err := openapi3.NewLoader().LoadFromData(description)
	if err != nil {
		return nil, err
	}
	for _, schema := range doc.Components.Schemas {
		if len(schema.Value.Properties) > 0 {
			schema.Value.AdditionalProperties.Has = new(false)
		}
	}
	return doc, doc.Validate(context.Background())
})

// conforms holds a reply to the description, and also the body of a request that was taken.
func conforms(request *http.Request, body string, r response) error {
	doc, err := strictDescription()
	if err != nil || request.Method == http.MethodHead {
		return err
	}
	found, _ := (&call{w: httptest.NewRecorder(), r: request}).findRoute()
	if found == nil {
		return fits(doc.Components.Schemas["Error"], r.body)
	}
	item := doc.Paths.Value(found.path)
	operation := item.GetOperation(found.method)
	if body = strings.TrimPrefix(body, "\ufeff"); r.status < 300 && body != "" {
		if err := fits(operation.RequestBody.Value.Content.Get(jsonType).Schema, body); err != nil {
			return err
		}
	}
	return openapi3filter.ValidateResponse(request.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{
			Request: request, Route: &routers.Route{Spec: doc, Path: found.path, PathItem: item, Method: found.method, Operation: operation},
		},
		Status: r.status, Header: r.header, Body: io.NopCloser(strings.NewReader(r.body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
}

func fits(schema *openapi3.SchemaRef, text string) error {
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return err
	}
	return schema.Value.VisitJSON(value)
}

func TestTheDescriptionListsEachRouteWithItsRolesAndParameters(t *testing.T) {
	doc, err := strictDescription()
	testkit.Check(t, err)
	var described, served []string
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			var query []string
			for _, p := range operation.Parameters {
				if p.Value.In == openapi3.ParameterInQuery {
					query = append(query, p.Value.Name)
				}
			}
			described = append(described, method+" "+path+"?"+strings.Join(query, "&")+" "+operation.Description)
		}
	}
	for _, r := range routes {
		served = append(served, r.method+" "+r.path+"?"+strings.Join(r.query, "&")+" Roles: "+strings.ReplaceAll(r.roleNames(), " or ", ", ")+".")
	}
	slices.Sort(described)
	if slices.Sort(served); !slices.Equal(described, served) {
		t.Errorf("described:\n%s\nserved:\n%s", strings.Join(described, "\n"), strings.Join(served, "\n"))
	}
}

func TestAReplyThatDepartsFromTheDescriptionIsCaught(t *testing.T) {
	request := httptest.NewRequest(http.MethodPost, base+"/processes/p/retry", nil)
	for _, c := range []struct {
		status int
		body   string
		fits   bool
	}{
		{202, `{"id": "p", "triggers": 1}`, true},
		{200, `{"id": "p", "triggers": 1}`, false},
		{202, `{"id": "p"}`, false},
		{202, `{"id": "p", "triggers": "1"}`, false},
		{202, `{"id": "p", "triggers": 1, "more": 1}`, false},
	} {
		err := conforms(request, "", response{status: c.status, header: http.Header{"Content-Type": {jsonType}}, body: c.body})
		if (err == nil) != c.fits {
			t.Errorf("%d %s: %v", c.status, c.body, err)
		}
	}
}
