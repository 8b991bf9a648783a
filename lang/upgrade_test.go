package lang

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// In an upgradeTest's script, «old|new» is what differs between the two versions.
// The upgrade comes at the first wait, or after so many wakes.
type upgradeTest struct {
	name, script string
	wakes        int
	choices      Choices
	shows        string
	// These hold a piece of each line of the report, and of the error.
	renewed, skipped, warnings []string
	refusal                    string
}

func values(name string, v Value) Choices { return Choices{Values: map[string]Value{name: v}} }

var upgradeCallTests = []upgradeTest{
	{name: "main goes on in the new code",
		script: "function main() {«|\n\n» var n = 5; n++; wait(); show(«n / 0|n»); }", shows: "6"},
	{name: "a loop in main gets the new code",
		script: `function main() { for (var i = 0; i < 3; i++) { wait(); show(«i|-i»); } }`, wakes: 2, shows: "0\n1\n-2"},
	{name: "a half done foreach sleeps two calls deep",
		script: `function ask(o) { «|var tag = "new";» wait(); return «o|tag ~ o»; } function ship(o) { var r = ask(o); show(«r|r, "shipped"»); }
			function main() { foreach[] o (["a", "b", "c"]) { ship(o); «|show($#);» } }`, wakes: 1, shows: "a\nnewb shipped\n1\nnewc shipped\n2"},
	{name: "a wait may be wrapped",
		script: `function main() { var n = 1; «|if (n < 0) for (var i = 0; i < 2; i++) foreach[] x ([7, 8]) try (e) {» wait(); «|show(i, x); catch Exception: }» show(n); }`,
		shows:  "0 7\n0 8\n1 7\n1 8\n1", warnings: []string{"counts as its first round"}},
	{name: "a new handler covers a call in progress",
		script: `function f() { wait(); throw "no"; } function main() { «f();|try (e) { f(); catch Exception: show(e); }» }`, shows: "no"},
	{name: "a wait may be unwrapped",
		script: `function main() { «foreach x ([1, 2]) try (e) {|» wait(); «catch Exception: }|» show("end"); }`, shows: "end"},
	{name: "the steps around tell equal waits apart",
		script: `function main() { «|wait(); show(0);» show(1); wait(); show(2); wait(); show(3); «|wait(); show(4);» }`, wakes: 1, shows: "1\n2\n3\n4",
		skipped: []string{"test.spl:1: function main"}},
	{name: "branches may change places",
		script: `function main() { var c = 1; «if (c) { wait(); show("a"); } else { wait(); show("b"); }|if (!c) { wait(); show("B"); } else { wait(); show("A"); }» }`, shows: "A"},
	{name: "a label settles a doubt",
		script: `function w(n, %o) { wait(); } function main() { «|w(2, label: "y"); show("first");» w(«1|3», label: "x"); «|show("then"); w(4);» }`,
		shows:  "then", skipped: []string{"test.spl:1"}, warnings: []string{"the call of w has changed, but has begun"}},
	{name: "evaluated text calls the new code",
		script: `function v() { wait(); return «1|2»; } function main() { var n = 3; eval("show(v(), n);"); show(«0|n»); }`, shows: "2 3\n3"},
	{name: "a top level in progress goes on in the new code",
		script: `«|var early = 1;» wait(); var late = «3|4 + early»; function main() { show(«"old"|"new"», late); }`, shows: "new 5"},
	{name: "a function may be renamed",
		script: `function «ship|send»(x) { wait(); return x; } function main() { show(«ship|send»(4)«|, 5»); }`, shows: "4 5"},
	{name: "a sort in progress goes on",
		script: `function main() { var a = [2, 3, 1]; array_sort_by_values(a, function(x, y) { wait(); return x > y; }); show(array_join(a, «""|"-"»)); }`, shows: "1-2-3"},
	{name: "a template and a replacement keep their text",
		script: `function main() { show(<>a${"1 2" =~ e/\d/Rg $0 ~ wait() ~ «"x"|"y"»}«b|c»</>); }`, wakes: 1, shows: "a1x 2yc"},
	{name: "a reworded text before the call is worked out again",
		script: `var o = [id: 7]; function main() { show("«order|Order» $o.id: ${wait()}.", «|"!"»); }`, shows: "Order 7: . !"},
	{name: "an operand keeps its value",
		script: `var n = 1; function f() { n = 10; wait(); return 5; } function main() { show(n + f()«|, n»); }`, shows: "6 10"},
	{name: "an operator in progress stays in a function that has not changed",
		script: `object N { method operator_add(a, b) { wait(); return «1|2»; } } function main() { show(new N() + 1); }`, shows: "2"},

	{name: "a wait that is gone is refused",
		script: "function main() {\n«wait();|» show(«1|2»); }", shows: "1", refusal: "test.spl:2: the call of wait has no match in the new version; name its new line with --map 2=NEW_LINE, or let this call end on its old code with --finish-old main"},
	{name: "so is the first of two, when it is gone",
		script: `function main() { «wait(); show(1);|» show(2); wait(); show(3); }`, shows: "1\n2\n3", refusal: "has no match"},
	{name: "a wait that may be either of two is refused",
		script: "function main() { show(1);\nwait();«|\nshow(0);\nwait();» show(2); }", shows: "1\n2", refusal: "it may now be that of line 2 or 4; say which, as in --map 2=2"},
	{name: "the operator may say which",
		script: "function main() { show(1);\nwait();«|\nshow(0);\nwait();» show(2); }", choices: Choices{Lines: map[int]int{2: 4}}, shows: "1\n2",
		skipped: []string{"test.spl:2: wait();", "test.spl:3: show(0);"}},
	{name: "but not a line with no call",
		script: "function main() {\nwait();«|\n» }", choices: Choices{Lines: map[int]int{2: 3}}, refusal: "--map names line 3, where the function main has no call"},
	{name: "a call may end on its old code",
		script:  `function v() { return «1|2»; } function main() { «wait(); show("old", v());|» }`,
		choices: Choices{FinishOld: []string{"main"}}, shows: "old 2", warnings: []string{"the function main ends on its old code"}},
	{name: "then a function that it needs may not go",
		script:  `«function ship() { show("old"); }|» function main() { foreach i ([1, 2]) { «ship();|» wait(); } }`,
		choices: Choices{FinishOld: []string{"main"}}, shows: "old\nold", refusal: "may still use ship"},
	{name: "nor one that evaluated text needs",
		script: `«function ship() { show("old"); }|» function main() { eval("wait(); ship();"); }`, shows: "old", refusal: "may still use ship"},
	{name: "a statement that would run twice is refused",
		script: `function main() { «show("charged");|» wait(); «|show("charged");» }`, shows: "charged", refusal: "would run twice"},
	{name: "so is one that would never run",
		script: `function main() { «|show("charged");» wait(); «show("charged");|» }`, shows: "charged", refusal: "would never run"},
	{name: "also if it is reworded as it moves",
		script: `function charge(n) { show(n); } function main() { «charge(1);|» wait(); «|charge(2);» }`, shows: "1", refusal: "would run twice"},
	{name: "or is a sum that is spelt anew",
		script: `function main() { var t = 0; «t += 2;|» wait(); «|t = t + 2;» show(t); }`, shows: "2", refusal: "would run twice"},
	{name: "or moves to another call in progress",
		script: "function ship() { wait(); «|show(\"charged\");» }\nfunction main() { «show(\"charged\");|» ship(); }", shows: "charged", refusal: "run twice; allow that with --map 1=1"},
	{name: "which the operator may allow",
		script:  "function ship() { wait(); «|show(\"charged\");» }\nfunction main() { «show(\"charged\");|» ship(); }",
		choices: Choices{Lines: map[int]int{1: 1}}, shows: "charged\ncharged"},
	{name: "or moves into a function that has returned",
		script: `function prepare() { «|show("charged");» } function main() { prepare(); wait(); «show("charged");|» }`, shows: "charged", refusal: "would never run"},
	{name: "statements may move into a function on their own side",
		script: `«|function end() { show(2); }» function step() { wait(); «|show(1);» } function main() { step(); «show(1);|» step(); «show(1); show(2);|end();» }`, wakes: 1, shows: "1\n1\n2"},
	{name: "a wait that has moved to the other branch is refused",
		script: `function main() { var ok = 1; if (ok) { «wait();|» show("ship"); } else { «|wait();» show("refund"); } }`, shows: "ship", refusal: "another branch than the process took"},
	{name: "a test may be corrected to its opposite",
		script: `function main() { var ok = 1; if («ok|!ok») { wait(); show("«a|A»"); } else show("b"); }`, shows: "A"},
	{name: "a loop that is split is refused",
		script: `function main() { foreach[] o ([1, 2]) { wait(); «|} foreach[] o ([1, 2]) {» show(o); } }`, wakes: 1, shows: "1\n2", refusal: "some rounds would do it twice or never"},
	{name: "so are two that are joined",
		script: `function main() { foreach[] o ([1, 2]) { wait(); «} foreach[] o ([1, 2]) {|» show(o); } }`, wakes: 1, shows: "1\n2", refusal: "some rounds would do it twice or never"},
	{name: "a choice must name a function",
		script: `function main() { wait(); }`, choices: Choices{FinishOld: []string{"mian"}}, refusal: `"mian", which is no function of the script (did you mean "main"`},
	{name: "or an old line with a call",
		script: "function main() {«|\n» wait(); }", choices: Choices{Lines: map[int]int{2: 1}}, refusal: "--map 2=1 starts from a line where the old version has no call"},
	{name: "choices that do not concern the process are named",
		script:  "function main() { wait();\nf(); } function f() { var n = 1; show(n); }",
		choices: Choices{Lines: map[int]int{2: 2}, FinishOld: []string{"f"}, Reset: []string{"n"}}, shows: "1",
		warnings: []string{"the choice for n had no effect", "--map 2=2 had no effect", "--finish-old f had no effect"}},
	{name: "a line that two calls share is mapped for the one in doubt",
		script:  "function main() { ask(); } function ask() { wait();«|\nshow(0);\nwait();» show(2); }",
		choices: Choices{Lines: map[int]int{1: 3}}, shows: "2", skipped: []string{"test.spl:1", "test.spl:2"}},
	{name: "a foreach cannot become a loop that counts",
		script: `function main() { var l = [4, 5]; «foreach[] v (l) {|for (var i = 0; i < 2; i++) { var v = l[i];» wait(); show(v); } }`, wakes: 1, shows: "4\n5", refusal: "another kind of loop"},
	{name: "nor the other way round",
		script: `function main() { var l = [4, 5]; «while (elementsof l) { var v = shift l;|foreach[] v (l) {» wait(); show(v); } }`, shows: "4\n5", refusal: "no telling at which round"},
	{name: "an operand that was never worked out is refused",
		script: `function f() { return 1; } function main() { show(«|f() ~» wait()); }`, shows: "undef", refusal: "was not worked out before"},
	{name: "so is one whose variable has changed since",
		script: `var n = 1; function f() { n = 2; wait(); } function main() { show("«a|b» $n${f()}"); }`, shows: "a 1", refusal: "so have the variables that it read"},
}

