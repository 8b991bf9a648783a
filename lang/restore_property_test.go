package lang

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// grammar makes programs that end, and that wait in every kind of place. Each
// «word» in a rule stands for another piece of that kind. The first rules of a
// kind, up to its leaves, hold no piece that could go on for ever.
var grammar = map[string]struct {
	leaves int
	rules  []string
}{
	"number":    {7, []string{`0`, `1`, `7`, `-3`, `2.5`, `"12"`, `«variable»`, `(«number» + «number»)`, `(«number» * «number» % 97)`, `slow(«number»)`, `count()`, `lengthof «text»`, `elementsof «table»`, `(«test» ? «number» : «number»)`, `(new Box(«number») + new Box(«number»)).v`, `box.grow(«number»)`, `eval("wait(); return a + 1")`, `sum(«number», @[«number», «number»], by: «number»)`}},
	"variable":  {2, []string{`a`, `b`}},
	"text":      {4, []string{`"x1y22"`, `"語 3"`, `"$a/$b"`, `"[$1]"`, `(«text» ~ «number»)`, `slow(«text»)`, `"${«text»}:$( «statement» return «number»; )"`, `(«text» =~ e/(\d)/Rg slow($1) ~ «number» ~ $1)`, `<>(<spl:foreach var="[]v" list="[1, 2]">$v<?spl «statement» ?></spl:foreach>)</>`}},
	"table":     {4, []string{`p`, `q`, `ring.self.list`, `[3, 1, 2]`, `slow(«table»)`, `[«number», k: «number»]`, `(«text» =~ /\d/Ag)`}},
	"shared":    {3, []string{`p`, `q`, `ring.list`}},
	"test":      {2, []string{`(a < b)`, `(p ^== q)`, `(«number» > «number»)`, `(«test» && «test»)`, `(«test» || «test»)`, `(«text» =~ /(\d+)/)`}},
	"statement": {6, statementRules},
}

var statementRules = []string{
	`wait();`, `show(a, b, $1);`, `a++;`, `show(shift «shared»);`, `q = p;`, `q := p;`,
	`«statement» «statement»`,
	`«statement» wait(); «statement»`,
	`show(«text»);`,
	`«variable» = «number» % 1000;`,
	`if (elementsof p < 6) push p, «number»;`,
	`if (elementsof q < 6) unshift q, «number»;`,
	`«shared»[#(«number») % 4] = «number»;`,
	`delete «shared»[#(«number») % 4];`,
	`{ var a = «number»; «statement» push later, function() { wait(); return a++; }; }`,
	`if («test») { «statement» } else { «statement» }`,
	`for (var i = 0; i < 2; i++) { «statement» if («test») continue; show(i); }`,
	`foreach[] v («table») { «statement» show($#, v, $]); if («test») break; }`,
	`try (e) { «statement» if («test») throw new Box(«number»); catch Box: «statement» show(e.v); }`,
	`(function(b) { «statement» show(b); })(«number»);`,
	`{ var s := «table»; array_sort_by_values(s, function(x, y) { «statement» return x > y; }); show(array_join(s, ",")); }`,
	`eval("var made = b; wait(); a = made + 1; push later, function() { return made++; };");`,
}

const generatedProgram = `
object Box {
	static made = 0;
	var v;
	method init(x) { made++; wait(); v = x; return this; }
	method grow(n) { wait(); return v = (v + n) % 1000; }
	method operator_add(x, y) { return new Box(x.v + y.v); }
}
function slow(x) { wait(); return x; }
function sum(first, @rest, %named) { wait(); return first + rest[0] + rest[1] + named.by; }
function counter() { var n = 0; return function() { return ++n; }; }
var b = 2, p = [5, 4], later = [], count = counter(), box = new Box(1), ring = [list: p];
ring.self = ring;
function main(a, q) {
	«statement» wait(); «statement» «statement»
	foreach[] f (later) show(f(), f());
	show(a, b, json_dump(p), json_dump(q), p ^== q, count(), box.v, Box.made);
}
main(1, [9]);
`

var placeholder = regexp.MustCompile(`«\w+»`)

func generate(t *rapid.T, form string, depth int) string {
	return placeholder.ReplaceAllStringFunc(form, func(word string) string {
		name := strings.Trim(word, "«»")
		rules := grammar[name].rules
		if depth <= 0 {
			rules = rules[:grammar[name].leaves]
		}
		// rapid favours small numbers, so count from the rules that nest.
		pick := len(rules) - 1 - int(rapid.Uint32().Draw(t, name))%len(rules)
		return generate(t, rules[pick], depth-1)
	})
}

func TestRestoringAtEveryWaitChangesNothing(t *testing.T) {
	t.Parallel()
	programs := rapid.Custom(func(t *rapid.T) string { return generate(t, generatedProgram, 3) })
	for seed := range 300 {
		script := programs.Example(seed)
		program, _, err := Compile("test.spl", []byte(script), Options{Library: scriptTestLibrary})
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, script)
		}
		run := func(restore bool) string {
			var output strings.Builder
			if err := program.run(t.Context(), Config{Data: &output}, restore); err != nil {
				t.Fatalf("seed %d, restoring %v: %v\n%s", seed, restore, err, script)
			}
			return output.String()
		}
		if kept, restored := run(false), run(true); kept != restored {
			t.Fatalf("seed %d:%s\nin memory:\n%s\nrestored:\n%s", seed, script, kept, restored)
		}
	}
}
