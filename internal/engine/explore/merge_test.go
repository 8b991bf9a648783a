package explore

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var programs = flag.Int("programs", 120, "how many random programs to explore")

// statements are the parts of random programs. N is a small number, M a message, L a lock and S a subprocess.
var statements = []string{
	`flow_receive("M");`,
	`try (e) { flow_receive("M", until: "+N days"); catch TimeoutEx: mix(N); }`,
	`flow_receive("M", until: "+N days");`,
	`mix(flow_sleep_until("+N days"));`,
	`flow_sleep_until("+N days", "L");`,
	`flow_sleep();`,
	`flow_wakeup_subprocess("S");`,
	`try (e) { flow_http("http://x.test/N"); catch HttpEx: mix(N); }`,
	`try (e) { curl("http://x.test/N"); catch CurlEx: mix(N); }`,
	`try (e) { flow_transaction([["SELECT N"]]); catch SqlEx: mix(N); }`,
	`if (flow_task("N", choices: ["y", "n"]).choice ~== "y") mix(N);`,
	`flow_lock("L");`,
	`flow_lock("L"); flow_lock("L");`,
	`try (e) { flow_lock("L", until: "+N days"); catch TimeoutEx: mix(N); }`,
	`mix(flow_create_lock("L"));`,
	`flow_unlock("L");`,
	`flow_checkpoint();`,
	`flow_map([1, 2], function(n) { flow_lock("L"); mix(n); }, limit: N);`,
	`flow_send(flow_get_process_id(), "M");`,
	`flow_join_subprocess("S");`,
	`flow_kill_subprocess("S");`,
	`flow_cancel_subprocess("S");`,
	`try (e) { flow_sleep(); catch CancelEx: mix(N); }`,
	`mix(lengthof flow_select(messages: ["M"], subprocesses: ["S"]).name);`,
	`mix(flow_select(messages: ["m1", "m2"]).name ~== "m1");`,
	`mix(time() / 3600 % 48 > 30);`,
	`assert(x != N);`,
}

// endings wait for the branches. The second can tell in which order they have ended.
var endings = []string{
	`flow_join_subprocess_all();`,
	`flow_join_subprocess_all(); mix(flow_select(subprocesses: ["a", "bb"]).name ~== "a");`,
	`flow_sleep(); mix(lengthof flow_select(messages: ["m1"], subprocesses: ["a"]).name);`,
}

// randomProgram has two branches. They mix numbers into x in a way that depends on the order, and main's last lines tell what x became.
func randomProgram(r *rand.Rand) string {
	pick := func(list ...string) string { return list[r.IntN(len(list))] }
	var text strings.Builder
	text.WriteString("var x = 0;\nfunction mix(n) { x = (2 * x + n) % 5; }\n")
	for _, branch := range [][2]string{{"a", "bb"}, {"bb", "a"}} {
		fmt.Fprintf(&text, "function %s() {\n", branch[0])
		for range 1 + r.IntN(3) {
			parts := strings.NewReplacer("N", pick("1", "2", "3"), `"M"`, pick(`"m1"`, `"m2"`), `"L"`, pick(`"k"`, `"l"`), `"S"`, `"`+branch[1]+`"`)
			fmt.Fprintln(&text, parts.Replace(pick(statements...)+pick("", "", " mix(N);")))
		}
		text.WriteString("}\n")
	}
	fmt.Fprintf(&text, "function main() {\nflow_fork_subprocess(a, 'a'); flow_fork_subprocess(bb, 'bb');\n%s\n", pick(endings...))
	for x := 1; x < 5; x++ {
		fmt.Fprintf(&text, "assert(x != %d);\n", x)
	}
	return text.String() + "}\n"
}

// verdict is what two searches must agree on.
func verdict(r Report) string {
	var findings []string
	for _, f := range r.Findings {
		findings = append(findings, fmt.Sprintf("%s at line %d in %d steps", f.Kind, f.Line.Line, len(f.Path)))
	}
	slices.Sort(findings)
	return fmt.Sprint(findings, " unreached: ", r.Unreached)
}

func TestMergingStatesChangesNoResult(t *testing.T) {
	compared, merged, unmerged, kinds := 0, 0, 0, map[Kind]int{}
	for seed := range *programs {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		text := randomProgram(r)
		plan := Plan{Messages: []Message{{Name: "m1"}, {Name: "m2"}}[:1+r.IntN(2)], Cancel: r.IntN(4) == 0, FullSleeps: r.IntN(2) == 0, MaxStates: 1500}
		subject := subjectOf(t, text)
		w, err := newWorld(subject, plan)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		w.unmerged, w.seen = true, matters{date: true, orderOfEnds: true, earlyMail: true}
		want, err := w.explore(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if !want.Complete {
			continue
		}
		got := run(t, text, plan)
		if verdict(got) != verdict(want) || !got.Complete {
			t.Fatalf("seed %d, %+v:\n%s\n   merged: %s\n%v\nunmerged: %s\n%v", seed, plan, text, verdict(got), got.Findings, verdict(want), want.Findings)
		}
		for _, f := range got.Findings {
			kinds[f.Kind]++
			again, err := Replay(t.Context(), subject, plan, f.Steps, f.Message)
			if err != nil || again == nil || again.String() != f.String() {
				t.Fatalf("seed %d:\n%s\nfound %v\nand its replay gave %v, %v", seed, text, f, again, err)
			}
		}
		compared, merged, unmerged = compared+1, merged+got.States, unmerged+want.States
	}
	t.Logf("%d programs, with %d states against %d, and the findings %v", compared, merged, unmerged, kinds)
	if compared < *programs/2 || merged > unmerged/3 || kinds[Assertion] == 0 || kinds[Deadlock] == 0 || kinds[Exception] == 0 {
		t.Error("the programs test too little")
	}
}