var upgradeVariableTests = []upgradeTest{
	{name: "a corrected table is used, by all that share it",
		script: `var prices = [tea: «0|120»]; function bill(p) { wait(); show(p.tea, prices.tea); } function main() { bill(prices); }`, shows: "120 120", renewed: []string{"prices"}},
	{name: "also one that statements fill in",
		script: `var rates; rates.jp = 10; «|rates.us = 7;» var twice = rates.jp * «2|3»; function main() { wait(); show(elementsof rates, twice); }`, shows: "2 30", renewed: []string{"rates", "twice"}},
	{name: "a global that is worked out from a changed one follows it",
		script: `var base = «5|6», fee = base * 2; function main() { var quoted = fee + 1; wait(); show(fee, quoted); }`, shows: "12 11",
		renewed: []string{"base", "fee"}, warnings: []string{"quoted was worked out from the old value of fee"}},
	{name: "a loop over a changed list goes on through the old one",
		script: `var l = [«|"z", »"a", "b"]; function main() { foreach[] v (l) { wait(); show(v); } show(l[0]); }`, shows: "a\nb\nz",
		renewed: []string{"l"}, warnings: []string{"goes on through its old list"}},
	{name: "a table in a table is shared too",
		script: `var shop = [prices: [tea: «0|120»]]; function bill(p) { wait(); show(p.tea); } function main() { var p = shop.prices; bill(p); }`, shows: "120",
		renewed: []string{"shop"}},
	{name: "a list may grow under a loop that counts",
		script: `var l = ["a"«|, "b"»]; function main() { for (var i = 0; i < elementsof l; i++) { show(l[i]); wait(); } }`, shows: "a\nb", renewed: []string{"l"}},
	{name: "but its entries may not shift",
		script: `var l = [«|"z", »"a", "b"]; function main() { foreach i (l) { show(l[i]); wait(); } }`, shows: "a\nb", refusal: "the entries of l have changed places"},
	{name: "a wait that began with an old constant is named",
		script: `var days = «1|2»; function main() { var rate = «1|2», fee = rate * 2; wait(days); show(fee); }`, shows: "2",
		renewed: []string{"main.rate", "days"}, warnings: []string{"fee was worked out from the old value of rate", "has begun with the old value of days"}},
	{name: "so is a global that a changed function worked out",
		script: `function table() { return [tea: «0|120»]; } var prices = table(); function main() { wait(); show(prices.tea); }`, shows: "0", warnings: []string{"--reset prices"}},
	{name: "a new field reads the new constants",
		script: `var rate = «1|3»«|, more = 2»; object Job { var fee = rate * 2; «|var tax = rate + more;» } function main() { var j = new Job(); wait(); show(j["tax"]); }`,
		shows:  "5", renewed: []string{"rate"}, warnings: []string{"fee was worked out from the old value of rate"}},
	{name: "a new field that init sets is refused",
		script: `object Job { «|var tax;» method init() { «|tax = 5;» return this; } } function main() { var j = new Job(); wait(); show(j["tax"]); }`, shows: "undef", refusal: "--value Job.tax=JSON"},
	{name: "unless the instances are given one",
		script:  `object Job { «|var tax;» method init() { «|tax = 5;» return this; } } function main() { var j = new Job(); wait(); show(j["tax"]); }`,
		choices: values("Job.tax", Int(6)), shows: "6", renewed: []string{"Job.tax"}},
	{name: "or there is none",
		script: `object Job { «|var tax;» method init() { «|tax = 5;» return this; } } function main() { new Job(); wait(); show((new Job())["tax"]); }`, shows: "5"},
	{name: "an object of a function is named",
		script: `function main() { object Job { var n = «1|2»; method f() { return n; } } var j = new Job(); wait(); show(j.f()); }`, shows: "1", warnings: []string{"gets no new members or values"}},
	{name: "closures go by the names under which they are put",
		script: `var on = [a: function() { return «1|2»; }, b: function() { return «2|3»; }], f = function() { return «4|5»; }, g = function() { return «5|4»; };
			function main() { wait(); show(on.a(), on.b(), f(), g()); }`, shows: "2 3 5 4"},
	{name: "a local constant and a field are renewed",
		script: `object Job { static count = 0; var fee = «5|7», id; «|var tax = 2;» method total() { return «fee|fee + tax»; } }
			function main() { var j = new Job(), limit = «1|2»; j.id = 9; j.count++; wait(); show(j.total(), j.id, Job.count, limit); }`,
		shows: "9 9 1 2", renewed: []string{"main.limit", "Job.fee"}},
	{name: "new globals are initialised in order",
		script: `var n = 1; «|var twice = double(n), more = twice + 1; function double(x) { return 2 * x; }» function main() { n = 4; wait(); show(«n|n, twice, more»); }`, shows: "4 8 9"},
	{name: "a new initialiser may match a pattern",
		script: `var n = 1; n++; «|var year = "2027/04" =~ s/(\d+).*/$1/R;» function main() { wait(); show(«0|year»); }`, shows: "2027"},
	{name: "new statements behind are named",
		script: "var n = 1;«|\nn += 2;»\nfunction main() {«|\nshow(\"hello\");\n» wait(); show(n); }", shows: "1", skipped: []string{`test.spl:4: show("hello");`, "test.spl:2: n += 2;"}},
	{name: "a new counter starts now",
		script: `function main() { «|var seen = 0;» foreach x ([1, 2, 3]) { wait(); «|seen++;» } show(«0|seen»); }`, wakes: 1, shows: "2"},
	{name: "a renamed variable keeps its value",
		script: `var «n|count» = 0; function main() { var «total|sum» = 0; foreach[] x ([1, 2]) { «total|sum» += x; «n|count»++; wait(); } show(«total, n|sum, count»); }`, wakes: 1, shows: "3 2",
		warnings: []string{"count looks like n renamed", "sum looks like total renamed"}},
	{name: "but not while old code uses the old name",
		script:  `var «n|count» = 0; function add() { «n|count»++; } function main() { wait(); add(); show(«n|count»); }`,
		choices: Choices{FinishOld: []string{"main"}}, shows: "1", refusal: "may still use n"},
	{name: "parameters move by name",
		script: `function f(«a, b|b, a») { wait(); show(a, b); } function main() { f(«1, 2|2, 1»); }`, shows: "1 2", warnings: []string{"the call of f has changed"}},
	{name: "a new nested function is made",
		script: `function main() { var n = 2; n++; «|function twice() { return 2 * n; }» wait(); n++; show(«n|twice()»); }`, shows: "8"},
	{name: "a closure gets the new code, and keeps its variables",
		script: `function make() { var n = 5; «|var step = 10;» return function() { return «n++|n += step»; }; } function main() { var f = make(); f(); wait(); show(f(), f()); }`, shows: "16 26"},
	{name: "a closure may use another variable of a call in progress",
		script: `function each(l, f) { foreach[] x (l) f(x); } function run(tag) { each([1, 2], function(x) { wait(); show(«x|x, tag»); }); } function main() { run("t"); }`, shows: "1 t\n2 t"},
	{name: "a method that was fetched moves too",
		script: `object A { var v = 1; method get() { return «v|v + 1»; } } function main() { var get = (new A()).get; wait(); show(get()); }`, shows: "2"},
	{name: "a method that is gone uncovers the parent's",
		script: `object A { method f() { return 1; } } object B A { «method f() { return 2; }|» } function main() { var b = new B(); wait(); show(b.f()); }`, shows: "1"},
	{name: "a catch knows the renewed class",
		script: `object Late { «|var why = "new";» } function f() { throw new Late(); } function main() { try (e) { wait(); f(); catch Late: show(e["why"]); } }`, shows: "new"},
	{name: "a function that the script has reassigned stays so",
		script: `function hook() { return «1|2»; } function main() { hook = function() { return 3; }; wait(); show(hook()); }`, shows: "3"},
	{name: "a function may become a variable",
		script: `«function limit() { return 1; }|var limit = 2;» function f() { show(«limit()|limit»); } function main() { f(); wait(); f(); }`, shows: "1\n2"},

	{name: "a changed constant that the process changed too is refused",
		script: `var n = «1|100»; function main() { n = 4; wait(); show(n); }`, shows: "4", refusal: "say --keep n, --reset n or --value n=JSON"},
	{name: "also if it has counted up to the new one",
		script: `function main() { var n = «0|1»; n++; wait(); show(n); }`, shows: "1", refusal: "say --keep n"},
	{name: "or has assigned it the old one",
		script: `function look() { return 0; } function main() { var n = «0|9»; n = look(); wait(); show(n); }`, shows: "0", refusal: "say --keep n"},
	{name: "as it may a global",
		script: `var n = «0|9»; function look() { return 0; } function main() { n = look(); wait(); show(n); }`, shows: "0", refusal: "say --keep n"},
	{name: "or has begun a loop with it",
		script: `function main() { for (var i = «0|1»; i < 2; i++) { show(i); wait(); } }`, shows: "0\n1", refusal: "say --keep i"},
	{name: "a name that several variables have is offered in full",
		script: `function f(«|n») { wait(); show(«0|n»); } function main() { var n = 3; f(«|1»); show(n); }`, shows: "0\n3", refusal: "--value f.n=JSON"},
	{name: "and must be given in full",
		script: `function f(«|n») { wait(); show(«0|n»); } function main() { var n = 3; f(«|1»); show(n); }`, choices: values("n", Int(1)), shows: "0\n3", refusal: "n may be main.n or f.n"},
	{name: "a bare name means the global",
		script: `var n = 1; function f(n) { wait(); return n; } function main() { show(f(3), n); }`, choices: values("n", Int(2)), shows: "3 2", renewed: []string{"n"}},
	{name: "it may be kept", script: `var n = «1|100»; function main() { n = 4; wait(); show(n); }`, choices: Choices{Keep: []string{"n"}}, shows: "4"},
	{name: "or reset", script: `function main() { var n = «1|100»; n++; wait(); show(n); }`, choices: Choices{Reset: []string{"main.n"}}, shows: "100", renewed: []string{"main.n"}},
	{name: "or given a value", script: `var n = «1|100»; function main() { n = 4; wait(); show(n); }`, choices: values("n", Int(9)), shows: "9", renewed: []string{"n"}},
	{name: "a global's initialiser may be run again",
		script: `function f() { return «1|2»; } var n = f(); function main() { wait(); show(n); }`, choices: Choices{Reset: []string{"n"}}, shows: "2", renewed: []string{"n"}},
	{name: "a choice must name a variable", script: `var total; function main() { wait(); «|total++;» }`, choices: Choices{Keep: []string{"totl"}}, refusal: `no variable "totl" (did you mean`},
	{name: "a new local that would be read unset is refused",
		script: `function main() { var n = 2; «|var fee = n * 3;» wait(); show(«n|fee»); }`, shows: "2", refusal: "fee has no value yet, and would be read unset; give it one with --value fee=JSON"},
	{name: "unless it is given", script: `function main() { var n = 2; «|var fee = n * 3;» wait(); show(«n|fee»); }`, choices: values("fee", Int(6)), shows: "6", skipped: []string{"test.spl:1"}},
	{name: "or set before it is read", script: `function main() { var n = 2; «|var fee = n * 3;» wait(); «|fee = 1;» show(«n|fee»); }`, shows: "1", skipped: []string{"test.spl:1"}},
	{name: "a new constant that a statement behind would have changed is refused",
		script: "function main() { var n = 2; «|var fee = 0;\nif (n) fee = 5;» wait(); show(«n|fee»); }", shows: "2", refusal: "test.spl:2 would have set it by now"},
	{name: "also a global that a function behind would have set",
		script: `«|var rate = 0; function look() { rate = 5; }» function main() { «|look();» wait(); show(«1|rate»); }`, shows: "1", refusal: "would have set it by now"},
	{name: "however deep it lies",
		script: `«|var rate = 0; function look() { rate = 5; }» function begin() { «|look();» } function main() { begin(); wait(); show(«1|rate»); }`, shows: "1", refusal: "would have set it by now"},
	{name: "and one that the top level would have filled",
		script: `«|var rates = []; function fill(t) { t.jp = 5; } fill(rates);» function main() { wait(); show(«1|rates.jp»); }`, shows: "1", refusal: "would have set it by now"},
	{name: "a sum that may have been renamed is refused",
		script: `function main() { var «total|sum» = 0; foreach[] x ([1, 2]) { «total += x|sum = sum + x»; wait(); } show(«total|sum»); }`, shows: "3", refusal: "it may stand for the old variable total"},
	{name: "so is a local that has become a global",
		script: `«|var total = 0;» function main() { «var total = 0;|» foreach[] x ([1, 2]) { total += x; wait(); } show(total); }`, shows: "3", refusal: "the old local variable of that name"},
	{name: "a closure cannot get a variable of a call that has ended",
		script: `function make(n) { return function() { return «1|n»; }; } function main() { var f = make(5); wait(); show(f()); }`, shows: "1", refusal: "--finish-old make"},
	{name: "a closure that is gone is refused",
		script: `var later; function main() { «later = function() { return 1; };|» wait(); show(later()); }`, shows: "1", refusal: "still holds the closure of line 1"},
	{name: "a new initialiser may not wait",
		script: `«|var x = wait();» function main() { wait(); show("«old|new»"); }`, shows: "old", refusal: "the declaration of x waits"},
	{name: "a new initialiser may not fail",
		script: `«|var x = 1 / 0;» function main() { wait(); show("«old|new»"); }`, shows: "old", refusal: "division by zero"},
}

