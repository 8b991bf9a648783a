package trace_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/trace"
	"github.com/bose-workflow/bose/internal/trace/tracetest"
)

const main = tracetest.Main

var (
	clusterLine = regexp.MustCompile(`^\t\tlabel="(.*)";$`)
	nodeLine    = regexp.MustCompile(`^\t\t(n\d+) \[class="([a-z ]+)", label="((?:[^"\\]|\\.)*)", `)
	edgeLine    = regexp.MustCompile(`^\t(n\d+) -> (n\d+)(?: \[(.*)\])?;$`)
)

// diagram is DOT in short. A node is "lane/class:name".
type diagram struct {
	dot    string
	nodes  []string
	edges  []string
	labels map[string]string
}

func draw(p trace.Process, full bool) diagram {
	d := diagram{dot: string(trace.DOT(p, full)), labels: map[string]string{}}
	names, lane := map[string]string{}, ""
	for line := range strings.SplitSeq(d.dot, "\n") {
		if m := clusterLine.FindStringSubmatch(line); m != nil {
			lane, _, _ = strings.Cut(m[1], `\n`)
		} else if m := nodeLine.FindStringSubmatch(line); m != nil {
			name := strings.Split(m[3], `\n`)[strings.Count(m[2], " ")]
			names[m[1]] = strings.TrimSuffix(lane+"/"+m[2]+":"+name, ":")
			d.nodes, d.labels[names[m[1]]] = append(d.nodes, names[m[1]]), m[3]
		} else if m := edgeLine.FindStringSubmatch(line); m != nil {
			d.edges = append(d.edges, strings.TrimSpace(names[m[1]]+" -> "+names[m[2]]+" "+m[3]))
		}
	}
	return d
}

func same(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.3000s", part, text)
		}
	}
}

func (d diagram) hasEdges(t *testing.T, edges ...string) {
	t.Helper()
	for _, edge := range edges {
		if !slices.Contains(d.edges, edge) {
			t.Errorf("no edge %q among:\n%s", edge, strings.Join(d.edges, "\n"))
		}
	}
}

func TestScriptsBarsMergeWithTheEnginesForksAndJoins(t *testing.T) {
	d := draw(tracetest.Samples()["manual"], false)
	same(t, d.edges,
		"main/start -> main/fork:fork1",
		"main/fork:fork1 -> main/join:join1",
		"main/fork:fork1 -> ID=A/timer:after 3 business days class=fork",
		"main/fork:fork1 -> ID=B/event:user data entry class=fork",
		"main/join:join1 -> main/end",
		"ID=A/timer:after 3 business days -> main/join:join1 class=join",
		"ID=B/event:user data entry -> main/join:join1 class=join")
	holds(t, d.dot, `label="odr_1\ndone\norder.spl, version 1 · times in JST"`, "2027/04/01 09:00:00 – 2027/04/06 10:00:00")
}

func TestConditionsAreOnTheArrows(t *testing.T) {
	d := draw(tracetest.Samples()["decisions"], false)
	d.hasEdges(t, `main/decision:In stock? -> main/action:Reserve the goods label="[yes]"`)
	holds(t, d.labels["main/event waiting:Approve the order"], "WAITING", "since 2027/04/01 09:00:00, line 7")
	holds(t, d.dot, "Waiting at: Approve the order")

	d = draw(tracetest.New().Fork(main, "a").Decide("a", "ok?", "no").End("a").Join(main, "a").Process, false)
	d.hasEdges(t, `a/decision:ok? -> a/passage:Finished label="[no]"`)
}

func TestEveryWaitHasWordsOfItsOwn(t *testing.T) {
	seen := map[string]bool{}
	for kind := model.WaitSleep; kind.String() != ""; kind++ {
		if kind == model.WaitDispatcher || kind == model.WaitMemory || kind == model.WaitStatements {
			continue // a whole process waits for these, so no log holds them
		}
		d := draw(tracetest.New().Wait(main, kind, "").Process, false)
		node := d.nodes[1]
		if !strings.Contains(node, " waiting") || seen[node] || strings.HasSuffix(node, ":Wait") {
			t.Errorf("a wait for %v is drawn as %q", kind, node)
		}
		seen[node] = true
	}
}

func TestSignalsAndRequests(t *testing.T) {
	draw(tracetest.Samples()["nested"], false).hasEdges(t,
		"a/action:Assemble -> b/event:Wait to be continued class=signal, style=dashed",
		"main/action:Inspect -> watchdog/killed:Stopped class=signal, style=dashed",
		"watchdog/killed:Stopped -> request-9/event:Request class=later, style=invis",
		"a2/action:Dry -> a/join class=join")
}

