// Package inifile reads INI text with gopkg.in/ini.v1, for the settings and for
// scripts. It gives each line's number, and each value as it is written: what
// quotes and comments in a value mean is the caller's to say. No error quotes
// a line, since that may hold a password.
package inifile

import (
	"errors"
	"iter"
	"strings"

	"gopkg.in/ini.v1"
)

// A Line is a section's heading, or a key with its value.
type Line struct {
	Number     int
	Section    string // of a heading only
	Key, Value string
}

// The errors of a line that cannot be read.
var (
	ErrHeading = errors.New("a section's heading is written as [name], alone on its line")
	ErrEntry   = errors.New("this line is not name = value, a [section] or a # comment")
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// The library has no option that turns off its own quoting, which cuts the value
// `a`b to a, nor its renaming of the key "-". So those characters are hidden from it.
var (
	hide   = strings.NewReplacer("\x00", "\x000", "`", "\x001", `"`, "\x002", "-", "\x003")
	reveal = strings.NewReplacer("\x000", "\x00", "\x001", "`", "\x002", `"`, "\x003", "-")
)

// Lines visits the lines that are neither blank nor comments. Any character of
// delimiters may stand between a key and its value.
func Lines(text, delimiters string) iter.Seq2[Line, error] {
	options := ini.LoadOptions{
		KeyValueDelimiters: delimiters, AllowNonUniqueSections: true,
		IgnoreInlineComment: true, IgnoreContinuation: true, PreserveSurroundedQuote: true,
	}
	return func(yield func(Line, error) bool) {
		number := 0
		// The library keeps no line numbers, so it is given one line at a time.
		for written := range strings.Lines(lineEnds.Replace(strings.TrimPrefix(text, "\ufeff"))) {
			number++
			if IsComment(written) {
				continue
			}
			line, err := read(strings.TrimSpace(written), options)
			line.Number = number
			if !yield(line, err) {
				return
			}
		}
	}
}

func read(written string, options ini.LoadOptions) (Line, error) {
	if written[0] == '[' {
		// The library would drop whatever follows the name, or take a comment's ] for its end.
		name, rest, closed := strings.Cut(written[1:], "]")
		name = strings.TrimSpace(name)
		if !closed || name == "" || !IsComment(rest) {
			return Line{}, ErrHeading
		}
		return Line{Section: name}, nil
	}
	file, err := ini.LoadSources(options, []byte(hide.Replace(written)))
	if err != nil {
		return Line{}, ErrEntry
	}
	keys := file.Section("").Keys()
	if len(keys) != 1 {
		return Line{}, ErrEntry
	}
	return Line{Key: reveal.Replace(keys[0].Name()), Value: reveal.Replace(keys[0].Value())}, nil
}

// IsComment reports whether text is blank, or nothing but a comment.
func IsComment(text string) bool {
	text = strings.TrimSpace(text)
	return text == "" || text[0] == '#' || text[0] == ';'
}