var versionChoice = regexp.MustCompile(`«([^|]*)\|([^»]*)»`)

func checkRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if (err != nil) != (want != "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func checkLines(t *testing.T, what string, got, pieces []string) {
	t.Helper()
	for i, piece := range pieces {
		if i >= len(got) || !strings.Contains(got[i], piece) {
			t.Errorf("%s: got %q, want %q", what, got, pieces)
		}
	}
	if len(got) > len(pieces) {
		t.Errorf("%s: got %q, want %q", what, got, pieces)
	}
}

func TestUpgrade(t *testing.T) {
	t.Parallel()
	for _, test := range append(upgradeCallTests, upgradeVariableTests...) {
		t.Run(test.name, func(t *testing.T) {
			s := newSleeper(t, versionChoice.ReplaceAllString(test.script, "$1"))
			for range test.wakes {
				s.wake()
			}
			report, err := s.upgrade(versionChoice.ReplaceAllString(test.script, "$2"), test.choices)
			checkRefusal(t, err, test.refusal)
			checkLines(t, "renewed", report.Renewed, test.renewed)
			checkLines(t, "skipped", report.Skipped, test.skipped)
			checkLines(t, "warnings", report.Warnings, test.warnings)
			s.finish(test.shows)
		})
	}
}

func TestAVariableThatAnUpgradeLeftUnsetIsNotReadAfterTheNext(t *testing.T) {
	t.Parallel()
	for _, script := range []string{
		`function main() { var n = 2; %s wait(); show(%s); }`,
		`function main() { var n = 2; %s wait(); eval("n++;"); show(%s); }`,
		`function make(n) { %s return function() { eval("n++;"); return %s; }; } function main() { var f = make(2); wait(); show(f()); }`,
	} {
		s := newSleeper(t, fmt.Sprintf(script, "", "n"))
		_, err := s.upgrade(fmt.Sprintf(script, "var fee = n * 3;", "n"), Choices{})
		checkRefusal(t, err, "")
		_, err = s.upgrade(fmt.Sprintf(script, "var fee = n * 3;", "fee"), Choices{})
		checkRefusal(t, err, "fee has no value yet")
	}
}

