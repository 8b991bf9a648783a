package chaos

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/e2e/chaos/check"
	"github.com/bose-workflow/bose/internal/testkit"
)

var runMutants = flag.Bool("mutants", false, "run the chaos on programs that each lack one safeguard")

// An edit replaces one piece of a file of internal/store.
type edit struct{ file, old, new string }

// mutants each remove one safeguard. The checker must find one of the rules broken.
var mutants = []struct {
	name  string
	store string
	edits []edit
	rules []check.Rule
}{
	{"no_fence", onServer, []edit{
		{"turns/fence.go", "allowed := row.owner == n.Lease.key", "allowed := true"},
		{"turns/fence.go", "allowed && row.turn == c.Claim.Process.Turn", "allowed"},
		// The log's key holds the turn's number, and so is a second fence.
		{"history/history.go", "turn.Outcome.Log)\n\t}\n\tt.InsertRows(insertLog, 4, args, \"\")",
			"turn.Outcome.Log)}\n" + `t.InsertRows(insertLog, 4, args, t.OrUpdate("process_key, turn, part", "entries"))`},
	}, []check.Rule{check.Twice, check.Lost, check.Torn, check.Command, check.Books}},
	{"no_lease_fence", onSQLite, []edit{
		{"outbox/batch.go", "c == nil || c.Token != token || c.state != running", "c == nil || c.state != running"},
	}, []check.Rule{check.Stale}},
	{"no_hand_over", onSQLite, []edit{
		{"locks/locks.go", "func Release(t *store.Tx, unlocks []Unlocker) {",
			"func Release(t *store.Tx, unlocks []Unlocker) {\ndefer func() { for _, u := range unlocks { t.Locks[u.Lock] = false } }()"},
	}, []check.Rule{check.Unfinished}},
	{"no_exclusion", onSQLite, []edit{
		{"locks/locks.go", "SELECT COUNT(*), MIN(slots) FROM bose_grant", "SELECT 0, MIN(slots) FROM bose_grant"},
	}, []check.Rule{check.Crowded}},
	{"no_memory_of_deliveries", onSQLite, []edit{
		{"webhooks/deliver.go", `t.Exists("SELECT 1 FROM bose_delivery WHERE delivery_id = ?", d.ID)`, `t.Change("DELETE FROM bose_delivery WHERE delivery_id = ?", d.ID) < 0`},
	}, []check.Rule{check.Twice}},
	{"no_receipt", onServer, []edit{
		{"receipt.go", "serial == w.serial", "false"},
	}, []check.Rule{check.Twice, check.Unasked}}, // a start that is sent again is refused, though it has landed
	{"no_arrivals", onVitess, []edit{
		{"relay/courier.go", "fresh := recordArrivals(t, letters)", "fresh := keysOf(letters)"},
	}, []check.Rule{check.Twice}},
}

func TestTheCheckerCatchesAMissingSafeguard(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			overlay := writeOverlay(t, m.edits) // even when skipped, so that the edits keep up with the code
			if !*runMutants {
				t.Skip("it takes minutes: make chaos-mutants")
			}
			if (m.store == onVitess) != (testkit.ServerKind() == testkit.Vitess) {
				t.Skip("it is for another BOSE_TEST_SERVER")
			}
			violations := run(t, testkit.Build(t, "-overlay", overlay, "../../cmd/bose"), m.store)
			at := slices.IndexFunc(violations, func(v check.Violation) bool { return slices.Contains(m.rules, v.Rule) })
			if at < 0 {
				t.Fatalf("the checker found %s, and none of %q", tally(violations), m.rules)
			}
			t.Logf("the checker found %s, such as\n%s", tally(violations), violations[at])
		})
	}
}

// writeOverlay gives the file with which go build makes the edits, leaving the tree as it is.
func writeOverlay(t *testing.T, edits []edit) string {
	dir := t.TempDir()
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for _, e := range edits {
		original, err := filepath.Abs(filepath.Join("../../internal/store", e.file))
		testkit.Check(t, err)
		from, edited := overlay.Replace[original]
		if !edited {
			from = original
		}
		text, err := os.ReadFile(from)
		testkit.Check(t, err)
		if n := strings.Count(string(text), e.old); n != 1 {
			t.Fatalf("%s has %q %d times: bring the mutant up to date", e.file, e.old, n)
		}
		overlay.Replace[original] = filepath.Join(dir, filepath.Base(e.file))
		testkit.Check(t, os.WriteFile(overlay.Replace[original], []byte(strings.Replace(string(text), e.old, e.new, 1)), 0o600))
	}
	text, err := json.Marshal(overlay)
	testkit.Check(t, err)
	path := filepath.Join(dir, "overlay.json")
	testkit.Check(t, os.WriteFile(path, text, 0o600))
	return path
}
