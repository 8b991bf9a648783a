package dialect

import (
	"encoding/hex"
	"net/url"
	"strings"
	"unicode/utf8"
)

// escapedText starts the stored form of a text that holds NUL or is not UTF-8, neither of which
// a TEXT column takes. After it, each such byte and each % is written as % and two hex digits.
// It is a character that Unicode keeps for a program's own use, and all other text is stored as it is.
const escapedText = "\uFDD0%"

func escapeText(text string) string {
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") && !strings.HasPrefix(text, escapedText) {
		return text
	}
	escaped := []byte(escapedText)
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == '%' || r == utf8.RuneError && size == 1 {
			escaped = hex.AppendEncode(append(escaped, '%'), []byte(text[:1]))
		} else {
			escaped = append(escaped, text[:size]...)
		}
		text = text[size:]
	}
	return string(escaped)
}

// unescapeText leaves alone what escapeText cannot have written, such as text that SUBSTR has cut inside an escape.
func unescapeText(stored string) string {
	rest, isEscaped := strings.CutPrefix(stored, escapedText)
	if !isEscaped {
		return stored
	}
	text, err := url.PathUnescape(rest)
	if err != nil {
		return stored
	}
	return text
}