func TestOnlyAnOpenIncidentIsAFailure(t *testing.T) {
	const earlier = "main/error:Earlier error, dealt with"
	asleep := func() *tracetest.Log { return tracetest.New().Wait(main, model.WaitSleep, "nap") }
	failedStart := func() *tracetest.Log {
		l := tracetest.New()
		l.Log = nil
		return l
	}
	unlogged := asleep()
	unlogged.Incidents = []trace.Incident{{Subprocess: main, Cause: "poison"}}
	inChild := asleep().Error("child", "boom")
	inChild.Incidents = []trace.Incident{{Subprocess: main, Cause: "boom"}}
	forced := asleep().Error(main, "boom")
	forced.Status = model.Cancelled

	for name, c := range map[string]struct {
		log  *tracetest.Log
		want []string
	}{
		"open":             {asleep().Fail(main, "boom"), []string{"main/event:nap", "main/error failed:boom"}},
		"retried":          {asleep().Error(main, "boom").Wake(main).End(main), []string{"main/event:nap", earlier, "main/end"}},
		"discarded":        {asleep().Error(main, "boom"), []string{earlier, "main/event waiting:nap"}},
		"failed again":     {asleep().Error(main, "boom").Fail(main, "boom"), []string{"main/event:nap", earlier, "main/error failed:boom"}},
		"not in the log":   {unlogged, []string{"main/event:nap", "main/error failed:poison"}},
		"cancelled":        {forced, []string{"main/event:nap", earlier, "main/killed:Cancelled"}},
		"in an undone one": {inChild, []string{"main/event waiting:nap", "child/error failed:boom"}},
		"at the start":     {failedStart().Fail(main, "boom"), []string{"main/error failed:boom"}},
		"start retried":    {failedStart().Error(main, "boom").Step(main, model.StepStart, "").End(main), []string{earlier, "main/end"}},
		"not started":      {failedStart(), []string{"main/event waiting:Not started yet"}},
	} {
		t.Run(name, func(t *testing.T) {
			same(t, draw(c.log.Process, false).nodes, append([]string{"main/start"}, c.want...)...)
		})
	}
}

func TestLoopsFold(t *testing.T) {
	rounds := func(l *tracetest.Log, n int, body func(i int)) *tracetest.Log {
		for i := range n {
			body(i)
		}
		return l
	}
	const folded = "main/fold:Repeated 1,000 times"
	t.Run("uneven rounds", func(t *testing.T) {
		p := tracetest.Samples()["loop"]
		d := draw(p, false)
		same(t, d.nodes, "main/start", "main/action:Open the file", folded, "main/action:Send the report", "main/end")
		holds(t, d.labels[folded], "1,000 × Read row 1 … 1000", "1,000 × Valid? [yes: 750, no: 250]", "250 × Reject", "09:00:01 – 09:16:40")
		if full := draw(p, true); len(full.nodes) != 3004 || len(full.edges) != 3003 {
			t.Errorf("in full: %d nodes and %d edges", len(full.nodes), len(full.edges))
		}
	})
	t.Run("the round in progress stays", func(t *testing.T) {
		l := tracetest.New()
		rounds(l, 1000, func(int) { l.Act(main, "poll").Wait(main, model.WaitTimer, "nap").Wake(main) })
		l.Act(main, "poll").Wait(main, model.WaitTimer, "nap")
		same(t, draw(l.Process, false).nodes, "main/start", folded, "main/action:poll", "main/timer waiting:nap")
	})
	t.Run("the last test of a while stays", func(t *testing.T) {
		l := tracetest.New()
		rounds(l, 1000, func(int) { l.Decide(main, "more?", "yes").Act(main, "work") }).Decide(main, "more?", "no").End(main)
		same(t, draw(l.Process, false).edges, "main/start -> "+folded, folded+" -> main/decision:more?", `main/decision:more? -> main/end label="[no]"`)
	})
	t.Run("a rare step stays, and two loops are two", func(t *testing.T) {
		l := tracetest.New()
		rounds(l, 30, func(int) { l.Act(main, "a", "b") }).Act(main, "escalate")
		rounds(l, 20, func(int) { l.Act(main, "a", "b") })
		rounds(l, 10, func(int) { l.Act(main, "c", "d") })
		same(t, draw(l.Process, false).nodes,
			"main/start", "main/fold:Repeated 30 times", "main/action:escalate", "main/fold:Repeated 20 times", "main/fold:Repeated 10 times")
	})
	t.Run("rounds that fork and join", func(t *testing.T) {
		l := tracetest.New()
		rounds(l, 1000, func(int) {
			l.Fork(main, "a").Fork(main, "b").Act("a", "left").End("a").Act("b", "right").End("b").Join(main, "a", "b")
		})
		l.Fork(main, "a").Fork(main, "b").Act("a", "left").End("a").Fail("b", "boom").Wait(main, model.WaitJoin, "", "a", "b")
		d := draw(l.Process, false)
		same(t, d.nodes, "main/start", folded, "main/fork", "main/join waiting", "a/action:left", "b/error failed:boom")
		holds(t, d.labels[folded], "1,000 × left", "1,000 × right")
	})
	t.Run("branches that outlast it", func(t *testing.T) {
		l := tracetest.New()
		rounds(l, 1000, func(i int) {
			id := fmt.Sprint("w", i)
			l.Act(main, "next").Fork(main, id).Wait(id, model.WaitTask, "sign")
		})
		draw(l.Process, false).hasEdges(t, folded+" -> w0 … w999/fold waiting:1,000 branches class=fork")
	})
	t.Run("labels that never repeat", func(t *testing.T) {
		l := tracetest.New()
		rounds(l, 1000, func(i int) { l.Add(model.Entry{Kind: model.StepAction, Subprocess: main, Label: word(i), Line: 3}) })
		same(t, draw(l.Process, false).nodes, "main/start", folded)

		l = tracetest.New()
		d := draw(rounds(l, 1000, func(i int) { l.Act(main, word(i)) }).Process, false)
		if len(d.nodes) != 25 || d.nodes[12] != "main/fold:977 more steps" {
			t.Errorf("nodes: %q", d.nodes)
		}
	})
	t.Run("not a short one", func(t *testing.T) {
		l := tracetest.New()
		if d := draw(rounds(l, 3, func(int) { l.Act(main, "a", "b", "c", "d") }).Process, false); len(d.nodes) != 13 {
			t.Errorf("nodes: %q", d.nodes)
		}
	})
}

