package pattern

import (
	"slices"
	"strings"
	"unicode"

	"github.com/bose-workflow/bose/internal/lazy"
)

// A set lists ranges of characters in rising order, each as its first and last.
type set string

func (s set) has(r rune) bool {
	bounds := []rune(s)
	i, found := slices.BinarySearch(bounds, r)
	return found || i%2 == 1
}

var letterSets = map[rune]set{
	'd': posixSets["digit"],
	'w': posixSets["word"],
	's': posixSets["space"],
	'h': "\t\t  \u00a0\u00a0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000",
	'v': "\n\r\u0085\u0085\u2028\u2029",
}

var posixSets = map[string]set{
	"alnum":  "09AZaz",
	"alpha":  "AZaz",
	"ascii":  "\x00\x7f",
	"blank":  "\t\t  ",
	"cntrl":  "\x00\x1f\x7f\x7f",
	"digit":  "09",
	"graph":  "!~",
	"lower":  "az",
	"print":  " ~",
	"punct":  "!/:@[`{~",
	"space":  "\t\r  ",
	"upper":  "AZ",
	"word":   "09AZ__az",
	"xdigit": "09AFaf",
}

// foldsToASCII holds the long s and the Kelvin sign. Under flag i, regexp2 would
// let them bring "s" and "k" into a set such as \W.
const foldsToASCII set = "\u017f\u017f\u212a\u212a"

// members writes s, or all that is not in it, as the inside of a class.
func (t *translator) members(s set, negated bool) string {
	if negated && t.has(IgnoreCase) && s.has('k') {
		s += foldsToASCII
	}
	bounds := []rune(s)
	if negated {
		for i := range bounds {
			bounds[i] += rune(i%2*2 - 1) // each range's neighbours
		}
		bounds = append(append([]rune{0}, bounds...), unicode.MaxRune)
	}
	var b strings.Builder
	for i := 0; i < len(bounds); i += 2 {
		if bounds[i] <= bounds[i+1] {
			b.WriteString(literal(bounds[i]) + "-" + literal(bounds[i+1]))
		}
	}
	return b.String()
}

var (
	posixClass = lazy.Regexp(`^\[:(\^?[a-z]+):\]`)
	bareName   = lazy.Regexp(`^:\^?[a-z]+:\]`)
)

// class translates what follows a "[".
func (t *translator) class() {
	if name := bareName().FindString(t.rest); name != "" {
		t.fail("[%s belongs inside a class, as in [[%[1]s]", name)
	}
	var b strings.Builder
	b.WriteString("[")
	if t.skip("^") {
		b.WriteString("^")
	}
	for first := true; first || !t.skip("]"); first = false {
		if t.rest == "" {
			t.fail(`a "[" is never closed; for the character itself, write \[`)
			return
		}
		b.WriteString(t.classItem())
	}
	t.atom(b.String() + "]")
}

// classItem translates a set, a range or a character in a class.
func (t *translator) classItem() string {
	low, members := t.classAtom()
	if low < 0 || strings.HasPrefix(t.rest, "-]") || !t.skip("-") {
		return members
	}
	high, more := t.classAtom()
	if high < 0 {
		return members + literal('-') + more
	}
	if high < low && t.err == nil {
		t.fail("the range %c-%c runs backwards", low, high)
	}
	return members + "-" + more
}

// classAtom reads a character and its translation, or -1 and that of a set.
func (t *translator) classAtom() (r rune, members string) {
	if text, ok := t.read(posixClass()); ok {
		name, negated := strings.CutPrefix(text, "^")
		if t.has(IgnoreCase) && (name == "lower" || name == "upper") {
			name = "alpha"
		}
		if posixSets[name] == "" {
			t.fail("there is no class [:%s:]", name)
		}
		return -1, t.members(posixSets[name], negated)
	}
	if t.skip(`\Q`) {
		var b strings.Builder
		for _, r := range t.quoted() {
			b.WriteString(literal(r))
		}
		return -1, b.String()
	}
	r = t.next()
	if r == '\\' {
		if members, ok := t.escapedSet(); ok {
			return -1, members
		}
		r = t.escapedChar()
	}
	return r, literal(r)
}
