package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/bose-workflow/bose/internal/bench"
)

// A row is one target.
type row struct {
	work         string
	ours         bench.Figure
	beside, gave string
	target       string
	holds        bool
	unknown      bool // a figure that it needs was not measured
}

func amount(f bench.Figure) string {
	return number(f.Value) + " " + strings.TrimPrefix(f.Unit, "workflows")
}

// against names the other figure of a row.
func against(work string, ours, theirs bench.Figure) row {
	name := theirs.Engine + ", " + theirs.Store
	switch {
	case theirs.Engine == bose && theirs.N == 0:
		name = theirs.Workload
	case theirs.Engine == bose:
		name = fmt.Sprintf("%s, n = %s", theirs.Workload, number(float64(theirs.N)))
	case theirs.Store == "none":
		name = theirs.Engine
	}
	return row{work: work, ours: ours, beside: amount(theirs) + " (" + name + ")", unknown: math.IsNaN(ours.Value + theirs.Value)}
}

// faster wants our rate to be so many times theirs, or their time so many times ours.
func faster(work string, ours, theirs bench.Figure, times float64) row {
	r, ratio := against(work, ours, theirs), theirs.Value/ours.Value
	if ours.Unit == rate {
		ratio = 1 / ratio
	}
	r.gave, r.target, r.holds = number(ratio)+"x", number(times)+"x or more", ratio >= times
	return r
}

// linear wants ten times the work to take at most twelve times as long, or as many bytes.
func linear(work string, large, small bench.Figure) row {
	r, ratio := against(work, large, small), large.Value/small.Value
	r.gave, r.target, r.holds = number(ratio)+"x the time", "12x or less", ratio <= 12
	if large.Unit == "MB" {
		r.gave = number(ratio) + "x the bytes"
	}
	return r
}

func within(work string, ours, theirs bench.Figure, ms float64) row {
	r, more := against(work, ours, theirs), ours.Value-theirs.Value
	r.gave, r.target, r.holds = fmt.Sprintf("%+.2f ms", more), "within "+number(ms)+" ms", more <= ms
	return r
}

func under(work string, ours bench.Figure, limit float64) row {
	return row{work: work, ours: ours, target: "under " + number(limit), holds: ours.Value < limit, unknown: math.IsNaN(ours.Value)}
}

func atLeast(work string, ours bench.Figure, least float64) row {
	return row{work: work, ours: ours, target: number(least) + " or more", holds: ours.Value >= least, unknown: math.IsNaN(ours.Value)}
}

var throughputs = []string{"W1", "W2", "W3"}

// orderRows are those of W6 to W8, in which the client is a program of its own.
func orderRows(all figures) (rows []row) {
	for _, store := range []struct{ name, title string }{{"sqlite", "SQLite"}, {"postgres", "PostgreSQL"}} {
		of := func(engine, workload string) bench.Figure { return all.best(choice{engine, store.name, workload, 0}) }
		for _, w := range []string{"W6", "W7"} {
			work, temporal := w+" on "+store.title, all.best(choice{"temporal", "", w, 0})
			rows = append(rows, faster(work, of(bose, w), of(anyPeer, w), 5), faster(work, of(bose, w), temporal, 20))
		}
		for _, p := range []string{"p50", "p99"} {
			rows = append(rows, faster("W8 on "+store.title+", "+p, of(bose, "W8-"+p), of(anyPeer, "W8-"+p), 2))
		}
	}
	return rows
}

