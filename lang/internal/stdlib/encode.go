package stdlib

import (
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

const encodeEx = "EncodeEx"

var encodeModule = builtin.Module{
	Throws: encodeEx,
	Funcs: []builtin.Func{
		quoting(secret.SQL, "Gives an SQL literal, with its quotes."),
		quoting(secret.Shell, "Gives one word for sh, with its quotes."),
		quoting(secret.SPL, "Gives an SPL literal, with its quotes."),
		quoting(secret.JSON, "Gives a JSON string, with its quotes."),
		quoting(secret.JS, "Escapes text for a JavaScript string, and adds no quotes."),
		quoting(secret.XML, "Escapes text for an XML element or a quoted attribute."),
		quoting(secret.Regex, "Gives a pattern that matches just this text."),
		quoting(secret.URL, "Escapes text for a part of a URL's path or query."),
		quoting(secret.Base64, "Gives the bytes of a text as Base64, on one line."),
		{Usage: "encode_int(value)", Help: "Gives the integer that the value starts with.", Run: func(c *builtin.Call) (value.Value, error) {
			if c.Arg(0).IsNull() {
				return value.Undef, value.ErrNull
			}
			if _, err := builtin.ScalarText("the value", c.Arg(0)); err != nil {
				return value.Undef, err
			}
			n, fits := c.Arg(0).CheckedInt()
			if !fits {
				return value.Undef, errOverflow
			}
			return value.Int(n), nil
		}},
	},
}

func quoting(encoding secret.Encoding, help string) builtin.Func {
	run := func(c *builtin.Call) (value.Value, error) { return encodeArgument(c, encoding) }
	return builtin.Func{Usage: "encode_" + string(encoding) + "(value)", Help: help, Run: run, KeepsSecret: builtin.Always}
}

func encodeArgument(c *builtin.Call, encoding secret.Encoding) (value.Value, error) {
	if c.Arg(0).IsSecret() {
		template, err := encodeSecret(encoding, c.Arg(0), c.MaxText())
		return value.Secret(template), err
	}
	text, err := builtin.ScalarText("the value", c.Arg(0))
	if err == nil {
		text, err = encoder(encoding.Apply).within(text, c.MaxText())
	}
	return value.Text(text), err
}

// An encoder quotes text for some reader.
type encoder func(string) (string, error)

const (
	maxExpansion = 6 // \u0000 or &quot; for one byte
	measuredStep = 1 << 20
)

// within refuses a result past limit. A text that could give one is first
// measured piece by piece, so that such a result is never built.
func (encode encoder) within(text string, limit int) (string, error) {
	if len(text) > measuredStep && len(text)*maxExpansion > limit {
		for rest, total := text, 0; rest != ""; {
			end := min(measuredStep, len(rest))
			for end < len(rest) && end < measuredStep+utf8.UTFMax && !utf8.RuneStart(rest[end]) {
				end++
			}
			piece, _ := encode(rest[:end]) // the whole text gives the error with its true offset
			total += len(piece)
			if total > limit {
				return "", builtin.TooLong("the result", limit)
			}
			rest = rest[end:]
		}
	}
	encoded, err := encode(text)
	if len(encoded) > limit {
		return "", builtin.TooLong("the result", limit)
	}
	return encoded, err
}
