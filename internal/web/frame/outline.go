package frame

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/bose-workflow/bose/internal/lazy"
)

// An Outline is a JSON value laid out for somebody who does not read JSON: a text,
// a list of Items, or Members in the order in which the script wrote them.
type Outline struct {
	Name    string // as a member
	Text    string
	Items   []Outline
	Members []Outline
}

func (o Outline) Empty() bool { return o.Text == "" && o.Items == nil && o.Members == nil }

// webAddress ends at a space, or at Japanese punctuation, after which none is written.
var webAddress = lazy.Regexp(`\bhttps?://[^\s\pZ<>"、。，．（）「」『』【】！？]+`)

// A span is a part of a text, which may be a link.
type span struct {
	Text string
	Link bool
}

// Spans cuts the text around its web addresses, of which the punctuation of a sentence is no part.
func (o Outline) Spans() (spans []span) {
	done := 0
	for _, at := range webAddress().FindAllStringIndex(o.Text, -1) {
		address := strings.TrimRight(o.Text[at[0]:at[1]], ".,;:!?'")
		if !strings.Contains(address, "(") {
			address = strings.TrimRight(address, ".,;:!?')")
		}
		spans = append(spans, span{Text: o.Text[done:at[0]]}, span{address, true})
		done = at[0] + len(address)
	}
	return append(spans, span{Text: o.Text[done:]})
}

// outlineDepth is how deep an outline goes before it shows JSON as it is.
const outlineDepth = 6

// OutlineOf lays a value out.
func OutlineOf(value json.RawMessage) Outline { return readOutline(value, outlineDepth) }

func readOutline(value json.RawMessage, depth int) (o Outline) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	first, _ := decoder.Token()
	opening, nested := first.(json.Delim)
	switch {
	case first == nil:
		return o
	case !nested:
		return Outline{Text: fmt.Sprint(first)}
	case depth == 0:
		return Outline{Text: string(value)}
	}
	for decoder.More() {
		var name json.Token
		if opening == '{' {
			name, _ = decoder.Token() // a fault here fails Decode too
		}
		var part json.RawMessage
		if decoder.Decode(&part) != nil {
			return Outline{Text: string(value)}
		}
		if inner := readOutline(part, depth-1); opening == '{' {
			inner.Name = fmt.Sprint(name)
			o.Members = append(o.Members, inner)
		} else {
			o.Items = append(o.Items, inner)
		}
	}
	return o
}

// Indented lays out JSON over several lines, unless it is long: deep nesting would multiply its size.
func Indented(value json.RawMessage) string {
	const most = 4 << 10
	var laidOut bytes.Buffer
	if len(value) > most || json.Indent(&laidOut, value, "", "  ") != nil {
		return string(value)
	}
	return laidOut.String()
}
