package lang

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// In an upgradeTest's script, «old|new» is what differs between the two versions.
type upgradeTest struct {
	name, script string
	shows        string
	warnings     []string // a piece of each
	refusal      string
}

var upgradeTests = []upgradeTest{
	{name: "a later call by name runs the new code",
		script: `function step() { show(«1|2»); } function main() { step(); wait(); step(); }`, shows: "1\n2"},
	{name: "a call in progress finishes on the old code",
		script: `function step() { wait(); show(«1|2»); } function main() { step(); step(); }`,
		shows:  "1\n2", warnings: []string{"the function step has changed"}},
	{name: "moved lines and a new neighbour are no change",
		script: "«|var more = 'x'; function other() { return 2.5; }\n\n» var n = 7; object A { var f = 'f'; } n++; function main() { wait(); show(n, A.f); }", shows: "8 f"},
	{name: "a closure keeps its code and its variables, and calls the new by name",
		script: `function name() { return «"a"|"b"»; } function make() { var n = 5; return function() { return «n++|0» ~ name(); }; }
			function main() { var f = make(); f(); wait(); show(f(), make()()); }`, shows: "6b 0b"},
	{name: "evaluated text calls the new code",
		script: `function v() { return «1|2»; } function main() { eval("v(); wait(); show(v());"); }`, shows: "2"},
	{name: "globals keep their values, and new ones are initialised in order",
		script: `var n = «1|100»; «|var twice = double(n), more = twice + 1; function double(x) { return 2 * x; }»
			function report() { show(«n|n, twice, more»); } function main() { n = 4; wait(); report(); }`,
		shows: "4 8 9", warnings: []string{"the initialiser of n has changed"}},
	{name: "a new initialiser may match a pattern",
		script: `var n = 1; n++; «|var year = "2027/04" =~ s/(\d+).*/$1/R;» function f() { show(«0|year»); } function main() { wait(); f(); }`, shows: "2027"},
	{name: "top-level statements are not run",
		script: `var rates = []; rates.jp = 10; «|rates.us = 7;» function main() { wait(); show(elementsof rates); }`,
		shows:  "1", warnings: []string{"statements of the top level"}},
	{name: "a top level that is in progress goes on to the new main",
		script: `wait(); var late = 3; function main() { show(«"old"|"new"», late); }`, shows: "new 3"},
	{name: "instances get the new methods and fields, and keep their values",
		script: `object Job { static count = 0; var fee = «5|7», id; «|var tax = 2;» method total() { return «fee|fee + tax»; } }
			function main() { var j = new Job(); j.id = 9; j.count++; wait(); show(j.total(), j.id, Job.count); }`,
		shows: "7 9 1", warnings: []string{"the initialiser of Job.fee has changed"}},
	{name: "a catch in progress knows the renewed class",
		script: `object Late { «|var why = "new";» } function f() { throw new Late(); } function main() { try (e) { wait(); f(); catch Late: show(e["why"]); } }`, shows: "new"},
	{name: "a function that the script has reassigned stays so",
		script: `function hook() { return «1|2»; } function main() { hook = function() { return 3; }; wait(); show(hook()); }`, shows: "3"},
	{name: "a function may become a variable",
		script: `«function limit() { return 1; }|var limit = 2;» function f() { show(«limit()|limit»); } function main() { f(); wait(); f(); }`, shows: "1\n2"},
	{name: "a function that has been passed may go",
		script: `«function early() { show("early"); }|» function main() { «early();|» wait(); show("early()"); }`,
		shows:  "early\nearly()", warnings: []string{"the function main has changed"}},

	{name: "a function that lies ahead may not go",
		script: `«function ship() { show("old"); }|» function main() { wait(); «ship();|» }`, shows: "old", refusal: "may still call ship"},
	{name: "nor one that a loop comes back to",
		script: `«function ship() { show("old"); }|» function main() { foreach i ([1, 2]) { «ship();|» wait(); } }`, shows: "old\nold", refusal: "may still call ship"},
	{name: "nor one that a handler calls",
		script: `«function undo() { show("old"); }|» function main() { try (e) { wait(); throw 1; catch Exception: «undo();|» } }`, shows: "old", refusal: "may still call undo"},
	{name: "nor one that a stored closure calls",
		script: `«function ship() { show("old"); }|» var later = [function() { «ship();|» }]; function main() { wait(); later[0](); }`, shows: "old", refusal: "may still call ship"},
	{name: "nor one that text to be evaluated calls",
		script: `«function ship(n) { show(n); }|» function main() { var n = 1; wait(); «eval("show(0, ship($n));");|» }`, shows: "1\n0 undef", refusal: "may still call ship"},
	{name: "nor one that text to be forked calls",
		script: `«function work() {}|» function main() { wait(); «if (argc) task_create("w", "work();");|» show("old"); }`, shows: "old", refusal: "may still call work"},
	{name: "a new initialiser may not wait",
		script: `«|var x = wait();» function main() { wait(); show("old"); }`, shows: "old", refusal: "the declaration of x waits"},
	{name: "a new initialiser may not fail",
		script: `«|var x = 1 / 0;» function main() { wait(); show("old"); }`, shows: "old", refusal: "test.spl:1: division by zero"},
}

var versionChoice = regexp.MustCompile(`«([^|]*)\|([^»]*)»`)

func TestUpgrade(t *testing.T) {
	t.Parallel()
	for _, test := range upgradeTests {
		t.Run(test.name, func(t *testing.T) {
			s := newSleeper(t, versionChoice.ReplaceAllString(test.script, "$1"))
			warnings, err := s.upgrade(versionChoice.ReplaceAllString(test.script, "$2"))
			if (err != nil) != (test.refusal != "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
				t.Errorf("got the error %v, want %q", err, test.refusal)
			}
			if len(warnings) != len(test.warnings) {
				t.Fatalf("got the warnings %q, want %q", warnings, test.warnings)
			}
			for i, piece := range test.warnings {
				if !strings.Contains(warnings[i], piece) {
					t.Errorf("got the warning %q, want %q", warnings[i], piece)
				}
			}
			s.finish(test.shows)
		})
	}
}

func TestUpgradesInARowLeaveEachCallOnItsOwnVersion(t *testing.T) {
	t.Parallel()
	version := func(n int) string {
		return fmt.Sprintf(`function dive(depth) { wait(); if (depth < 3) dive(depth + 1); show(%d); } function main() { dive(0); }`, n)
	}
	s := newSleeper(t, version(1))
	for _, n := range []int{2, 3, 1} {
		if _, err := s.upgrade(version(n)); err != nil {
			t.Fatal(err)
		}
		s.wake()
	}
	s.finish("1\n3\n2\n1")
}
