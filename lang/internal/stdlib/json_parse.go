package stdlib

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/quote"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

const jsonEx = "JsonEx"

func jsonModule() builtin.Module {
	return builtin.Module{
		Classes: []builtin.Class{{Name: jsonEx}},
		Globals: []builtin.Global{
			{Name: "json_true", Make: func(*builtin.Host) value.Value { return value.Bool(true) }},
			{Name: "json_false", Make: func(*builtin.Host) value.Value { return value.Bool(false) }},
		},
		Funcs: []builtin.Func{
			{Usage: "json_parse(text)", Help: "Gives the value that JSON text stands for.", Run: throwing(jsonEx, func(c *builtin.Call) (value.Value, error) {
				return ParseJSON(c.Arg(0).Text(), c.Alloc)
			})},
			{Usage: "json_dump(value)", Help: "Gives a value as compact JSON.", KeepsSecret: builtin.Always, Run: throwing(jsonEx, func(c *builtin.Call) (value.Value, error) {
				return DumpJSONText(c.Arg(0), c.MaxText())
			})},
		},
	}
}

// ParseJSON converts one JSON document. It asks alloc, which may be nil, before
// it takes memory.
func ParseJSON(text string, alloc func(bytes int) error) (value.Value, error) {
	if alloc == nil {
		alloc = func(int) error { return nil }
	}
	return parseJSON(text, maxDepth, alloc)
}

// ParseHostJSON converts a document that the host has accepted, and that a
// script has no way to refuse. It takes all that encoding/json calls valid.
func ParseHostJSON(text string) (value.Value, error) {
	const validDepth = 10_000 // that of json.Valid
	return parseJSON(text, validDepth, func(int) error { return nil })
}

func parseJSON(text string, maxDepth int, alloc func(bytes int) error) (value.Value, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	// The decoder would put U+FFFD in place of a bad byte.
	if err := quote.CheckUTF8(text); err != nil {
		return value.Undef, err
	}
	r := jsonReader{text, json.NewDecoder(strings.NewReader(text)), maxDepth, alloc}
	r.tokens.UseNumber()
	v, err := r.value(0)
	if err != nil {
		return value.Undef, err
	}
	if _, err := r.tokens.Token(); !errors.Is(err, io.EOF) {
		return value.Undef, r.syntaxError()
	}
	return v, nil
}

// A jsonReader builds values token by token, which keeps the order of members
// and lets memory be counted.
type jsonReader struct {
	text     string
	tokens   *json.Decoder
	maxDepth int
	alloc    func(int) error
}

// syntaxError has Unmarshal find the fault again, since a Decoder's offsets
// leave out what it has read as tokens.
func (r *jsonReader) syntaxError() error {
	err := json.Unmarshal([]byte(r.text), new(json.RawMessage))
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return errors.New("the text is not JSON")
	}
	before := r.text[:max(syntax.Offset-1, 0)]
	column := 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	return fmt.Errorf("line %d, column %d: %w", 1+strings.Count(before, "\n"), column, err)
}

func (r *jsonReader) value(depth int) (value.Value, error) {
	token, err := r.tokens.Token()
	if err != nil {
		return value.Undef, r.syntaxError()
	}
	switch token := token.(type) {
	case json.Delim:
		return r.container(token == '{', depth+1)
	case string:
		return value.Text(token), r.alloc(len(token))
	case bool:
		return value.Bool(token), nil
	case json.Number:
		number, _ := value.ParseNumber(string(token))
		if number.IsLongDecimal() {
			number, _ = value.ParseDecimal(string(token)) // it keeps its spelling too
			return number, r.alloc(len(token))
		}
		return number, nil
	}
	return value.Null(), nil
}

// container reads what follows an opening bracket.
func (r *jsonReader) container(isObject bool, depth int) (value.Value, error) {
	if depth > r.maxDepth {
		return value.Undef, fmt.Errorf("the document nests more than %d deep", r.maxDepth)
	}
	t, entrySize := value.NewTable(), value.EntrySize/2
	if isObject {
		t, entrySize = t.Flag(value.JSONObject), value.EntrySize
	}
	for r.tokens.More() {
		key, err := value.Int(int64(t.Len())), r.alloc(entrySize)
		if err == nil && isObject {
			key, err = r.value(depth)
		}
		if err != nil {
			return value.Undef, err
		}
		v, err := r.value(depth)
		if err != nil {
			return value.Undef, err
		}
		t.Set(key, v)
	}
	if !isObject {
		t.Flag(value.List)
	}
	if _, err := r.tokens.Token(); err != nil { // the closing bracket
		return value.Undef, r.syntaxError()
	}
	return t.Value(), r.alloc(value.TableSize)
}
