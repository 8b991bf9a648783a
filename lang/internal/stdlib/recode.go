package stdlib

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/charset"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// A recoder converts between a script's text and the bytes outside. The zero
// recoder is UTF-8, and leaves all bytes as they are.
type recoder struct {
	name     string
	encoding encoding.Encoding
}

func recoderFor(name value.Value) (recoder, error) {
	if name.Text() == "" {
		return recoder{}, nil
	}
	found, err := charset.Lookup(name.Text())
	return recoder{name.Text(), found}, err
}

func (s recoder) encode(text string) (string, error) {
	if s.encoding == nil {
		return text, nil
	}
	encoded, err := s.encoding.NewEncoder().String(text)
	if err == nil {
		return encoded, nil
	}
	encoder := s.encoding.NewEncoder()
	for _, r := range text {
		if _, err := encoder.String(string(r)); err != nil {
			return "", fmt.Errorf("%s has no character %#U", s.name, r)
		}
	}
	return "", errors.New("the text is not UTF-8, so it cannot be converted")
}

func (s recoder) decode(c *builtin.Call, bytes string) (value.Value, error) {
	if s.encoding == nil {
		return value.Text(bytes), nil
	}
	if err := c.Alloc(2 * len(bytes)); err != nil {
		return value.Undef, err
	}
	text, err := s.encoding.NewDecoder().String(bytes)
	if err != nil {
		return value.Undef, err
	}
	if before, _, bad := strings.Cut(text, string(utf8.RuneError)); bad {
		return value.Undef, fmt.Errorf("line %d is not valid %s", 1+strings.Count(before, "\n"), s.name)
	}
	return value.Text(text), nil
}