// word gives each number a word with no digit in it.
func word(i int) string {
	return strings.Map(func(r rune) rune { return r - '0' + 'a' }, fmt.Sprint(i))
}

func TestFanOutsFoldWithoutHidingTrouble(t *testing.T) {
	p := tracetest.Samples()["fan-out"]
	draw(p, false).hasEdges(t,
		"main/fork -> w1 … w200/fold:198 branches class=fork",
		"w1 … w200/fold:198 branches -> main/join waiting class=join",
		"w40/action waiting:Post to the ledger -> main/join waiting class=join, style=dashed",
		"w17/error failed:HttpEx: 503 Service Unavailable -> main/join waiting class=join, style=dashed")
	if lanes := strings.Count(draw(p, true).dot, "subgraph"); lanes != 201 {
		t.Errorf("in full: %d lanes", lanes)
	}

	l := tracetest.New()
	l.FanOut(200, func(i int, id string) {
		switch {
		case i == 100:
			l.Wait(id, model.WaitLock, "stock")
		case i%2 == 0:
			l.Wait(id, model.WaitTask, "sign")
		default:
			l.Fail(id, "no "+word(i))
		}
	})
	d := draw(l.Process, false)
	same(t, d.nodes, "main/start", "main/fork", "w2 … w200/fold waiting:99 branches", "w100/event waiting:stock",
		"w1/error failed:no b", "w3/error failed:no d", "w5 … w199/fold failed:98 branches")
	holds(t, d.dot, "Failed in: w1, w3 and 98 more", "99 × now at: sign")
}

func TestADeepChainOfForksStaysSmall(t *testing.T) {
	l, parent := tracetest.New(), main
	for i := range 10_000 {
		child := fmt.Sprint("c", i)
		l.Fork(parent, child).End(parent)
		parent = child
	}
	d := draw(l.Fail(parent, "boom").Process, false)
	if last := d.nodes[len(d.nodes)-1]; len(d.nodes) > 20 || !strings.Contains(d.labels[last], "failed: boom") {
		t.Errorf("%d nodes, the last %q", len(d.nodes), d.labels[last])
	}
}

func TestLabelsStayText(t *testing.T) {
	l := tracetest.New().Act(main, `x"]; a -> b [label="\N\`, "a\r\n\x1b[2J\u202eb\xff &lt;", strings.Repeat("長", 10_000), "か\u3099")
	same(t, draw(l.Process, false).nodes, "main/start", `main/action:x\"]; a -> b [label=\"\\N\\`, "main/action:a [2Jb\ufffd &amp;lt;",
		"main/action:"+strings.Repeat("長", 99)+"…", "main/action:が")
}

func TestADateIsWrittenWhenItChanges(t *testing.T) {
	d := draw(tracetest.New().After(time.Hour).Act(main, "a").After(15*time.Hour).Act(main, "b").Process, false)
	same(t, []string{d.labels["main/action:a"], d.labels["main/action:b"]}, `a\n10:00:00`, `b\n2027/04/02 01:00:00`)
}

func BenchmarkDOT(b *testing.B) {
	l := tracetest.New()
	l.FanOut(2500, func(i int, id string) { l.Act(id, "a", word(i)).End(id) })
	for b.Loop() {
		trace.DOT(l.Process, false)
	}
}
