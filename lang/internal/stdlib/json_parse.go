package stdlib

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bose-workflow/bose/internal/quote"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

var jsonModule = builtin.Module{
	Throws: "JsonEx",
	Globals: []builtin.Global{
		{Name: "json_true", Make: func(*builtin.Host) value.Value { return value.Bool(true) }},
		{Name: "json_false", Make: func(*builtin.Host) value.Value { return value.Bool(false) }},
	},
	Funcs: []builtin.Func{
		{Usage: "json_parse(text)", Help: "Gives the value that JSON text stands for.", Run: func(c *builtin.Call) (value.Value, error) {
			return parseJSON(c.Arg(0).Text(), maxDepth, c.Alloc)
		}},
		{Usage: "json_dump(value)", Help: "Gives a value as compact JSON.", KeepsSecret: builtin.Always, Run: func(c *builtin.Call) (value.Value, error) {
			return DumpJSONText(c.Arg(0), c.MaxText())
		}},
	},
}

// ParseHostJSON converts a document that the host has accepted, and that a
// script has no way to refuse. It takes all that encoding/json calls valid.
func ParseHostJSON(text string) (value.Value, error) {
	const validDepth = 10_000 // that of json.Valid
	return parseJSON(text, validDepth, unlimited)
}

// jsonOptions take what encoding/json does: a member twice, and half of a surrogate pair.
var jsonOptions = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// jsonDecoders saves making a decoder, which is much of a short document's cost.
var jsonDecoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// pooledJSON is the longest text whose decoder is kept, since that holds on to it.
const pooledJSON = 64 << 10

// parseJSON converts one JSON document. It asks alloc before it takes memory.
func parseJSON(text string, maxDepth int, alloc func(bytes int) error) (value.Value, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	// The decoder would put U+FFFD in place of a bad byte.
	if err := quote.CheckUTF8(text); err != nil {
		return value.Undef, err
	}
	r := jsonReader{text, jsonDecoders.Get().(*jsontext.Decoder), maxDepth, alloc}
	r.tokens.Reset(strings.NewReader(text), jsonOptions...)
	if len(text) <= pooledJSON {
		defer jsonDecoders.Put(r.tokens)
	}
	v, err := r.value(0)
	if err != nil {
		return value.Undef, err
	}
	if _, err := r.tokens.ReadToken(); !errors.Is(err, io.EOF) {
		return value.Undef, r.syntaxError()
	}
	return v, nil
}

// A jsonReader builds values token by token, which keeps the order of members
// and lets memory be counted.
type jsonReader struct {
	text     string
	tokens   *jsontext.Decoder
	maxDepth int
	alloc    func(int) error
}

// syntaxError has Unmarshal find the fault again, so that it is worded as the connectors word it.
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
	token, err := r.tokens.ReadToken()
	if err != nil {
		return value.Undef, r.syntaxError()
	}
	switch kind := token.Kind(); kind {
	case '{', '[':
		return r.container(kind == '{', depth+1)
	case '"':
		text := token.String()
		return value.Text(text), r.alloc(len(text))
	case 't', 'f':
		return value.Bool(token.Bool()), nil
	case '0':
		digits := token.String()
		number, _ := value.ParseNumber(digits)
		if number.IsLongDecimal() {
			number, _ = value.ParseDecimal(digits) // it keeps its spelling too
			return number, r.alloc(len(digits))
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
	for r.more() {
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
	if _, err := r.tokens.ReadToken(); err != nil { // the closing bracket
		return value.Undef, r.syntaxError()
	}
	return t.Value(), r.alloc(value.TableSize)
}

// more says whether anything but a closing bracket comes next. If that is malformed, reading it says so.
func (r *jsonReader) more() bool {
	next := r.tokens.PeekKind()
	return next != '}' && next != ']'
}