func TestARollbackLeavesNoStaleConstant(t *testing.T) {
	t.Parallel()
	const script = `%s object Job { %[1]s } function main() { var j = new Job(); wait(); show(%s); }`
	s := newSleeper(t, fmt.Sprintf(script, "var fee = 50;", "fee, j.fee"))
	for _, source := range []string{fmt.Sprintf(script, "", "0"), fmt.Sprintf(script, "var fee = 5;", "fee, j.fee")} {
		_, err := s.upgrade(source, Choices{})
		checkRefusal(t, err, "")
	}
	s.finish("5 5")
}

func TestAHugeFunctionOfEqualWaitsMovesIfItHasNotChanged(t *testing.T) {
	t.Parallel()
	script := "function main() { wait(); return f(); " + strings.Repeat("wait(); ", 1500) + "} function f() { show(%d); }"
	s := newSleeper(t, fmt.Sprintf(script, 1))
	_, err := s.upgrade(fmt.Sprintf(script, 2), Choices{})
	checkRefusal(t, err, "")
	s.finish("2")
}

func TestUpgradesInARowMoveEveryCall(t *testing.T) {
	t.Parallel()
	version := func(n int) string {
		return fmt.Sprintf(`var v = %d; function dive(depth) { wait(); if (depth < 3) dive(depth + 1); show(%[1]d, v); } function main() { dive(0); }`, n)
	}
	s := newSleeper(t, version(1))
	for i, choices := range []Choices{{FinishOld: []string{"dive"}}, {FinishOld: []string{"dive"}, Keep: []string{"v"}}, {Reset: []string{"v"}}} {
		if _, err := s.upgrade(version(i+2), choices); err != nil {
			t.Fatal(err)
		}
		s.wake()
	}
	s.finish("4 4\n4 4\n4 4\n4 4")
}

