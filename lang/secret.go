package lang

import (
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang/internal/stdlib"
)

// ErrSecret is the error of [Value.JSON] for a value that holds a secret.
var ErrSecret = stdlib.ErrSecret

// IsSecret reports whether v is a text that refers to secrets. [Value.Text]
// then shows [secret NAME] for each, and [Call.Reveal] gives their values.
func (v Value) IsSecret() bool { return v.v.IsSecret() }

// Template gives v's text in the form in which BOSE stores references to secrets.
func (v Value) Template() secret.Template { return v.v.Template() }

// JSONText is like [Value.JSON], but keeps references to secrets, as json_dump does.
func (v Value) JSONText(limit int) (Value, error) {
	text, err := stdlib.DumpJSONText(v.v, limit)
	return Value{text}, err
}

// Reveal gives ordinary text for a text that refers to secrets, and any other
// value as it is.
func (c *Call) Reveal(v Value) (Value, error) {
	text, err := c.call.Reveal(v.v)
	return Value{text}, err
}
