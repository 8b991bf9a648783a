package e2e

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/internal/testkit"
)

var oldProcesses = flag.Int("old", 1000, "how many old processes the tests of purge and bloat make")

// flood starts n processes of a script as an application would, and runs them until they wait.
func (s *site) flood(script string, n int) {
	s.T.Helper()
	for from := 0; from < n; from += 1000 {
		var ids []string
		for i := from; i < min(n, from+1000); i++ {
			ids = append(ids, fmt.Sprint(script, "-", i))
		}
		s.insertTriggers(ids, "kind, script", "'start', '"+script+".spl'")
		if from%10_000 == 9000 { // so that no step runs out of patience
			s.Settle()
		}
	}
	s.Settle()
}

// medianLife runs new processes one after another, and gives the median time from start to result.
func (s *site) medianLife(client *connectors.Client) time.Duration {
	ctx, times := s.Context(), make([]time.Duration, 31)
	for i := range times {
		began := time.Now()
		id, err := client.Start(ctx, "fresh", "", connectors.Trigger{})
		s.Check(err)
		s.Check(expectResult(ctx, client, id, "1"))
		times[i] = time.Since(began)
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func TestAPurgeThatIsKilledBesideLiveWorkLeavesNothing(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.Compile("old.spl", `DEFINE_SUBPROCESS main() { write("old\n"); }`)
		s.Compile("asleep.spl", `DEFINE_SUBPROCESS main() { flow_sleep_until("+1 year"); }`)
		s.Compile("fresh.spl", `DEFINE_SUBPROCESS main() { flow_checkpoint(); return 1; }`)
		client, pool := s.client(), s.SQL()
		count := func(from string) (n int) {
			s.Check(pool.QueryRow("SELECT COUNT(*) FROM " + from).Scan(&n))
			return n
		}
		timed := func(when string) {
			daemon := s.Dispatcher()
			t.Logf("%s, a new process takes %v", when, s.medianLife(client))
			daemon.Stop(syscall.SIGTERM)
		}
		timed("in an empty store")
		s.flood("old", *oldProcesses)
		s.flood("asleep", *oldProcesses)
		timed(fmt.Sprint("beside ", *oldProcesses, " ended and as many asleep"))

		inFiles := s.useSnapshotFiles()
		s.Write("old.spl", `DEFINE_SUBPROCESS main() { write("old\n"); flow_sleep(); }`)
		s.OK("compile_script", "old.spl")
		s.OK("process_start", "old", "forced")
		s.Settle()
		s.OK("bose", "cancel", "forced", "--force") // which leaves its file to the purge
		files := func() int { found, _ := filepath.Glob(s.Path("states/*/*/*")); return len(found) }
		if inFiles && files() != 1 {
			t.Fatalf("there are %d snapshot files", files())
		}

		daemon := s.Dispatcher()
		const old = "bose_process WHERE script = 'old.spl'"
		purge := s.Start("delete_log", "--older-than", "0", "--script", "old")
		for count("bose_process WHERE process_id = 'old-0'") > 0 && purge.Running() {
			time.Sleep(time.Millisecond)
		}
		purge.Stop(syscall.SIGKILL)
		left := count(old)
		t.Logf("the purge was killed with %d processes to go", left)

		began, ended, slowest := time.Now(), 0, time.Duration(0)
		purge = s.Start("delete_log", "--older-than", "0", "--script", "old")
		var live errgroup.Group
		live.Go(func() error {
			for ; ended == 0 || purge.Running(); ended++ {
				at := time.Now()
				id, err := client.Start(t.Context(), "fresh", "", connectors.Trigger{})
				if err == nil {
					err = expectResult(t.Context(), client, id, "1")
				}
				if slowest = max(slowest, time.Since(at)); err != nil {
					return err
				}
			}
			return nil
		})
		code := purge.Wait()
		s.Check(live.Wait())
		t.Logf("the rest took %v, while %d new processes ended, the slowest in %v", time.Since(began), ended, slowest)
		daemon.Stop(syscall.SIGTERM) // it removes an ended process's file only after the commit that the client saw
		if code != 0 || count(old) != 0 || files() != 0 || count("bose_process WHERE status = 'sleeping'") != *oldProcesses {
			t.Errorf("%d processes and %d files are left\n%s%s", count(old), files(), &purge.Stdout, &purge.Stderr)
		}
		var sameShard map[string]string
		if testkit.Sharded(s.DB) {
			sameShard = map[string]string{"bose_log": " AND p.process_id = t.home", "bose_event": " AND p.process_id = t.process_id"}
		}
		for _, table := range []string{"bose_log", "bose_event"} {
			if n := count(table + " t LEFT JOIN bose_process p ON p.process_key = t.process_key" + sameShard[table] + " WHERE p.process_key IS NULL"); n > 0 {
				t.Errorf("%d rows of purged processes are left in %s", n, table)
			}
		}
	})
}
