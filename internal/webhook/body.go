package webhook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Payload gives the JSON in a body. GitHub by default sends it as the field of a form.
func (s Scheme) Payload(body []byte) []byte {
	field, isForm := bytes.CutPrefix(body, []byte("payload="))
	if s != GitHub || !isForm {
		return body
	}
	payload, err := url.QueryUnescape(string(field))
	if err != nil {
		return body
	}
	return []byte(payload)
}

// EventID gives the id that a provider puts in the payload of every try of an event, or "".
// The tries of a Stripe event may differ in other members.
func (s Scheme) EventID(payload []byte) string {
	if s != Stripe {
		return ""
	}
	id, _ := Path("id").Pick(payload)
	return id
}

// IsPing says whether a payload is only the greeting that GitHub sends to a new webhook.
func (s Scheme) IsPing(payload []byte) bool {
	return s == GitHub && member(payload, "zen") != nil && member(payload, "hook_id") != nil
}

// A Path leads to a value in JSON, by the names of members and the positions in arrays, as in data.items.0.order.
type Path string

// Check refuses a path that has an empty step, or is written for another tool.
func (p Path) Check() error {
	steps := strings.Split(string(p), ".")
	if slices.Contains(steps, "") || steps[0] == "$" || strings.ContainsAny(string(p), "[]") || strings.HasPrefix(string(p), "/") {
		return fmt.Errorf("%.60q is no path: join the names and positions with dots, as in data.object.order or items.0.id", p)
	}
	return nil
}

// Pick gives the text, or the number as it is written, that the path leads to.
func (p Path) Pick(payload []byte) (string, error) {
	if !json.Valid(payload) {
		return "", errors.New("the body is not JSON")
	}
	found := json.RawMessage(payload)
	for step := range strings.SplitSeq(string(p), ".") {
		found = member(found, step)
	}
	var text string
	var number json.Number
	switch {
	case found == nil || string(found) == "null":
		return "", fmt.Errorf("the body has no %s", p)
	case json.Unmarshal(found, &text) == nil:
		return text, nil
	case json.Unmarshal(found, &number) == nil:
		return number.String(), nil
	}
	return "", fmt.Errorf("the body's %s is neither text nor a number", p)
}

// member gives a member of an object or an item of an array, or nil.
func member(container json.RawMessage, step string) json.RawMessage {
	var members map[string]json.RawMessage
	if json.Unmarshal(container, &members) == nil {
		return members[step]
	}
	var items []json.RawMessage
	at, err := strconv.Atoi(step)
	if err != nil || json.Unmarshal(container, &items) != nil || at < 0 || at >= len(items) {
		return nil
	}
	return items[at]
}
