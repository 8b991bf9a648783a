package draft

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang"
)

// The most bytes of the texts that the engine writes for people.
const (
	MaxLabel = 500
	MaxCause = 2000
	MaxDump  = 60 << 10
	maxNote  = 16 << 10
)

// Clip gives valid UTF-8 of at most limit bytes.
func Clip(text string, limit int) string {
	const ellipsis = "..."
	text = strings.ToValidUTF8(text[:min(len(text), limit+utf8.UTFMax)], "\uFFFD")
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}

// Label clips a text to the length of a label.
func Label(text string) string { return Clip(text, MaxLabel) }

// OneLine is Clip for a text that must stay on one line.
func OneLine(text string, limit int) string {
	text = Clip(text, limit)
	if strings.ContainsAny(text, "\r\n") {
		return strings.Join(strings.Fields(text), " ")
	}
	return text
}

// SecretError refuses a secret in a place where the store would have to keep its value.
func SecretError(what string, v lang.Value) error {
	return fmt.Errorf("the %s holds a secret, %s, which would be stored: write reveal(x) if its value may be seen",
		what, secret.Placeholder(v.Template().FirstName()))
}
