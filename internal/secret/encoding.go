package secret

import (
	"strings"

	"github.com/bose-workflow/bose/internal/quote"
)

// An Encoding is a way to write text for some reader. Templates store its name,
// which is the one that scripts write before ::.
type Encoding string

// The encodings.
const (
	Base64 Encoding = "base64"
	JS     Encoding = "js"
	JSON   Encoding = "json"
	Regex  Encoding = "regex"
	Shell  Encoding = "shell"
	SPL    Encoding = "spl"
	SQL    Encoding = "sql"
	URL    Encoding = "url"
	XML    Encoding = "xml"
)

// The encodings that only a function applies.
const (
	Base64URL  Encoding = "base64url"
	FromBase64 Encoding = "from_base64"
)

type encoding struct {
	apply func(string) (string, error)
	// before and after stand around the text when it is shown. For an encoding
	// that quotes, they are its quotes.
	before, after string
}

var encodings = map[Encoding]encoding{
	Base64: {infallible(quote.Base64), "base64(", ")"},
	JS:     {apply: quote.JS},
	JSON:   {quote.JSON, `"`, `"`},
	Regex:  {apply: quote.Regex},
	Shell:  {quote.Shell, "'", "'"},
	SPL:    {infallible(quote.SPL), `"`, `"`},
	SQL:    {quote.SQL, "'", "'"},
	URL:    {apply: infallible(quote.URL)},
	XML:    {apply: quote.XML},

	Base64URL:  {infallible(quote.Base64URL), "base64url(", ")"},
	FromBase64: {quote.FromBase64, "base64_decode(", ")"},
}

func infallible(apply func(string) string) func(string) (string, error) {
	return func(text string) (string, error) { return apply(text), nil }
}

// Apply encodes text.
func (e Encoding) Apply(text string) (string, error) { return encodings[e].apply(text) }

// mixes says whether the encoding blends a part of a text with its neighbours.
func (e Encoding) mixes() bool { return e == Base64 || e == Base64URL || e == FromBase64 }

// inner gives what text becomes as a part of some longer text that is encoded,
// or "" if it cannot be encoded.
func (e Encoding) inner(text string) string {
	if e == SQL { // with a backslash, the literal stands inside a call
		return strings.NewReplacer("'", "''", `\`, `\\`).Replace(text)
	}
	encoded, _ := e.Apply(text)
	return strings.TrimSuffix(strings.TrimPrefix(encoded, encodings[e].before), encodings[e].after)
}
