// Package quote writes text so that another language reads it back unchanged.
// A function whose target cannot carry some text returns an error; none of
// them drops or replaces a character.
package quote

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"
)

var errNUL = errors.New("the text holds a NUL character")

// URL gives a part of a URL. It writes a space as %20, which is right in a path and a query alike.
func URL(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

// Base64 gives the standard form, padded and on one line.
func Base64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

// Base64URL gives the bytes of s in the Base64 of URLs and web tokens, which has no padding.
func Base64URL(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }

// FromBase64 undoes either kind of Base64, with or without padding and line breaks.
// Its error does not quote s, which may be a key.
func FromBase64(s string) (string, error) {
	alphabet := base64.RawStdEncoding
	if strings.ContainsAny(s, "-_") {
		alphabet = base64.RawURLEncoding
	}
	decoded, err := alphabet.DecodeString(strings.TrimRight(strings.TrimSpace(s), "="))
	if err != nil {
		return "", fmt.Errorf("the text is not Base64: %w", err)
	}
	return string(decoded), nil
}

// Shell gives one word for a POSIX shell, with its quotes.
func Shell(s string) (string, error) {
	if strings.Contains(s, "\x00") {
		return "", errNUL
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'", nil
}

// SQL gives a text expression, with its quotes, that means the same to SQLite
// and to MySQL in any sql_mode.
//
// No plain literal does that for a backslash, which escapes in one dialect and
// not in the other. Doubled, it cannot end the literal in either; the REPLACE
// then halves the pairs where they were read as two characters, and changes
// nothing where they were read as one.
func SQL(s string) (string, error) {
	if strings.Contains(s, "\x00") {
		return "", errNUL
	}
	if err := CheckUTF8(s); err != nil {
		return "", err
	}
	literal := "'" + strings.ReplaceAll(s, "'", "''") + "'"
	if !strings.Contains(s, `\`) {
		return literal, nil
	}
	return "REPLACE(" + strings.ReplaceAll(literal, `\`, `\\`) + `, '\\', SUBSTR('\\', 1, 1))`, nil
}

// SPL gives a string literal, with its quotes, in which nothing is substituted.
// It carries any bytes, and is itself one line of valid UTF-8.
func SPL(s string) string {
	return `"` + escape(s, func(r rune, raw string) string {
		switch {
		case r == '"' || r == '\\' || r == '$':
			return `\` + raw
		case r == '\n' || r == '\r' || r == '\t':
			return controlEscape(r)
		case r < ' ' || r == 0x7f || r == utf8.RuneError && len(raw) == 1:
			return fmt.Sprintf(`\x%02x`, raw[0])
		}
		return raw
	}) + `"`
}

// JSON gives a JSON string, with its quotes.
func JSON(s string) (string, error) {
	if err := CheckUTF8(s); err != nil {
		return "", err
	}
	return `"` + escape(s, func(r rune, raw string) string {
		switch {
		case r == '"' || r == '\\':
			return `\` + raw
		case r < ' ':
			return controlEscape(r)
		}
		return raw
	}) + `"`, nil
}

// JS gives the inside of a JavaScript string, for any of the three kinds of
// quote. The result is also inert in an HTML script element or attribute.
func JS(s string) (string, error) {
	if err := CheckUTF8(s); err != nil {
		return "", err
	}
	return escape(s, func(r rune, raw string) string {
		switch {
		case r == '\\':
			return `\\`
		case r < ' ' || strings.ContainsRune("\"'`$<>&\u2028\u2029", r):
			return controlEscape(r)
		}
		return raw
	}), nil
}

// XML gives text for an element or a quoted attribute. Tabs and line ends
// become references, since a reader normalises the plain ones.
func XML(s string) (string, error) { return xmlText(s, inAttribute) }

// XMLContent gives text for an element only, where quotes, tabs and newlines
// can stay as they are.
func XMLContent(s string) (string, error) { return xmlText(s, inElement) }

var (
	inElement   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#13;")
	inAttribute = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#13;", `"`, "&quot;", "'", "&apos;", "\t", "&#9;", "\n", "&#10;")
)

func xmlText(s string, references *strings.Replacer) (string, error) {
	if err := CheckUTF8(s); err != nil {
		return "", err
	}
	for _, r := range s {
		if r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xfffe || r == 0xffff {
			return "", fmt.Errorf("the text holds %U, which XML does not allow", r)
		}
	}
	return references.Replace(s), nil
}

// Regex gives a pattern that matches exactly s, also under the x flag and
// inside a character class.
func Regex(s string) (string, error) {
	if err := CheckUTF8(s); err != nil {
		return "", err
	}
	return escape(s, func(r rune, raw string) string {
		switch {
		case r < ' ' || r == 0x7f || r == 0x85:
			return fmt.Sprintf(`\x%02x`, r)
		case strings.ContainsRune(` #$()*+-./?[\]^{|}`, r):
			return `\` + raw
		}
		return raw
	}), nil
}

// CheckUTF8 names the first byte of s that is not UTF-8, if there is one.
func CheckUTF8(s string) error {
	if utf8.ValidString(s) {
		return nil
	}
	for i := 0; ; {
		r, size := utf8.DecodeRuneInString(s[i:])
		if r == utf8.RuneError && size == 1 {
			return fmt.Errorf("the text is not UTF-8 (byte 0x%02x at offset %d)", s[i], i)
		}
		i += size
	}
}

// escape joins what spell gives for each character, or stray byte, of s.
func escape(s string, spell func(r rune, raw string) string) string {
	var b strings.Builder
	b.Grow(len(s))
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		b.WriteString(spell(r, s[:size]))
		s = s[size:]
	}
	return b.String()
}

func controlEscape(r rune) string {
	switch r {
	case '\n':
		return `\n`
	case '\r':
		return `\r`
	case '\t':
		return `\t`
	}
	return fmt.Sprintf(`\u%04x`, r)
}
