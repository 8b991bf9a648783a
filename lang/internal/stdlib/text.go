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

func textModule() builtin.Module {
	return builtin.Module{Funcs: []builtin.Func{
		{Name: "chr", Run: chr}, {Name: "ord", Run: ord}, {Name: "fmt", Run: format},
		{Name: "substr", Run: substr}, {Name: "index", Run: index},
		{Name: "split", Run: split}, {Name: "replace", Run: replace}, {Name: "trim", Run: trim},
		recasing("upper", unicode.ToUpper), recasing("lower", unicode.ToLower),
		{Name: "uuidgen", Run: func(*builtin.Call) (value.Value, error) { return value.Text(uuid.NewString()), nil }},
	}}
}

func chr(c *builtin.Call) (value.Value, error) {
	n := c.Arg(0).Int()
	if n != int64(rune(n)) || !utf8.ValidRune(rune(n)) {
		return value.Undef, fmt.Errorf("%d is not the code point of a character", n)
	}
	return value.Text(string(rune(n))), nil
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
	text := c.Arg(0).Text()
	text = text[offset(text, c.Arg(1).Int()):]
	if c.Arg(2).Defined() {
		text = text[:offset(text, c.Arg(2).Int())]
	}
	return part(text), nil
}

// offset gives the place of a character in bytes, within the bounds of text.
func offset(text string, position int64) int {
	if position < 0 {
		position += int64(utf8.RuneCountInString(text))
	}
	for i := range text {
		if position <= 0 {
			return i
		}
		position--
	}
	return len(text)
}

// part copies a piece of a text, which would otherwise keep the whole alive
// while counting only for its own length.
func part(text string) value.Value { return value.Text(strings.Clone(text)) }

func index(c *builtin.Call) (value.Value, error) {
	text := c.Arg(0).Text()
	from := offset(text, c.Arg(2).Int())
	i := strings.Index(text[from:], c.Arg(1).Text())
	if i < 0 {
		return value.Int(-1), nil
	}
	return value.Int(int64(utf8.RuneCountInString(text[:from+i]))), nil
}

func split(c *builtin.Call) (value.Value, error) {
	text, separator := c.Arg(0).Text(), c.Arg(1).Text()
	count := strings.Count(text, separator) + 1
	if err := c.Alloc(count * value.EntrySize / 2); err != nil {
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
func recasing(name string, change func(rune) rune) builtin.Func {
	return builtin.Func{Name: name, Run: func(c *builtin.Call) (value.Value, error) {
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
	}}
}