func TestALaterUpgradeDoesNotUndoAGlobalThatWasKept(t *testing.T) {
	t.Parallel()
	version := func(fee int) string { return fmt.Sprintf(`var fee = %d; function main() { wait(); show(fee); }`, fee) }
	s := newSleeper(t, version(1))
	for _, choices := range []Choices{{FinishOld: []string{"main"}, Keep: []string{"fee"}}, {}} {
		_, err := s.upgrade(version(2), choices)
		checkRefusal(t, err, "")
	}
	s.finish("1")
}

// An upgrade of format 1 replaced the functions, but moved no call and renewed no global.
func TestACallThatFormat1LeftBehindCatchesUpItsGlobals(t *testing.T) {
	t.Parallel()
	for name, code := range map[string]string{
		"function": `function job() { wait(); show(fee); }`,
		"closure":  `var job = function() { wait(); show(fee); };`,
		"method":   `object Job { method run() { wait(); show(fee); } } var job = Job.run;`,
	} {
		t.Run(name, func(t *testing.T) {
			version := func(fee int) string { return fmt.Sprintf("var fee = %d; %s", fee, code) }
			s := newSleeper(t, version(1)+" function main() { wait(); }")
			s.versions = append(s.versions, compileTest(t, version(2)))
			m, main := s.restore()
			main.Kill()
			task := m.Call(m.Global("job"))
			m.vm().BeginUpgrade(s.versions[1].code, 1).End()
			s.run(m, task)

			report, err := s.upgrade(version(2), Choices{})
			checkRefusal(t, err, "")
			checkLines(t, "renewed", report.Renewed, []string{"fee"})
			s.finish("2")
		})
	}
}

