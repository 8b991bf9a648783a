package stdlib

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

var textModule = builtin.Module{Funcs: []builtin.Func{
	{Usage: "chr(n)", Help: "Gives the character of a code point.", Run: onIntegers(chr)},
	{Usage: "ord(s)", Help: "Gives the code point of the first character.", Run: builtin.OnTexts(ord)},
	{Usage: "fmt(format, values...)", Help: "Formats values as C's printf does.", Run: builtin.OnTexts(format), KeepsSecret: builtin.Always},
	{Usage: "substr(s, start, count?)", Help: "Gives count characters from start, or all the rest.", Run: builtin.OnTexts(onNumbers(1, substr))},
	{Usage: "index(s, part, start?)", Help: "Gives the first position of part, or -1.", Run: builtin.OnTexts(onNumbers(2, index))},
	{Usage: "split(s, separator?)", Help: "Gives the pieces between the separators, or else the characters.", Run: builtin.OnTexts(split)},
	{Usage: "replace(s, old, new?)", Help: "Gives s with every old replaced.", Run: builtin.OnTexts(replace)},
	{Usage: "trim(s)", Help: "Gives s without the white space at its ends.", Run: builtin.OnTexts(trim)},
	{Usage: "upper(s)", Help: "Gives s in capital letters.", Run: builtin.OnTexts(recasing(unicode.ToUpper))},
	{Usage: "lower(s)", Help: "Gives s in small letters.", Run: builtin.OnTexts(recasing(unicode.ToLower))},
	{Usage: "uuidgen()", Help: "Gives a random UUID.", Run: func(*builtin.Call) (value.Value, error) { return value.Text(uuid.NewString()), nil }},
}}

func chr(c *builtin.Call) (value.Value, error) {
	text, err := character(c.Arg(0).Int())
	return value.Text(text), err
}

func character(n int64) (string, error) {
	if n != int64(rune(n)) || !utf8.ValidRune(rune(n)) {
		return "", fmt.Errorf("%d is not the code point of a character", n)
	}
	return string(rune(n)), nil
}

func ord(c *builtin.Call) (value.Value, error) {
	text := c.Arg(0).Text()
	switch r, size := utf8.DecodeRuneInString(text); size {
	case 0:
		return value.Int(0), nil
	case 1: // ASCII, or a byte that is not UTF-8
		return value.Int(int64(text[0])), nil
	default:
		return value.Int(int64(r)), nil
	}
}

// substr counts a negative start from the end; a negative count leaves that
// many characters off the end.
func substr(c *builtin.Call) (value.Value, error) {
	text, cursor := c.Arg(0).Text(), c.Cursor()
	start, count := position(cursor, text, c.Arg(1).Int()), c.Arg(2).Int()
	from, to := cursor.Offset(text, start), len(text)
	if count < 0 {
		to = cursor.Offset(text, position(cursor, text, count))
	} else if c.Arg(2).Defined() {
		to = cursor.Offset(text, start+min(count, int64(len(text))))
	}
	return part(text[from:max(from, to)]), nil
}

// position gives a character's number from the start, for one that counts from the end if it is negative.
func position(cursor *value.Cursor, text string, n int64) int64 {
	if n < 0 {
		return max(0, n+int64(cursor.Length(text)))
	}
	return min(n, int64(len(text)))
}

// part copies a piece of a text, which would otherwise keep the whole alive
// while counting only for its own length.
func part(text string) value.Value { return value.Text(strings.Clone(text)) }

func index(c *builtin.Call) (value.Value, error) {
	text := c.Arg(0).Text()
	start := position(c.Cursor(), text, c.Arg(2).Int())
	from := c.Cursor().Offset(text, start)
	i := strings.Index(text[from:], c.Arg(1).Text())
	if i < 0 {
		return value.Int(-1), nil
	}
	if from == len(text) { // start may lie past the end
		start = int64(c.Cursor().Length(text))
	}
	return value.Int(start + int64(utf8.RuneCountInString(text[from:from+i]))), nil
}

func split(c *builtin.Call) (value.Value, error) {
	text, separator := c.Arg(0).Text(), c.Arg(1).Text()
	count := strings.Count(text, separator) + 1
	if err := c.Alloc(count*value.EntrySize/2 + len(text)); err != nil {
		return value.Undef, err
	}
	parts := make([]value.Value, 0, count)
	for piece := range strings.SplitSeq(text, separator) {
		parts = append(parts, part(piece))
	}
	return value.NewList(parts...).Value(), nil
}

func replace(c *builtin.Call) (value.Value, error) {
	text, old, replacement := c.Arg(0).Text(), c.Arg(1).Text(), c.Arg(2).Text()
	if old == "" {
		return value.Undef, errors.New("the text to replace is empty")
	}
	if err := c.AllocText(len(text) + strings.Count(text, old)*(len(replacement)-len(old))); err != nil {
		return value.Undef, err
	}
	return value.Text(strings.ReplaceAll(text, old, replacement)), nil
}

func trim(c *builtin.Call) (value.Value, error) {
	return part(strings.TrimSpace(c.Arg(0).Text())), nil
}

// recasing keeps the bytes that are not UTF-8, which strings.Map would replace.
func recasing(change func(rune) rune) builtin.RunFunc {
	return func(c *builtin.Call) (value.Value, error) {
		text := c.Arg(0).Text()
		var b strings.Builder
		b.Grow(len(text))
		for text != "" {
			r, size := utf8.DecodeRuneInString(text)
			if r == utf8.RuneError {
				b.WriteString(text[:size])
			} else {
				b.WriteRune(change(r))
			}
			text = text[size:]
		}
		return value.Text(b.String()), nil
	}
}
