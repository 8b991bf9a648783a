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
		s.write("env/db.ini", smallBudget)
		s.compile("runaway.spl", `DEFINE_SUBPROCESS main() { var a = [], i = 0; for (;;) push a, [i++, "x$i"]; }`)
		s.compile("sound.spl", fill+`DEFINE_SUBPROCESS main() { var a = fill(30); file_append("acted", ".\n"); return elementsof a + elementsof fill(30); }`)
		client, ctx := s.client(), s.context()
		for i := range runaways {
			for _, script := range []string{"runaway", "sound"} {
				_, err := client.Start(ctx, script, fmt.Sprint(script, i), connectors.Trigger{})
				s.check(err)
			}
		}
		s.settle()
		for i := range runaways {
			s.check(expectResult(ctx, client, fmt.Sprint("sound", i), "60"))
		}
		if n := strings.Count(s.ok("bose", "ps", "--status", "error", "--json"), "more than the memory limit"); n != runaways {
			t.Errorf("%d passed their own limit, want %d:\n%s", n, runaways, s.ok("bose", "ps"))
		}
		if acted := len(s.lines("acted")); acted != runaways {
			t.Errorf("the sound flows acted %d times, want %d", acted, runaways)
		}
		if again := s.count(s.sql(), "SELECT COUNT(*) FROM bose_process WHERE turn <> 1"); again != 0 {
			t.Errorf("%d processes took more than one commit", again)
		}
	})
}

func TestAFlowWaitsForMemoryQuietlyAndSaysWhy(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.write("env/db.ini", smallBudget)
		s.compile("holder.spl", fill+`DEFINE_SUBPROCESS main() {
			var a = fill(50);
			system("echo . >> holding; while [ -e gate ]; do sleep 0.1; done");
			return 1;
		}`)
		// It has acted before it grows, so it can be neither failed nor started again.
		s.compile("late.spl", fill+`DEFINE_SUBPROCESS main() { file_append("acted", ".\n"); return elementsof fill(60); }`)
		s.compile("small.spl", `DEFINE_SUBPROCESS main() { return 1; }`)
		s.write("gate", "")
		t.Cleanup(func() { _ = os.Remove(s.path("gate")) })
		s.dispatcher()
		for i := range 2 {
			s.ok("bose", "start", "holder", fmt.Sprint("holder", i))
			s.until("it holds its memory", func() bool { return len(s.lines("holding")) > i })
		}
		s.ok("bose", "start", "late", "late")
		s.until("show says why it waits", func() bool { return strings.Contains(s.ok("bose", "show", "late"), "for memory") })

		client, ctx := s.client(), s.context()
		s.ok("bose", "start", "small", "small")
		s.check(expectResult(ctx, client, "small", "1"))
		if turns := s.count(s.sql(), "SELECT turn FROM bose_process WHERE process_id = 'late'"); turns != 0 {
			t.Errorf("it made %d commits while it waited", turns)
		}
		s.check(os.Remove(s.path("gate")))
		s.check(expectResult(ctx, client, "late", "60"))
		if acted := len(s.lines("acted")); acted != 1 {
			t.Errorf("it acted %d times", acted)
		}
	})
}
