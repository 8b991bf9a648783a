package api

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/quote"
)

const jsonType = "application/json"

// A refusal is an error reply.
type refusal struct {
	status     int
	Message    string           `json:"error"`
	Fields     []ops.FieldFault `json:"fields,omitempty"`
	AnsweredBy string           `json:"answered_by,omitempty"`
}

func (r *refusal) Error() string { return r.Message }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status: status, Message: fmt.Sprintf(format, args...)}
}

// reply sends the result of a call to ops, unless that failed.
func (c *call) reply(status int, result any, err error) error {
	if err != nil {
		return err
	}
	body, err := encode(result)
	if err != nil {
		return err
	}
	return c.write(status, jsonType, body)
}

func encode(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // as the commands print it; nosniff keeps it from being taken for a page
	err := encoder.Encode(value)
	return text.Bytes(), err
}

// replyPage is reply for a list that is in the order of its keys. It sends the requested page as the member name.
// A cursor is the key that its page begins at, so items may come and go between pages.
func replyPage[T any](c *call, name string, all []T, err error, key func(T) string) error {
	limit, badLimit := c.limit()
	if err := cmp.Or(err, badLimit); err != nil {
		return err
	}
	first, err := base64.RawURLEncoding.DecodeString(c.parameter("cursor"))
	if err != nil {
		return ops.BadCursor(c.parameter("cursor"))
	}
	i, _ := slices.BinarySearchFunc(all, string(first), func(item T, first string) int { return strings.Compare(key(item), first) })
	page, next := all[i:], ""
	if len(page) > limit {
		page, next = page[:limit], fmt.Sprintf(`,"next":%q`, quote.Base64URL(key(page[limit])))
	}
	items, err := encode(page)
	return c.reply(http.StatusOK, json.RawMessage(fmt.Sprintf(`{%q:%s%s}`, name, items, next)), err)
}

func (c *call) write(status int, contentType string, body []byte) error {
	c.w.Header().Set("Content-Type", contentType)
	c.w.WriteHeader(status)
	_, _ = c.w.Write(body) // a client that has gone can be told nothing
	return nil
}

func (c *call) fail(err error) {
	r := c.explain(err)
	if r.status == http.StatusUnauthorized {
		c.w.Header().Set("WWW-Authenticate", `Bearer realm="bose"`)
	}
	_ = c.reply(r.status, r, nil) // a refusal always encodes
}

func (c *call) explain(err error) *refusal {
	if r, is := errors.AsType[*refusal](err); is {
		return r
	}
	e, is := errors.AsType[*ops.Error](err)
	if !is {
		return c.explainFailure(err)
	}
	r := &refusal{status: e.Kind.HTTPStatus(), Message: e.Error(), Fields: e.Fields}
	if c.caller.Role == ops.RoleClient { // the near names are ones that it may not list
		r.Message = e.Message
	}
	return r
}

// explainFailure keeps the cause, which may name hosts and paths, for the log and for admins.
func (c *call) explainFailure(err error) *refusal {
	if c.r.Context().Err() == nil {
		path := "" // the route's, since a request's own could hold a token
		if c.route != nil {
			path = c.route.path
		}
		c.Log.Error("an API call failed", "method", c.r.Method, "route", path, "caller", c.caller.Name, "error", err)
	}
	cause := "the server's log has the cause"
	if c.caller.Role == ops.RoleAdmin {
		cause = err.Error()
	}
	if errors.Is(err, ops.ErrInDoubt) {
		return refuse(http.StatusInternalServerError, "the call may or may not have been taken (%s): repeat it with the same key, or look first", cause)
	}
	return refuse(http.StatusInternalServerError, "the call failed: %s", cause)
}
