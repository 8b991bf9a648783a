package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/lazy"
)

// A translator rewrites a pattern of PCRE's for regexp2, whose dialect is that
// of .NET. It passes nothing on unread: names become numbers, classes become
// ranges, and the flags m, s and x are spelled out.
type translator struct {
	rest string // what is still to be read, as valid UTF-8
	out  strings.Builder
	err  error

	names   []string       // of the groups so far, by number
	numbers map[string]int // of the named groups so far
	whole   *translator    // an earlier pass, which has seen every group

	group group
	outer []group

	canRepeat bool          // whether a quantifier may come next
	last      captureGrowth // of what it would repeat
}

// A group is a pair of parentheses that is open, or the whole pattern.
type group struct {
	flags     Flags
	captures  bool
	atomic    bool // or an assertion: nothing backtracks into it
	condition bool // the assertion in (?(?=a)b|c)
	growth    captureGrowth
}

// regexp2 remembers every capture of a repeated group, and only the limit on its
// backtracking stack bounds their number. An atomic group or assertion empties
// that stack. So a captureGrowth follows the one way to pile up captures out of
// the limit's sight, step by step; a pattern that has it gets very little time.
type captureGrowth uint8

const (
	noCapture captureGrowth = iota
	captured
	repeated
	hidden
	unbounded
)

// translate makes two passes, since a reference may come before its group.
func translate(source string, flags Flags) (*translator, error) {
	source = string(characters(source))
	var t *translator
	for range 2 {
		t = &translator{rest: source, names: []string{""}, numbers: map[string]int{}, whole: t, group: group{flags: flags}}
		for t.skipIgnored(); t.rest != ""; t.skipIgnored() {
			t.item()
		}
		if len(t.outer) > 0 {
			t.fail(`a "(" is never closed; for the character itself, write \(`)
		}
		if t.err != nil {
			return nil, t.err
		}
	}
	return t, nil
}

// fail keeps the first fault, and ends the reading.
func (t *translator) fail(format string, args ...any) {
	if t.err == nil {
		t.err = fmt.Errorf(format, args...)
	}
	t.rest = ""
}

// next reads a character.
func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

// skip moves past prefix if it comes next.
func (t *translator) skip(prefix string) (ok bool) {
	t.rest, ok = strings.CutPrefix(t.rest, prefix)
	return ok
}

// read moves past what form matches, and returns the text of its groups joined.
func (t *translator) read(form *regexp.Regexp) (text string, ok bool) {
	m := form.FindStringSubmatch(t.rest)
	if m == nil {
		return "", false
	}
	t.rest = t.rest[len(m[0]):]
	return strings.Join(m[1:], ""), true
}

func (t *translator) has(flag Flags) bool { return t.group.flags&flag != 0 }

// skipIgnored moves past comments, and past white space under flag x.
func (t *translator) skipIgnored() {
	for t.rest != "" {
		switch {
		case t.skip("(?#"):
			var closed bool
			_, t.rest, closed = strings.Cut(t.rest, ")")
			if !closed {
				t.fail(`a "(?#" comment is never closed`)
			}
		case t.skip(`\E`), t.skip(`\Q\E`):
		case t.has(Extended) && t.skip("#"):
			_, t.rest, _ = strings.Cut(t.rest, "\n")
		case t.has(Extended) && strings.IndexByte(" \t\n\v\f\r", t.rest[0]) >= 0:
			t.next()
		default:
			return
		}
	}
}

// atom writes something that a quantifier may follow.
func (t *translator) atom(expr string) {
	t.out.WriteString(expr)
	t.canRepeat, t.last = true, noCapture
}

// mark writes something that no quantifier may follow.
func (t *translator) mark(expr string) {
	t.out.WriteString(expr)
	t.canRepeat = false
}

var counts = lazy.Regexp(`^(\{\d+(?:,\d*)?\})`)

func (t *translator) item() {
	if bounds, ok := t.read(counts()); ok {
		t.checkCounts(bounds)
		t.repeat(bounds)
		return
	}
	switch c := t.next(); {
	case c == '*' || c == '+' || c == '?':
		t.repeat(string(c))
	case c == '(':
		t.open()
	case c == ')':
		t.close()
	case c == '[':
		t.class()
	case c == '\\':
		t.escape()
	case c == '|':
		t.mark("|")
	case c == '.' && t.has(DotAll):
		t.atom(`[\s\S]`)
	case c == '.':
		t.atom(".")
	case c == '^' && t.has(Multiline):
		t.mark(`^(?!(?<=\n)\z)`) // no line begins after the last newline
	case c == '^':
		t.mark(`\A`)
	case c == '$' && t.has(Multiline):
		t.mark("$")
	case c == '$':
		t.mark(`\Z`)
	default:
		t.atom(literal(c))
	}
}

// literal writes r so that it means itself, in a class or outside one.
func literal(r rune) string {
	if isAlphanumeric(r) {
		return string(r)
	}
	return `\x{` + strconv.FormatInt(int64(r), 16) + `}`
}

func isAlphanumeric(r rune) bool {
	return '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

func (t *translator) checkCounts(bounds string) {
	least := 0
	for count := range strings.FieldsFuncSeq(bounds, func(r rune) bool { return !isAlphanumeric(r) }) {
		n, err := strconv.Atoi(count)
		if errors.Is(err, strconv.ErrRange) || n > maxRepeat {
			t.fail("a count in {} is over the limit of %d", maxRepeat)
		} else if n < least {
			t.fail("the counts of %s are in the wrong order", bounds)
		}
		least = n
	}
}

func (t *translator) repeat(quantifier string) {
	if !t.canRepeat {
		t.fail(`%q follows nothing that it could repeat; for the character itself, write \%c`, quantifier, quantifier[0])
	}
	if quantifier != "?" && (t.last == captured || t.last == hidden) {
		t.last++
	}
	t.skipIgnored()
	if t.skip("?") {
		quantifier += "?"
	} else if t.skip("+") {
		quantifier += "+"
		if t.last == repeated {
			t.last = hidden
		}
	}
	t.group.growth = max(t.group.growth, t.last)
	t.mark(quantifier)
}
