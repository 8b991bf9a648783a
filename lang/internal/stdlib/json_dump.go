package stdlib

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/bose-workflow/bose/internal/quote"
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// DumpJSON writes v as compact JSON of at most maxLen bytes. A float is written
// as it prints, an object as its fields, and a host value as its text.
func DumpJSON(v value.Value, maxLen int) (string, error) {
	text, err := DumpJSONText(v, maxLen)
	switch {
	case err != nil:
		return "", err
	case text.IsSecret():
		return "", fmt.Errorf("%w, %s, which would be stored: pass the secret's name instead, or write reveal(x) if the value may be seen",
			ErrSecret, secret.Placeholder(text.Template().FirstName()))
	}
	return text.Text(), nil
}

// ErrSecret is in the error of [DumpJSON] for a value that holds a secret.
var ErrSecret = errors.New("it holds a secret")

// DumpJSONText is like [DumpJSON], but keeps references to secrets.
func DumpJSONText(v value.Value, maxLen int) (value.Value, error) {
	w := jsonWriter{boundedText: boundedText{limit: maxLen}}
	w.value(v)
	return w.result()
}

// ShowJSON is like [DumpJSON] for a reader, and fails only by its length. It names the secrets,
// and for a part that JSON cannot hold it writes the text that describe gives.
func ShowJSON(v value.Value, maxLen int, describe func(value.Value) string) (text string, fits bool) {
	w := jsonWriter{boundedText: boundedText{limit: maxLen}, describe: describe}
	w.value(v)
	return w.text.String(), w.err == nil
}

type jsonWriter struct {
	boundedText
	open     []*value.Table           // the containers being written, outermost first
	describe func(value.Value) string // set only by ShowJSON
}

// refuse takes a value that JSON cannot hold.
func (w *jsonWriter) refuse(v value.Value, format string, args ...any) {
	if w.describe != nil {
		w.addEncoded(quote.JSON, w.describe(v))
	} else {
		w.fail(format, args...)
	}
}

func (w *jsonWriter) value(v value.Value) {
	if v.IsSecret() && w.describe == nil { // for a reader, its text names it
		w.addSecret(secret.JSON, v)
		return
	}
	switch v.Kind() {
	case value.KindUndef:
		w.add("null")
	case value.KindBool:
		w.add(strconv.FormatBool(v.Truth()))
	case value.KindInt, value.KindDecimal:
		w.add(v.Text())
	case value.KindFloat:
		if f := v.Float(); math.IsNaN(f) || math.IsInf(f, 0) {
			w.refuse(v, "JSON has no number %s", v.Text())
			return
		}
		w.add(v.Text())
	case value.KindText, value.KindNative:
		w.addEncoded(quote.JSON, v.Text())
	case value.KindTable:
		w.table(v.Table())
	default:
		w.refuse(v, "%s cannot be written as JSON", v.Describe())
	}
}

func (w *jsonWriter) table(t *value.Table) {
	t.NoteAllRead()
	switch scalar := t.Scalar(); {
	case t.Len() == 0 && t.Has(value.JSONObject) && json.Valid([]byte(scalar.Text())):
		w.add(scalar.Text()) // how a snapshot of format 1 holds a long number
	case t.Len() == 0 && scalar.Defined():
		w.value(scalar)
	case slices.Contains(w.open, t):
		w.refuse(t.Value(), "a container holds itself, and JSON cannot express a cycle")
	case len(w.open) == maxDepth:
		w.refuse(t.Value(), "the value nests more than %d deep", maxDepth)
	default:
		w.open = append(w.open, t)
		if t.Has(value.Object) {
			t = fields(t)
		}
		w.container(t)
		w.open = w.open[:len(w.open)-1]
	}
}

func (w *jsonWriter) container(t *value.Table) {
	array, brackets := isJSONArray(t), "{}"
	if array {
		brackets = "[]"
	}
	w.add(brackets[:1])
	separator := ""
	for key, v := range t.All() {
		w.add(separator)
		if w.err != nil {
			return
		}
		if !array {
			w.addEncoded(quote.JSON, key.Text())
			w.add(":")
		}
		w.value(v)
		separator = ","
	}
	w.add(brackets[1:])
}

// isJSONArray reports whether t was built as a list, or has the keys 0 to n-1 in any order.
func isJSONArray(t *value.Table) bool {
	if t.Has(value.List) {
		return !t.Has(value.JSONObject)
	}
	for key := range t.All() {
		if !key.IsInt() || key.Int() < 0 || key.Int() >= int64(t.Len()) {
			return false
		}
	}
	return !t.Has(value.JSONObject)
}

// fields gives an object's data, the inherited part first.
func fields(object *value.Table) *value.Table {
	var chain []*value.Table
	for t := object; t != nil; t = t.Parent() {
		chain = append(chain, t)
	}
	data := value.NewTable().Flag(value.JSONObject)
	for _, t := range slices.Backward(chain) {
		for key, v := range t.All() {
			if v.Func() == nil && v.Table().Name() == "" {
				data.Set(key, v)
			}
		}
	}
	return data
}
