package lang

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var upgradePrograms = flag.Int("upgrade-programs", 30, "how many random programs the upgrade property tries")

// A piece is part of a random program. It writes itself for one edition.
type piece func(e *edition) string

// An edition is one version of a random program. The first has no edits.
type edition struct {
	edits *rand.Rand
	// shown holds the numbers of the show statements that have run, which must stay as they are.
	shown map[int]bool
	added int
	// addsWaits lets it add waits that look like the others, which does change the meaning.
	addsWaits bool
}

func (e *edition) oneIn(n int) bool { return e.edits != nil && e.edits.IntN(n) == 0 }

func (e *edition) newName() string {
	e.added++
	return fmt.Sprint("added", e.added)
}

// block writes statements, and may add others that change nothing, or wrap some.
func (e *edition) block(pieces []piece) string {
	var text strings.Builder
	for len(pieces) > 0 {
		if e.oneIn(6) {
			name := e.newName()
			text.WriteString([]string{
				"// a remark\n\n", "var " + name + " = 7;\n", "var " + name + " = a * 2;\n", "unused(b);\n",
				"if (0) show(\"never\");\n", "var " + name + " = function() { return a; };\n", "eval(\"\");\n",
			}[e.edits.IntN(7)])
		}
		if e.addsWaits && e.oneIn(20) {
			text.WriteString("wait();\n")
		}
		if !e.oneIn(6) {
			text.WriteString(pieces[0](e) + "\n")
			pieces = pieces[1:]
			continue
		}
		count, name := 1+e.edits.IntN(len(pieces)), e.newName()
		wrapper := [][2]string{
			{"{", "}"}, {"if (a == a) {", "}"}, {"try (" + name + ") {", "catch Never: show(" + name + "); }"},
			{fmt.Sprintf("for (var %s = 0; %[1]s < 1; %[1]s++) {", name), "}"}, {"foreach " + name + " ([1]) {", "}"}, {"do {", "} while (0);"},
		}[e.edits.IntN(6)]
		text.WriteString(wrapper[0] + "\n" + e.block(pieces[:count]) + wrapper[1] + "\n")
		pieces = pieces[count:]
	}
	return text.String()
}

// An author makes a random program that ends, and that waits in many kinds of place.
type author struct {
	*rand.Rand
	shows, locals int
	// callable is how many helpers the function being written may call.
	callable int
}

func fixed(text string) piece { return func(*edition) string { return text } }

func (a *author) number(names []string) string {
	name := names[a.IntN(len(names))]
	switch a.IntN(8) {
	case 0:
		return fmt.Sprintf("slow(%s)", name)
	case 1:
		return fmt.Sprintf("(%s + slow(%d) * %s) %% 97", name, a.IntN(5), a.number(names))
	case 2:
		return fmt.Sprintf("box.grow(%s)", name)
	case 3:
		return "count()"
	}
	return fmt.Sprintf("%s + %d", name, a.IntN(3))
}

func (a *author) show(names []string) piece {
	a.shows++
	id, value, form := a.shows, a.number(names), a.IntN(4)
	return func(e *edition) string {
		text := fmt.Sprint("#", id)
		if e.edits != nil && !e.shown[id] && e.oneIn(2) {
			text += " reworded"
		}
		switch {
		case form == 0:
			return fmt.Sprintf(`show("%s $%s: ${%s}");`, text, names[len(names)-1], value)
		case e.oneIn(6):
			name := e.newName()
			return fmt.Sprintf("{ var %s = %s;\nshow(%q, %[1]s); }", name, value, text)
		}
		return fmt.Sprintf("show(%q, %s);", text, value)
	}
}

func (a *author) statements(names []string, depth int) (pieces []piece) {
	for range 2 + a.IntN(3) {
		pieces = append(pieces, a.statement(names, depth))
	}
	return pieces
}

func (a *author) statement(names []string, depth int) piece {
	kind := a.IntN(13)
	if depth == 0 {
		kind %= 7
	}
	switch kind {
	case 0, 1:
		return fixed("wait();")
	case 2, 3, 4:
		return a.show(names)
	case 5:
		return fixed(fmt.Sprintf("%s = (%s) %% 97;", names[a.IntN(3)], a.number(names)))
	case 6:
		if a.callable == 0 {
			return fixed("total += b;")
		}
		return fixed(fmt.Sprintf("b = helper%d(%s, a);", a.IntN(a.callable), a.number(names)))
	case 7:
		test, then, otherwise := fmt.Sprintf("%s %% 2", names[a.IntN(len(names))]), a.statements(names, depth-1), a.statements(names, depth-1)
		return func(e *edition) string {
			if e.oneIn(4) {
				return fmt.Sprintf("if (!(%s)) {\n%s} else {\n%s}", test, e.block(otherwise), e.block(then))
			}
			return fmt.Sprintf("if (%s) {\n%s} else {\n%s}", test, e.block(then), e.block(otherwise))
		}
	case 8:
		body, handler := a.statements(names, depth-1), a.statements(names, depth-1)
		return func(e *edition) string {
			return fmt.Sprintf("try (e) {\n%sif (a %% 2) throw new Box();\ncatch Box:\n%s}", e.block(body), e.block(handler))
		}
	}
	return a.scope(kind, names, depth)
}