func rows(all figures) []row {
	rows := orderRows(all)
	ours := func(workload string, n int) bench.Figure { return all.best(choice{bose, "sqlite", workload, n}) }
	peer := func(store, workload string) bench.Figure { return all.best(choice{anyPeer, store, workload, 0}) }
	for _, w := range throughputs {
		rows = append(rows, faster(w+" on SQLite", ours(w, 0), peer("sqlite", w), 10))
	}
	for _, w := range throughputs {
		onMySQL := all.best(choice{bose, "mysql", w, 0})
		rows = append(rows, faster(w+" on MySQL", onMySQL, peer("mysql", w), 5), faster(w+" on MySQL", onMySQL, peer("postgres", w), 1))
	}
	for _, w := range throughputs {
		rows = append(rows, faster(w+" on PostgreSQL", all.best(choice{bose, "postgres", w, 0}), peer("postgres", w), 5))
	}
	for _, store := range []struct{ name, title string }{{"sqlite", "SQLite"}, {"mysql", "MySQL"}} {
		rows = append(rows, faster("W1 on "+store.title+", beside its statements alone", all.best(choice{bose, store.name, "W1", 0}), all.best(choice{"limit", store.name, "W1-limit", 0}), 0.5))
	}
	for _, p := range []string{"p50", "p99"} {
		rows = append(rows,
			faster("W4, "+p, ours("W4-"+p, 0), peer("", "W4-"+p), 1),
			within("W4 from another program, "+p, ours("W4-remote-"+p, 0), ours("W4-"+p, 0), 2),
			faster("W4 on MySQL, "+p, all.best(choice{bose, "mysql", "W4-" + p, 0}), peer("mysql", "W4-"+p), 1),
			faster("W4 on PostgreSQL, "+p, all.best(choice{bose, "postgres", "W4-" + p, 0}), peer("postgres", "W4-"+p), 1))
	}
	rows = append(rows,
		faster("W5, after 2,000 signals", ours("W5", 0), peer("", "W5"), 5),
		faster("W5, after 20,000 signals", ours("W5-long", 0), peer("", "W5"), 5))
	for _, w := range []string{"fib", "loop", "map"} {
		rows = append(rows, faster("`"+w+"`", all.best(choice{bose, "", w, 0}), peer("", w), 2))
	}
	for _, w := range []struct {
		work, name string
		n          int
	}{
		{"`flow_map` over 100,000 rows", "batch", 100_000}, {"10,000 forks, woken one at a time", "forks-woken", 10_000},
		{"10,000 forks that share a lock", "forks-locked", 10_000}, {"10,000 forks that all fail", "forks-failing", 10_000},
	} {
		rows = append(rows, linear(w.work, ours(w.name, w.n), ours(w.name, w.n/10)), linear("their writes", ours(w.name+"-written", w.n), ours(w.name+"-written", w.n/10)))
	}
	return append(rows,
		atLeast("`bose explore` on the order saga", all.best(choice{bose, "", "explore", 0}), 20_000),
		faster("W2 beside 1,000,000 sleepers", ours("sleepers-W2", 0), ours("sleepers-W2-empty", 0), 0.8),
		under("their idle dispatcher's CPU", ours("sleepers-cpu", 0), 1),
		under("their idle dispatcher's memory", ours("sleepers-memory", 0), 100),
		under("disk for each sleeper", ours("sleepers-disk", 0), 1500),
		faster("100,000 timers due at once", ours("timers", 0), ours("W1", 0), 0.8),
		under("their dispatcher's heap", ours("timers-memory", 0), 100),
		linear("10,000 forks", ours("forks", 10_000), ours("forks", 1000)),
		linear("10,000 waiters on one lock", ours("waiters", 10_000), ours("waiters", 1000)),
		under("the time of those waiters", ours("waiters", 10_000), 3075),
		under("a start behind 50,000 of another script", ours("start-behind", 0), 1000),
		under("a call behind 5,000 of another script", ours("call-behind", 0), 1000),
		within("`process_start` from a shell", ours("shell", 0), ours("shell-sqlite3", 0), 15))
}

func table(all figures) string {
	var text strings.Builder
	text.WriteString("| work | BOSE | beside | ratio | target | holds |\n|---|---|---|---|---|---|\n")
	for _, r := range rows(all) {
		verdict := "**no**"
		switch {
		case r.unknown:
			fmt.Fprintf(&text, "| %s | | | | %s | not measured |\n", r.work, r.target)
			continue
		case r.holds:
			verdict = "yes"
		}
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s | %s |\n", r.work, amount(r.ours), r.beside, r.gave, r.target, verdict)
	}
	return text.String()
}