// The outline of a stored version comes from compiling its text again. So this
// fails if the compiler changes how it uses registers for code that a release could store.
func TestStoredFormatsCanBeUpgraded(t *testing.T) {
	t.Parallel()
	source := readText(t, "testdata/formats/all.spl")
	scripts, _ := filepath.Glob("testdata/formats/*/bytecode")
	for _, script := range scripts {
		dir := filepath.Dir(script)
		program, err := Load([]byte(readText(t, script)), Options{
			Library: scriptTestLibrary, Sources: func() ([]Source, error) { return []Source{{Name: "test.spl", Text: source}}, nil },
		})
		if err != nil {
			t.Fatal(err)
		}
		s := fixtureSleeper(t, program)
		s.snapshot = []byte(readText(t, filepath.Join(dir, "snapshot")))
		if _, err := s.upgrade("\n"+source+"\nvar added = 1;", Choices{}); err != nil {
			t.Fatal(dir, err)
		}
		s.versions[0] = nil // nothing may need it any more
		s.finish(strings.TrimSuffix(readText(t, filepath.Join(dir, "output")), "\n"))
	}
}

func TestMoveToAndSet(t *testing.T) {
	t.Parallel()
	const script = `var order = [qty: 1];
function ask(n) { var answer = 0; wait(); return answer + n; }
function main() {
	var total = 0;
	foreach[] x ([1, 2]) {
		total += ask(x);
		var fee = 3, tax = total * 2;
		show(x, total, fee);
		show(tax, order.qty);
	}
	foreach y ([1])
		show(total);
}`
	move := func(line int, values map[string]Value) func(*Machine, *Task) error {
		return func(m *Machine, task *Task) error { return m.MoveTo(t.Context(), task, line, values) }
	}
	set := func(path string) func(*Machine, *Task) error {
		return func(m *Machine, task *Task) error { return m.Set(task, path, Int(10)) }
	}
	for _, test := range []struct {
		repair         func(*Machine, *Task) error
		shows, refusal string
	}{
		{repair: move(4, nil), shows: "1 1 3\n2 1\n2 3 3\n6 1\n3"},
		{repair: move(6, nil), shows: "2 3 3\n6 1\n3"},
		{repair: move(8, map[string]Value{"tax": Int(7)}), shows: "2 1 3\n7 1\n1"},
		{repair: move(11, nil), shows: "1"},
		{repair: move(8, nil), refusal: "test.spl:7: tax has no value yet"},
		{repair: move(12, nil), refusal: "the foreach of test.spl:11 is not in progress"},
		{repair: move(10, nil), refusal: "starts on line 10; name one in the function ask or the function main"},
		{repair: set("answer"), shows: "2 13 3\n26 1\n13"},
		{repair: set("main.total"), shows: "2 12 3\n24 1\n12"},
		{repair: set("order.qty"), shows: "2 3 3\n6 10\n3"},
		{repair: set("totl"), refusal: `no variable "totl" here (did you mean`},
		{repair: set("total.x"), refusal: `total is a number, which has no member "x"`},
	} {
		s := newSleeper(t, script)
		s.wake()
		s.output.Reset()
		m, task := s.restore()
		err := test.repair(m, task)
		if checkRefusal(t, err, test.refusal); err == nil {
			s.save(m, task)
			s.finish(test.shows)
		}
	}
}
