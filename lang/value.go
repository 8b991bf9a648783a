package lang

import (
	"cmp"
	"fmt"
	"iter"
	"math"

	"github.com/bose-workflow/bose/internal/quote"
	"github.com/bose-workflow/bose/lang/internal/stdlib"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// A Value is any SPL value. The zero Value is undef. Containers are shared, as
// in a script, and belong to one machine; see [Value.Copy].
type Value struct{ v value.Value }

// A Kind says what a [Value] holds.
type Kind int

// The kinds of value.
const (
	KindUndef Kind = iota
	KindInt        // json_true and json_false too
	KindFloat      // a decimal too; see [Value.IsDecimal]
	KindText
	KindContainer // an array, a hash or an object
	KindFunction
	KindHandle // a module's own value, such as an SQL connection
)

// Int makes an integer.
func Int(n int64) Value { return Value{value.Int(n)} }

// Float makes a float.
func Float(f float64) Value { return Value{value.Float(f)} }

// Text makes a text.
func Text(s string) Value { return Value{value.Text(s)} }

// Bool makes the integer 1 or 0.
func Bool(b bool) Value { return Value{value.Flag(b)} }

// List makes a container with the keys 0 to len(items)-1.
func List(items ...Value) Value { return Value{value.NewList(unwrap(items)...).Value()} }

// WithText gives the container v a text, for which it stands where text is wanted.
func (v Value) WithText(text string) Value {
	v.v.Table().SetScalar(value.Text(text))
	return v
}

// A Field is a named value.
type Field struct {
	Name  string
	Value Value
}

// Record makes a container of fields, in order. In JSON it is always an object.
func Record(fields ...Field) Value {
	t := value.NewTable().Flag(value.JSONObject)
	for _, field := range fields {
		t.SetField(field.Name, field.Value.v)
	}
	return Value{t.Value()}
}

func unwrap(values []Value) []value.Value {
	inner := make([]value.Value, len(values))
	for i, v := range values {
		inner[i] = v.v
	}
	return inner
}

// kinds gives the Kind of each kind of value inside. One that is left out is KindUndef.
var kinds = [value.KindMissing + 1]Kind{
	value.KindInt: KindInt, value.KindBool: KindInt, value.KindFloat: KindFloat, value.KindDecimal: KindFloat,
	value.KindText: KindText, value.KindTable: KindContainer, value.KindFunc: KindFunction, value.KindNative: KindHandle,
}

// Kind says what v holds.
func (v Value) Kind() Kind {
	if v.IsSecret() {
		return KindText
	}
	return kinds[v.v.Kind()]
}

// Defined reports whether v is not undef.
func (v Value) Defined() bool { return v.v.Defined() }

// Truth reports whether v is true as a condition.
func (v Value) Truth() bool { return v.v.Truth() }

// Int converts v as #(v) does: text counts as the number it starts with. To
// refuse such text, call [Value.Number] first.
func (v Value) Int() int64 { return v.v.Int() }

// Float converts v as .(v) does.
func (v Value) Float() float64 { return v.v.Float() }

// IsNumber reports whether v is a number, or text that is wholly one.
func (v Value) IsNumber() bool {
	_, whole := value.ParseNumber(v.Text())
	return whole
}

// Text converts v as a script does.
func (v Value) Text() string { return v.v.Text() }

// Len counts a container's entries. It is 0 for any other value.
func (v Value) Len() int { return v.v.Table().Len() }

// Get gives the member under key, an inherited one too, or undef.
func (v Value) Get(key string) Value {
	member, _ := v.v.Table().Lookup(value.Text(key))
	return Value{member}
}

// Set writes an entry of v, which must be a container.
func (v Value) Set(key string, member Value) { v.v.Table().SetField(key, member.v) }

// All visits a container's keys and values in order. Any other value has none.
func (v Value) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for key, member := range v.v.Table().All() {
			if !yield(key.Text(), Value{member}) {
				return
			}
		}
	}
}

// Copy makes a deep copy that another machine may use. A handle becomes its
// text, and objects lose their methods; any other function is an error.
func (v Value) Copy() (Value, error) {
	clone, err := value.Copy(v.v)
	return Value{clone}, err
}

// ParseJSON reads a document as json_parse does, but as deeply nested as encoding/json allows.
func ParseJSON(text string) (Value, error) {
	v, err := stdlib.ParseHostJSON(text)
	return Value{v}, err
}

// JSON writes v as json_dump does. It fails if that takes more than limit
// bytes, where zero means no limit, and with [ErrSecret] if v holds a secret.
func (v Value) JSON(limit int) (string, error) {
	return stdlib.DumpJSON(v.v, cmp.Or(limit, math.MaxInt))
}

// Quote gives the SPL literal that stands for text.
func Quote(text string) (string, error) { return quote.SPL(text), nil }

// Decimal makes the exact number that prints as text, which must be written as
// in JSON: "19.90", "-1e-7".
func Decimal(text string) (Value, error) {
	v, ok := value.ParseDecimal(text)
	if !ok {
		return Value{}, fmt.Errorf("%.40q is not a decimal; write it as in JSON, such as 19.90", text)
	}
	return Value{v}, nil
}

// IsDecimal reports whether v is a decimal. Its kind is [KindFloat], and
// [Value.Text] gives every digit of it.
func (v Value) IsDecimal() bool { return v.v.Kind() == value.KindDecimal }

// Null makes the undef that stands for a null of JSON or SQL. A script cannot
// compute with it or order it.
func Null() Value { return Value{value.Null()} }

// IsNull reports whether v is a null of JSON or SQL. Its kind is [KindUndef].
func (v Value) IsNull() bool { return v.v.IsNull() }

// Number converts v as a built-in that wants a number does. It refuses a null, a
// container, and text that is not wholly a number. Undef and "" are 0.
func (v Value) Number() (Value, error) {
	number, err := v.v.CheckedNumber()
	return Value{number}, err
}
