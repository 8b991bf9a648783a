package stdlib

import (
	"encoding/json"
	"errors"
	"fmt"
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
	text = strings.TrimPrefix(text, "\ufeff")
	if err := checkJSON(text); err != nil {
		return value.Undef, err
	}
	r := jsonReader{rest: text, alloc: alloc}
	return r.value(0)
}

func checkJSON(text string) error {
	bytes := []byte(text)
	if json.Valid(bytes) {
		return quote.CheckUTF8(text)
	}
	err := json.Unmarshal(bytes, new(json.RawMessage))
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return err
	}
	before := text[:max(syntax.Offset-1, 0)]
	column := 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	return fmt.Errorf("line %d, column %d: %w", 1+strings.Count(before, "\n"), column, err)
}

// A jsonReader walks text that is known to be valid. encoding/json has no way
// to decode that keeps the order of members and lets memory be counted.
type jsonReader struct {
	rest  string
	alloc func(int) error
}

// peek skips blanks and separators, and gives the next byte.
func (r *jsonReader) peek() byte {
	for r.rest[0] <= ' ' || r.rest[0] == ',' || r.rest[0] == ':' {
		r.rest = r.rest[1:]
	}
	return r.rest[0]
}

func (r *jsonReader) value(depth int) (value.Value, error) {
	switch r.peek() {
	case '{', '[':
		return r.container(depth + 1)
	case '"':
		return r.text()
	}
	end := strings.IndexAny(r.rest, ",]} \t\r\n")
	if end < 0 {
		end = len(r.rest)
	}
	word := r.rest[:end]
	r.rest = r.rest[end:]
	switch word {
	case "null":
		return value.Null(), nil
	case "true", "false":
		return value.Bool(word == "true"), nil
	}
	number, _ := value.ParseNumber(word)
	if number.IsLongDecimal() {
		number, _ = value.ParseDecimal(strings.Clone(word)) // it keeps its spelling too
		return number, r.alloc(len(word))
	}
	return number, nil
}

func (r *jsonReader) container(depth int) (value.Value, error) {
	if depth > maxDepth {
		return value.Undef, fmt.Errorf("the document nests more than %d deep", maxDepth)
	}
	t, entrySize := value.NewTable(), value.EntrySize/2
	if r.rest[0] == '{' {
		t, entrySize = t.Flag(value.JSONObject), value.EntrySize
	}
	r.rest = r.rest[1:]
	for r.peek() != '}' && r.peek() != ']' {
		key, err := value.Int(int64(t.Len())), r.alloc(entrySize)
		if err == nil && t.Has(value.JSONObject) {
			key, err = r.text()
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
	r.rest = r.rest[1:]
	return t.Value(), r.alloc(value.TableSize)
}

func (r *jsonReader) text() (value.Value, error) {
	end, escaped := 1, false
	for ; r.rest[end] != '"'; end++ {
		if r.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	literal := r.rest[:end+1]
	r.rest = r.rest[end+1:]
	if err := r.alloc(end); err != nil || !escaped {
		return part(literal[1:end]), err
	}
	var text string
	err := json.Unmarshal([]byte(literal), &text) // half a surrogate pair becomes U+FFFD
	return value.Text(text), err
}
