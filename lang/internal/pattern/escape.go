package pattern

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/lazy"
)

// What may follow a backslash.
var (
	reference = lazy.Regexp(`^(?:g(-?\d+)|g\{([-+]?\w+)\}|k<(\w+)>|k'(\w+)'|k\{(\w+)\})`)
	decimal   = lazy.Regexp(`^[1-9]\d*`)
	octal     = lazy.Regexp(`^(?:([0-7]{1,3})|o\{([0-7]+)\})`)
	hex       = lazy.Regexp(`^x(?:\{([[:xdigit:]]+)\}|([[:xdigit:]]{1,2}))`)
	control   = lazy.Regexp(`^c([ -~])`)
	property  = lazy.Regexp(`^([pP])(?:([A-Za-z])|\{(\^?[\w&=]+)\})`)
)

// regexp2's \b counts every letter in Unicode as part of a word.
const (
	wordChar        = `[0-9A-Z_a-z]`
	wordBoundary    = `(?:(?<=` + wordChar + `)(?!` + wordChar + `)|(?<!` + wordChar + `)(?=` + wordChar + `))`
	notWordBoundary = `(?!` + wordBoundary + `)`
)

// escape translates what follows a backslash outside a class.
func (t *translator) escape() {
	if members, ok := t.escapedSet(); ok {
		t.atom("[" + members + "]")
		return
	}
	if ref, ok := t.read(reference()); ok {
		t.backReference(ref)
		return
	}
	if digits := decimal().FindString(t.rest); digits != "" {
		// \12 is a newline, unless there are twelve groups before it.
		if n, _ := strconv.Atoi(digits); n < 10 || n < len(t.names) || digits[0] > '7' {
			t.skip(digits)
			t.backReference(digits)
			return
		}
	}
	switch {
	case t.skip("Q"):
		for _, r := range t.quoted() {
			t.atom(literal(r))
		}
	case t.skip("b"):
		t.mark(wordBoundary)
	case t.skip("B"):
		t.mark(notWordBoundary)
	case t.skip("N"):
		t.atom(".")
	case t.skip("K"):
		t.fail(`\K is not supported; put what comes before it in (?<=...), which may have any length`)
	case t.rest != "" && strings.IndexByte("AZzG", t.rest[0]) >= 0:
		t.mark(`\` + string(t.next()))
	case t.rest != "" && strings.IndexByte("RX", t.rest[0]) >= 0:
		t.atom(`\` + string(t.next()))
	default:
		t.atom(literal(t.escapedChar()))
	}
}

// quoted reads what follows \Q.
func (t *translator) quoted() (text string) {
	text, t.rest, _ = strings.Cut(t.rest, `\E`)
	return text
}

// escapedChar reads what follows a backslash as one character.
func (t *translator) escapedChar() rune {
	if t.rest == "" {
		t.fail(`it ends in a backslash; for the character itself, write \\`)
		return 0
	}
	if digits, ok := t.read(octal()); ok {
		return t.codePoint(digits, 8)
	}
	if digits, ok := t.read(hex()); ok {
		return t.codePoint(digits, 16)
	}
	if letter, ok := t.read(control()); ok {
		return unicode.ToUpper(rune(letter[0])) ^ 0x40
	}
	r := t.next()
	if i := strings.IndexRune("abefnrt89", r); i >= 0 {
		return rune("\a\b\x1b\f\n\r\t89"[i])
	}
	if r == 'u' || r == 'x' {
		t.fail(`write a character's code as \x41 or \x{3042}`)
	} else if isAlphanumeric(r) {
		t.fail(`the escape \%c is unknown, incomplete or out of place`, r)
	}
	return r
}

func (t *translator) codePoint(digits string, base int) rune {
	n, err := strconv.ParseInt(digits, base, 32)
	if err != nil || !utf8.ValidRune(rune(n)) {
		t.fail("no character has the code %s", digits)
	}
	return rune(n)
}

// escapedSet reads what follows a backslash if that names a set of characters,
// and returns them as the inside of a class.
func (t *translator) escapedSet() (members string, ok bool) {
	if text, ok := t.read(property()); ok {
		name, caret := strings.CutPrefix(text[1:], "^")
		if name == "L&" {
			name = "LC"
		}
		if negated := text[0] == 'P'; negated != caret {
			return `\P{` + name + `}`, true
		}
		return `\p{` + name + `}`, true
	}
	if t.rest == "" {
		return "", false
	}
	letter := rune(t.rest[0])
	set, ok := letterSets[unicode.ToLower(letter)]
	if !ok {
		return "", false
	}
	t.next()
	return t.members(set, unicode.IsUpper(letter)), true
}
