package pattern

import (
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/lazy"
)

// What may follow a "(".
var (
	namedGroup     = lazy.Regexp(`^\?(?:P?<([A-Za-z_]\w*)>|'([A-Za-z_]\w*)')`)
	namedReference = lazy.Regexp(`^\?P=(\w+)\)`)
	atomicGroup    = lazy.Regexp(`^(\?(?:<?[=!]|>))`)
	flagSetting    = lazy.Regexp(`^\?([imsx]*(?:-[imsx]*)?[:)])`)
	groupCondition = lazy.Regexp(`^\?\((?:([-+]?\w+)|<(\w+)>|'(\w+)')\)`)
	lookCondition  = lazy.Regexp(`^\?\((\?<?[=!])`)
	recursion      = lazy.Regexp(`^\?(?:R|[-+]?\d|&|P>|\(DEFINE\)|\(R)`)
)

// open translates what follows a "(".
func (t *translator) open() {
	if strings.HasPrefix(t.rest, "*") {
		t.fail(`verbs such as (*SKIP) are not supported; for the characters themselves, write \(\*`)
	} else if !strings.HasPrefix(t.rest, "?") {
		t.capture("")
	} else if name, ok := t.read(namedGroup()); ok {
		t.capture(name)
	} else if name, ok := t.read(namedReference()); ok {
		t.backReference(name)
	} else if kind, ok := t.read(atomicGroup()); ok {
		t.push("("+kind, group{atomic: true})
	} else if setting, ok := t.read(flagSetting()); ok {
		t.setFlags(setting)
	} else if recursion().MatchString(t.rest) {
		t.fail("recursive patterns are not supported; match nested text with a loop or a function")
	} else if name, ok := t.read(groupCondition()); ok {
		t.push("(?("+t.number(name)+")", group{})
	} else if kind, ok := t.read(lookCondition()); ok {
		// Without plain parentheses around the condition, regexp2 takes the
		// next group for them, and does not capture it.
		t.push("(?(", group{})
		t.push("("+kind, group{atomic: true, condition: true})
	} else {
		t.fail("%q begins no kind of group that is supported", "("+string([]rune(t.rest + "  ")[:2]))
	}
}

func (t *translator) push(opening string, g group) {
	if len(t.outer) == maxNesting {
		t.fail("its groups are nested more than %d deep, the limit", maxNesting)
	}
	g.flags = t.group.flags
	t.outer = append(t.outer, t.group)
	t.group = g
	t.mark(opening)
}

func (t *translator) capture(name string) {
	if name != "" {
		if t.numbers[name] != 0 {
			t.fail("two groups are called %q", name)
		}
		t.numbers[name] = len(t.names)
	}
	t.names = append(t.names, name)
	t.push("(", group{captures: true})
}

func (t *translator) close() {
	if len(t.outer) == 0 {
		t.fail(`a ")" closes nothing; for the character itself, write \)`)
		return
	}
	closed := t.group
	t.group, t.outer = t.outer[len(t.outer)-1], t.outer[:len(t.outer)-1]
	t.atom(")")
	if closed.condition {
		t.mark(")")
	}
	t.last = closed.growth
	if closed.captures && t.last == noCapture || closed.atomic && t.last == repeated {
		t.last++
	}
	t.group.growth = max(t.group.growth, t.last)
}

// setFlags translates the "i-s:" of a group, or the "i-s)" that changes the
// flags for the rest of the group that is open.
func (t *translator) setFlags(setting string) {
	if strings.HasSuffix(setting, ":") {
		t.push("(?:", group{})
	}
	on, off, _ := strings.Cut(setting, "-")
	ignoredCase := t.has(IgnoreCase)
	t.group.flags = (t.group.flags | ParseFlags(on)) &^ ParseFlags(off)
	switch {
	case t.has(IgnoreCase) == ignoredCase:
		t.mark("")
	case ignoredCase:
		t.mark("(?-i)")
	default:
		t.mark("(?i)")
	}
}

func (t *translator) backReference(ref string) {
	t.atom(`\k<` + t.number(ref) + `>`)
}

// number returns the number of the group that ref names, counts from the start,
// or counts from here if it has a sign.
func (t *translator) number(ref string) string {
	if t.whole == nil {
		return ""
	}
	n, err := strconv.Atoi(ref)
	switch {
	case err != nil:
		n = t.whole.numbers[ref]
	case ref[0] == '-':
		n += len(t.names)
	case ref[0] == '+':
		n += len(t.names) - 1
	}
	if n < 1 || n >= len(t.whole.names) {
		t.fail("it refers to the group %s, which does not exist", ref)
	}
	return strconv.Itoa(n)
}
