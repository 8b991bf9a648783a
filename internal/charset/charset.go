// Package charset converts between a script's text and bytes in a named
// encoding. It guesses nothing: bytes that do not fit the name are an error.
package charset

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	binary        = "binary"
	byteOrderMark = "\ufeff"
	// firstOfThreeBytes is the first character that takes three bytes in UTF-8.
	firstOfThreeBytes = 0x800
)

// A Charset is an encoding under the name that it was asked for. The zero
// Charset is UTF-8, and lets through bytes that are not.
type Charset struct {
	Name     string
	encoding encoding.Encoding // nil for UTF-8 and binary
	declared bool
}

// Lookup gives the encoding of that name. The empty name is UTF-8.
func Lookup(name string) (Charset, error) {
	var found encoding.Encoding
	var err error
	switch label := strings.ReplaceAll(strings.ToLower(name), "_", "-"); label {
	case "":
	case binary:
		name = binary
	// The web's index has the everyday names, but takes these two for windows-1252.
	case "ascii", "us-ascii":
		found, err = ianaindex.IANA.Encoding("us-ascii")
	case "latin1", "latin-1", "iso8859-1", "iso-8859-1":
		found = charmap.ISO8859_1
	case "cp932":
		found, err = htmlindex.Get("windows-31j")
	default:
		found, err = htmlindex.Get(label)
	}
	if err != nil || found == encoding.Replacement {
		return Charset{}, fmt.Errorf("there is no encoding %.40q; some are utf8, shift_jis, euc-jp, iso-2022-jp, latin1 and ascii", name)
	}
	if found == unicode.UTF8 {
		found = nil
	}
	return Charset{Name: name, encoding: found}, nil
}

// Declared is [Lookup] for the name that a whole document is said to be in.
// Such a name goes stale when an editor saves the file as UTF-8, so Decode
// refuses any UTF-8 but ASCII under it.
func Declared(name string) (Charset, error) {
	s, err := Lookup(name)
	s.declared = true
	return s, err
}

// IsUTF8 reports whether s is UTF-8.
func (s Charset) IsUTF8() bool { return s.encoding == nil && s.Name != binary }

// IsUTF16 reports whether s is UTF-16, in which a line does not end at a byte.
func (s Charset) IsUTF16() bool {
	name, _ := htmlindex.Name(s.encoding) // one that the web lacks is not UTF-16
	return strings.HasPrefix(name, "utf-16")
}

// Encode gives the bytes of text.
func (s Charset) Encode(text string) (string, error) {
	if s.encoding == nil {
		return text, nil
	}
	if !utf8.ValidString(text) {
		return "", errors.New("the text is not UTF-8, so it cannot be converted")
	}
	encoded, done, err := transform.String(s.encoding.NewEncoder(), text)
	if err != nil {
		r, _ := utf8.DecodeRuneInString(text[done:])
		return "", fmt.Errorf("%s has no character %#U", s.Name, r)
	}
	return encoded, nil
}

// A Mismatch is bytes that are not in the encoding that was named.
type Mismatch struct {
	Name string
	// Before is the text that comes before the first character at fault.
	Before string
	// IsUTF8 says that the bytes are UTF-8 instead.
	IsUTF8 bool
}

func (m *Mismatch) Error() string {
	line := 1 + strings.Count(m.Before, "\n")
	if m.IsUTF8 {
		return fmt.Sprintf("line %d is UTF-8, not %s", line, m.Name)
	}
	return fmt.Sprintf("line %d is not valid %s", line, m.Name)
}

// Decode gives the text that bytes stand for. A byte order mark outranks the
// name, and is no part of the text. With a [*Mismatch], the text is only fit
// for showing the line at fault.
func (s Charset) Decode(bytes string) (string, error) {
	text, isUTF8 := strings.CutPrefix(bytes, byteOrderMark)
	isUTF16 := strings.HasPrefix(bytes, "\xff\xfe") || strings.HasPrefix(bytes, "\xfe\xff")
	switch {
	case s.Name == binary:
		return bytes, nil
	case isUTF16:
		s = Charset{Name: "UTF-16", encoding: unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)}
	case isUTF8 || s.encoding == nil:
		return text, nil
	}
	if at := s.indexOfUTF8(bytes); at >= 0 {
		return bytes, &Mismatch{Name: s.Name, Before: bytes[:at], IsUTF8: true}
	}
	text, err := s.encoding.NewDecoder().String(bytes)
	if before, _, bad := strings.Cut(text, string(utf8.RuneError)); bad || err != nil {
		return text, &Mismatch{Name: s.Name, Before: before}
	}
	return text, nil
}

// indexOfUTF8 finds the first character that shows bytes to be UTF-8, or gives
// -1. Decoders take most UTF-8 without complaint, and garble it. Characters of
// two bytes prove nothing in a short piece of Japanese: ﾆｼ in Shift_JIS is one.
func (s Charset) indexOfUTF8(bytes string) int {
	if !utf8.ValidString(bytes) || s.IsUTF16() {
		return -1
	}
	least := rune(firstOfThreeBytes)
	if _, oneByte := s.encoding.(*charmap.Charmap); oneByte || s.declared {
		least = utf8.RuneSelf
	}
	return strings.IndexFunc(bytes, func(r rune) bool { return r >= least })
}
