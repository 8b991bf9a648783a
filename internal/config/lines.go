package config

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A line of the settings file is a section's heading, a setting, or neither.
//
// gopkg.in/ini.v1 is no help here: it knows no line numbers, quotes a bad line
// (password and all) in its errors, and cuts a value that starts with a backquote.
type line struct {
	section    string
	key, value string
}

func parseLine(text string) (line, error) {
	text = strings.TrimSpace(text)
	switch {
	case isComment(text):
		return line{}, nil
	case text[0] == '[':
		name, rest, closed := strings.Cut(text[1:], "]")
		name = strings.ToLower(strings.TrimSpace(name))
		if !closed || name == "" || !isComment(rest) {
			return line{}, errors.New("a section's heading is written as [name], alone on its line")
		}
		return line{section: name}, nil
	}
	// A line that is no setting could be a stray password, so it is not quoted.
	i := strings.IndexAny(text, "=:")
	if i <= 0 || strings.ContainsFunc(strings.TrimSpace(text[:i]), unicode.IsSpace) {
		return line{}, errors.New("this line is not name = value, a [section] or a # comment")
	}
	key := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text[:i])), "-", "_")
	value, err := parseValue(strings.TrimSpace(text[i+1:]), key == passwordKey)
	if err == nil && !utf8.ValidString(key+value) {
		err = errors.New("this line is not UTF-8: save the file as UTF-8")
	}
	return line{key: key, value: value}, err
}

// isComment tells whether nothing but a comment is left.
func isComment(rest string) bool {
	rest = strings.TrimSpace(rest)
	return rest == "" || rest[0] == '#' || rest[0] == ';'
}

// parseValue drops the quotes around a value and a comment after it. It knows
// no escapes. A password is never cut at what only may be a comment.
func parseValue(text string, password bool) (string, error) {
	if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") {
		for i := 1; i < len(text); i++ {
			if text[i] == text[0] && (i == len(text)-1 || startsComment(text[i+1:])) {
				return text[1:i], nil
			}
		}
		return "", errors.New("the quote that opens this value is not closed at its end")
	}
	if isComment(text) && !password {
		return "", nil
	}
	for i, r := range text {
		if !unicode.IsSpace(r) || !startsComment(text[i:]) {
			continue
		}
		if password {
			return "", errors.New("cannot tell whether the # or ; after a space is part of the password: put the password in quotes")
		}
		return text[:i], nil
	}
	return text, nil
}

func startsComment(rest string) bool {
	first, _ := utf8.DecodeRuneInString(rest)
	return unicode.IsSpace(first) && isComment(rest)
}
