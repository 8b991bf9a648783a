package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/spell"
)

func invalid(format string, args ...any) error { return refuse(http.StatusBadRequest, format, args...) }

// neverEmpty names the members whose absence turns a safeguard off or picks a default.
// An empty one is what a caller's unset variable gives, and must not pass for that.
var neverEmpty = []string{"key", "id", "lock", "at", "subprocess", "failure", "holder", "revision", "script", "start", "status", "cause", "group", "search", "since", "schedule", "waits_at", "failed_at", "until",
	"by", "expires", "role"}

// decode reads the body into a struct, whose members are all that it may have. No body is {}.
func (c *call) decode(into any) error {
	// There is room for code and data of the greatest size, which the store then checks.
	limit := int64(2*c.ops.Settings.Limits.Trigger + 64<<10)
	tooLarge := refuse(http.StatusRequestEntityTooLarge, "the body has more than %d bytes: send less, or raise [limits] trigger", limit)
	if c.r.ContentLength > limit {
		return tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, limit))
	if _, is := errors.AsType[*http.MaxBytesError](err); is {
		return tooLarge
	} else if err != nil {
		return invalid("the body did not arrive whole, or in time: send it again")
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if len(body) == 0 {
		return nil
	}
	if !utf8.Valid(body) {
		return invalid("the body is not valid UTF-8: convert it first")
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(body, &members); err != nil || members == nil {
		if syntax, is := errors.AsType[*json.SyntaxError](err); is {
			return invalid("the body is not JSON, at byte %d: %v", syntax.Offset, syntax)
		}
		return invalid("the body must be a JSON object")
	}
	if err := checkNames("member", slices.Sorted(maps.Keys(members)), memberNames(into)); err != nil {
		return err
	}
	for _, name := range neverEmpty {
		if string(members[name]) == `""` {
			return invalid("the member %q is empty: give it a value, or leave it out", name)
		}
	}
	err = json.Unmarshal(body, into)
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		takes := cmp.Or(kindNames[wrong.Type.Kind()], "a whole number")
		return invalid("the member %q takes %s, and not this %s", wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], takes, wrong.Value)
	}
	return err
}

func memberNames(body any) (names []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeOf(body).Elem()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" {
			names = append(names, name)
		}
	}
	return names
}

// kindNames say what a member takes, unless that is a whole number.
var kindNames = map[reflect.Kind]string{
	reflect.String: "a string", reflect.Bool: "true or false", reflect.Map: "an object", reflect.Slice: "an array", reflect.Float64: "a number",
}

// checkNames keeps a misspelt "key" or "status" from being ignored in silence.
func checkNames(what string, given, known []string) error {
	for _, name := range given {
		switch {
		case len(known) == 0:
			return invalid("there is no %s %.40q: this route takes none", what, name)
		case !slices.Contains(known, name):
			return invalid("there is no %s %.40q%s: this route takes %s", what, name, spell.Hint(name, known), strings.Join(known, ", "))
		}
	}
	return nil
}

func (c *call) checkQuery() error {
	query, err := url.ParseQuery(c.r.URL.RawQuery)
	if err != nil {
		return invalid("the query cannot be read: percent-encode its values")
	}
	return checkNames("parameter", slices.Sorted(maps.Keys(query)), c.route.query)
}

func (c *call) id() string { return c.r.PathValue("id") }

func (c *call) parameter(name string) string { return c.r.URL.Query().Get(name) }

// flag reads a parameter that is true when it stands alone.
func (c *call) flag(name string) (bool, error) {
	text := c.parameter(name)
	if text == "" {
		return c.r.URL.Query().Has(name), nil
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, invalid("%s is %.40q: give true or false", name, text)
	}
	return value, nil
}

func (c *call) number(name string, usual, least, most int) (int, error) {
	text := c.parameter(name)
	if text == "" {
		return usual, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, invalid("%s is %.40q: give a whole number from %d to %d", name, text, least, most)
	}
	return n, nil
}

const usualPage = 100

func (c *call) limit() (int, error) { return c.number("limit", usualPage, 1, ops.MaxPage) }
