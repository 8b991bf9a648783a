package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/connectors"
)

// Scripts' data may take 14 MiB of this budget, and one turn 9 MiB.
const smallBudget = "[dispatcher]\nmemory_budget = 16MiB\n[limits]\nturn_memory = 8MiB\n"

// fill is a function that builds so many tenths of a megabyte.
const fill = `function fill(n) { var a = [], s = fmt("%99999s", ""); for (var i = 0; i < n; i++) push a, i ~ s; return a; }
`

func TestRunawayFlowsEachGetOneIncident(t *testing.T) {
	const runaways = 20
	eachSite(t, func(t *testing.T, s *site) {
		s.Write("env/db.ini", smallBudget)
		s.Compile("runaway.spl", `DEFINE_SUBPROCESS main() { var a = [], i = 0; for (;;) push a, [i++, "x$i"]; }`)
		s.Compile("sound.spl", fill+`DEFINE_SUBPROCESS main() { var a = fill(30); file_append("acted", ".\n"); return elementsof a + elementsof fill(30); }`)
		client, ctx := s.client(), s.Context()
		for i := range runaways {
			for _, script := range []string{"runaway", "sound"} {
				_, err := client.Start(ctx, script, fmt.Sprint(script, i), connectors.Trigger{})
				s.Check(err)
			}
		}
		s.Settle()
		for i := range runaways {
			s.Check(expectResult(ctx, client, fmt.Sprint("sound", i), "60"))
		}
		if n := strings.Count(s.OK("bose", "ps", "--status", "error", "--json"), "more than the memory limit"); n != runaways {
			t.Errorf("%d passed their own limit, want %d:\n%s", n, runaways, s.OK("bose", "ps"))
		}
		if acted := len(s.lines("acted")); acted != runaways {
			t.Errorf("the sound flows acted %d times, want %d", acted, runaways)
		}
		if again := s.count(s.SQL(), "SELECT COUNT(*) FROM bose_process WHERE turn <> 1"); again != 0 {
			t.Errorf("%d processes took more than one commit", again)
		}
	})
}

func TestAFlowWaitsForMemoryQuietlyAndSaysWhy(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.Write("env/db.ini", smallBudget)
		s.Compile("holder.spl", fill+`DEFINE_SUBPROCESS main() {
			var a = fill(50);
			system("echo . >> holding; while [ -e gate ]; do sleep 0.1; done");
			return 1;
		}`)
		// It has acted before it grows, so it can be neither failed nor started again.
		s.Compile("late.spl", fill+`DEFINE_SUBPROCESS main() { file_append("acted", ".\n"); return elementsof fill(60); }`)
		s.Compile("small.spl", `DEFINE_SUBPROCESS main() { return 1; }`)
		s.Write("gate", "")
		t.Cleanup(func() { _ = os.Remove(s.Path("gate")) })
		s.Dispatcher()
		for i := range 2 {
			s.OK("bose", "start", "holder", fmt.Sprint("holder", i))
			s.Until("it holds its memory", func() bool { return len(s.lines("holding")) > i })
		}
		s.OK("bose", "start", "late", "late")
		s.Until("show says why it waits", func() bool { return strings.Contains(s.OK("bose", "show", "late"), "for memory") })

		client, ctx := s.client(), s.Context()
		s.OK("bose", "start", "small", "small")
		s.Check(expectResult(ctx, client, "small", "1"))
		if turns := s.count(s.SQL(), "SELECT turn FROM bose_process WHERE process_id = 'late'"); turns != 0 {
			t.Errorf("it made %d commits while it waited", turns)
		}
		s.Check(os.Remove(s.Path("gate")))
		s.Check(expectResult(ctx, client, "late", "60"))
		if acted := len(s.lines("acted")); acted != 1 {
			t.Errorf("it acted %d times", acted)
		}
	})
}
