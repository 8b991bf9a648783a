package stdlib

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// A boundedText collects a text, and stops growing at the string limit.
type boundedText struct {
	text  strings.Builder
	limit int
	err   error
	// holdsSecret says that text is a [secret.Template].
	holdsSecret bool
}

func (b *boundedText) add(parts ...string) {
	for _, part := range parts {
		if b.holdsSecret {
			part = string(secret.Literal(part))
		}
		b.write(part)
	}
}

func (b *boundedText) write(part string) {
	if b.err == nil && b.text.Len()+len(part) > b.limit {
		b.err = builtin.TooLong("the result", b.limit)
	}
	if b.err == nil {
		b.text.WriteString(part)
	}
}

// addValue adds the text of v, and keeps its references to secrets.
func (b *boundedText) addValue(v value.Value) {
	if v.IsSecret() {
		b.addTemplate(v.Template())
	} else {
		b.add(v.Text())
	}
}

func (b *boundedText) addTemplate(template secret.Template) {
	if !b.holdsSecret {
		before := b.text.String()
		b.text, b.holdsSecret = strings.Builder{}, true
		b.add(before)
	}
	b.write(string(template))
}

func (b *boundedText) addEncoded(encode encoder, text string) {
	if b.err == nil {
		text, b.err = encode.within(text, b.limit)
		b.add(text)
	}
}

// addSecret adds a text that refers to secrets, to be encoded once they are read.
func (b *boundedText) addSecret(encoding secret.Encoding, v value.Value) {
	if b.err == nil {
		var template secret.Template
		template, b.err = encodeSecret(encoding, v, b.limit)
		b.addTemplate(template)
	}
}

// note records err, which may be nil, unless there is an earlier one.
func (b *boundedText) note(err error) { b.err = cmp.Or(b.err, err) }

func (b *boundedText) fail(format string, args ...any) { b.note(fmt.Errorf(format, args...)) }

func (b *boundedText) result() (value.Value, error) {
	if b.holdsSecret && b.err == nil {
		return value.Secret(secret.Template(b.text.String())), nil
	}
	return value.Text(b.text.String()), b.err
}