// scope makes a statement with a variable of its own, which an edition may rename.
func (a *author) scope(kind int, names []string, depth int) piece {
	a.locals++
	name, first := fmt.Sprint("v", a.locals, "x"), a.number(names)
	body := a.statements(append(names[:len(names):len(names)], name), depth-1)
	return func(e *edition) string {
		form := [...]string{
			"for (var NAME = 0; NAME < 2; NAME++) {\nBODY}",
			"foreach[] NAME ([5, 8]) {\nBODY}",
			"{ var NAME = FIRST;\npush later, function() {\nBODYreturn NAME++; }; }",
			"each([1, 2], function(NAME) {\nBODY});",
		}[kind-9]
		if kind == 9 && e.oneIn(4) {
			form = "{ var NAME = 0;\nwhile (NAME < 2) {\nBODYNAME++;\n} }"
		}
		text := strings.NewReplacer("NAME", name, "FIRST", first, "BODY", e.block(body)).Replace(form)
		if e.oneIn(8) {
			return strings.ReplaceAll(text, name, e.newName())
		}
		return text
	}
}

const upgradePrelude = `object Never {}
object Box { var v = 1; method grow(n) { wait(); return v = (v + n) % 97; } }
function slow(x) { wait(); return x; }
function unused(x) {}
function each(list, f) { foreach[] item (list) f(item); }
function counter() { var n = 0; return function() { return ++n; }; }
var total = 0, later = [], count = counter(), box = new Box();
`

func randomProgram(seed uint64) piece {
	a := &author{Rand: rand.New(rand.NewPCG(seed, 1))}
	var bodies [3][]piece
	for a.callable = range bodies {
		bodies[a.callable] = a.statements([]string{"total", "a", "b"}, 1+a.callable/2)
	}
	return func(e *edition) string {
		functions := []string{
			"function helper0(a, b) {\n" + e.block(bodies[0]) + "return a + b; }\n",
			"function helper1(a, b) {\n" + e.block(bodies[1]) + "return a * b % 97; }\n",
			"function main() {\nvar a = 1;\nvar b = 2;\n" + e.block(bodies[2]) + "foreach[] f (later) show(f());\nshow(a, b, total, box.v, count()); }\n",
		}
		if e.edits != nil {
			e.edits.Shuffle(len(functions), func(i, j int) { functions[i], functions[j] = functions[j], functions[i] })
		}
		return upgradePrelude + strings.Join(functions, "")
	}
}

var showNumber = regexp.MustCompile(`#(\d+)`)

// At each wait of a random program, the program is reshaped and the texts that it has
// not yet shown are reworded. The upgraded process must show what a fresh one does.
func TestAnUpgradeEndsAsAFreshRunOfTheNewVersion(t *testing.T) {
	t.Parallel()
	if share := upgradeRandomPrograms(t, false); share >= 5 {
		t.Errorf("%.1f%% of the upgrades were refused, want under 5%%", share)
	}
}

// More is refused here, since a wait that is added beside its twin leaves a real doubt.
func TestAnUpgradeThatAddsWaitsIsRefusedOrRight(t *testing.T) {
	t.Parallel()
	if share := upgradeRandomPrograms(t, true); share >= 25 {
		t.Errorf("%.1f%% of the upgrades were refused, which leaves too few to show anything", share)
	}
}

// upgradeRandomPrograms gives the percentage of upgrades that were refused.
func upgradeRandomPrograms(t *testing.T, addsWaits bool) float64 {
	const mostWaits = 25
	tried, refused := 0, 0
	for seed := range uint64(*upgradePrograms) {
		program := randomProgram(seed)
		first := program(&edition{})
		old := newSleeper(t, first)
		for waits, stop := 0, old.stop; stop == Waiting && waits < mostWaits; waits, stop = waits+1, old.wake() {
			e := &edition{edits: rand.New(rand.NewPCG(seed, uint64(waits))), shown: map[int]bool{}, addsWaits: addsWaits}
			for _, number := range showNumber.FindAllStringSubmatch(old.output.String(), -1) {
				id, _ := strconv.Atoi(number[1])
				e.shown[id] = true
			}
			source, upgraded := program(e), old.clone()
			tried++
			if _, err := upgraded.upgrade(source, Choices{}); err != nil {
				refused++
				t.Logf("seed %d, wait %d: %v", seed, waits, err)
				continue
			}
			if got, want := upgraded.rest(), newSleeper(t, source).rest(); got != want {
				t.Fatalf("seed %d, wait %d, after showing:\n%s\nold:\n%s\nnew:\n%s\nit showed:\n%s\nwant:\n%s", seed, waits, &old.output, first, source, got, want)
			}
		}
	}
	share := 100 * float64(refused) / float64(tried)
	t.Logf("%d of %d upgrades were refused: %.1f%%", refused, tried, share)
	return share
}
