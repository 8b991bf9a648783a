// Package secret lets text refer to a secret by name, so that the value is
// read only when it is needed and is never stored. It also masks a value that
// comes back in some output.
package secret

import (
	"errors"
	"fmt"
	"iter"
	"strings"
)

// A Template is text with references to secrets in it. Adding two with + joins
// them. Snapshots and the outbox store it, so this layout is a stored format:
//
//	$$               a dollar sign
//	$(secret NAME$)  the value of a secret
//	$(url ...$)      what stands inside, after an [Encoding]
//
// Outside text enters only through [Literal], so it cannot make a reference.
type Template string

// reference is the word that opens a reference, where an encoding has its name.
const reference = "secret"

// maxNesting bounds encodings of encodings, each of which copies the text.
const maxNesting = 16

var errDamaged = errors.New("the stored reference to a secret is damaged")

// Literal gives the template that stands for text as it is.
func Literal(text string) Template { return Template(strings.ReplaceAll(text, "$", "$$")) }

// Named gives a reference to a secret.
func Named(name string) Template { return Literal(name).inside(reference) }

func (t Template) inside(word string) Template { return Template("$("+word+" ") + t + "$)" }

// Encoded gives the template whose text is that of t after the encoding.
func (t Template) Encoded(e Encoding) (Template, error) {
	depth := 0
	for kind := range t.tokens() {
		switch kind {
		case opening:
			depth++
		case closing:
			depth--
		default:
		}
		if depth == maxNesting {
			return "", fmt.Errorf("a secret can be encoded at most %d times over", maxNesting)
		}
	}
	return t.inside(string(e)), nil
}

// String gives the text for people, with [secret NAME] in place of each value.
// It marks where encodings apply, but does not apply them.
func (t Template) String() string { return t.show(Placeholder) }

// Sample is like String, but has the bare name in place of each value, so that
// the text keeps its shape.
func (t Template) Sample() string { return t.show(func(name string) string { return name }) }

func (t Template) show(standIn func(name string) string) string {
	var shown strings.Builder
	var open []Encoding
	for kind, text := range t.tokens() {
		switch kind {
		case plain:
			shown.WriteString(text)
		case name:
			shown.WriteString(standIn(text))
		case opening:
			open = append(open, Encoding(text))
			shown.WriteString(encodings[Encoding(text)].before)
		case closing:
			shown.WriteString(encodings[open[len(open)-1]].after)
			open = open[:len(open)-1]
		case damage:
			shown.WriteString(standIn("?"))
		}
	}
	return shown.String()
}

// placeholderStart is how each [Placeholder] begins.
const placeholderStart = "[secret"

// Placeholder is what people see in place of a secret's value.
func Placeholder(name string) string { return placeholderStart + " " + name + "]" }

// FirstName gives the name of the first secret, or "" if there is none.
func (t Template) FirstName() string {
	for kind, text := range t.tokens() {
		if kind == name {
			return text
		}
	}
	return ""
}

// Check fails for a template that this package could not have made.
func (t Template) Check() error {
	for kind := range t.tokens() {
		if kind == damage {
			return errDamaged
		}
	}
	return nil
}

type tokenKind int

const (
	plain   tokenKind = iota // its text stands for itself
	name                     // its text names a secret
	opening                  // its text is a known encoding
	closing                  // it ends the latest opening
	damage                   // nothing follows it
)

func (t Template) tokens() iter.Seq2[tokenKind, string] {
	return func(yield func(tokenKind, string) bool) {
		depth := 0
		for rest := string(t); rest != ""; {
			var kind tokenKind
			var text string
			kind, text, rest = nextToken(rest)
			switch {
			case kind == opening:
				depth++
			case kind == closing && depth == 0:
				kind = damage
			case kind == closing:
				depth--
			}
			if !yield(kind, text) || kind == damage {
				return
			}
		}
		if depth > 0 {
			yield(damage, "")
		}
	}
}

func nextToken(s string) (kind tokenKind, text, rest string) {
	switch {
	case strings.HasPrefix(s, "$)"):
		return closing, "", s[2:]
	case !strings.HasPrefix(s, "$("):
		text, rest = cutLiteral(s)
		if text == "" {
			return damage, "", ""
		}
		return plain, text, rest
	}
	word, rest, _ := strings.Cut(s[2:], " ")
	if _, known := encodings[Encoding(word)]; known {
		return opening, word, rest
	}
	text, rest = cutLiteral(rest)
	rest, closed := strings.CutPrefix(rest, "$)")
	if word != reference || !closed {
		return damage, "", ""
	}
	return name, text, rest
}

// cutLiteral undoes [Literal] on the start of s, up to a dollar sign that is not doubled.
func cutLiteral(s string) (text, rest string) {
	end := 0
	for end < len(s) {
		if strings.HasPrefix(s[end:], "$$") {
			end++
		} else if s[end] == '$' {
			break
		}
		end++
	}
	return strings.ReplaceAll(s[:end], "$$", "$"), s[end:]
}
