package config

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/inifile"
)

// maxLine bounds a setting, whose value an error may quote.
const maxLine = 8192

// parseSetting gives the name and the value that a line of the settings file stands for.
func parseSetting(line inifile.Line) (key, value string, err error) {
	if len(line.Key)+len(line.Value) > maxLine {
		return "", "", fmt.Errorf("this line is longer than %d bytes", maxLine)
	}
	// A line that is no setting could be a stray password, so it is not quoted.
	if strings.ContainsFunc(line.Key, unicode.IsSpace) {
		return "", "", inifile.ErrEntry
	}
	key = strings.ReplaceAll(strings.ToLower(line.Key), "-", "_")
	value, err = parseValue(line.Value, key == passwordKey)
	if err == nil && !utf8.ValidString(key+value) {
		err = errors.New("this line is not UTF-8: save the file as UTF-8")
	}
	return key, value, err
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
	if inifile.IsComment(text) && !password {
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
	return unicode.IsSpace(first) && inifile.IsComment(rest)
}
