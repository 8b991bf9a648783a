package chaos

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bose-workflow/bose/e2e/chaos/check"
	"github.com/bose-workflow/bose/internal/testkit"
)

var (
	seedFlag  = flag.Uint64("seed", 0, "the seed of the workload and the faults; 0 picks one")
	processes = flag.Int("processes", 200, "how many processes the callers start")
	faults    = flag.Int("faults", 10, "how many faults strike")
)

const (
	// patience is how long anything may stand still, on a machine that is busy with much else.
	patience = 90 * time.Second
	// backlog is how many processes may be alive before the next callers and the next fault wait.
	backlog = 300
	// period is the time between the schedule's starts.
	period = time.Second
)

func TestChaos(t *testing.T) {
	program := testkit.Program(t, "bose")
	for _, store := range []string{onSQLite, onSQLiteFile, onServer, onPostgres, onVitess} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			violations := run(t, program, store)
			for _, v := range violations[:min(len(violations), 30)] {
				t.Error(v)
			}
			if len(violations) > 0 {
				t.Errorf("in all: %s", tally(violations))
			}
		})
	}
}

// run spreads the faults evenly over the workload, lets the store come to rest, and judges it.
func run(t *testing.T, program, store string) []check.Violation {
	seed := cmp.Or(*seedFlag, 1+rand.Uint64N(1e9))
	t.Logf("seed %d: make chaos SEED=%[1]d PROCESSES=%d FAULTS=%d", seed, *processes, *faults)
	s := newSite(t, program, store)
	s.addWebhooks()
	storm := newStorm(s, seed)
	crew := newCrew(storm)
	load, abandon := newLoad(s, seed)
	crew.load = load
	releases := newReleaser(s, seed)

	s.ok("schedule", "add", "tick", "flow.spl", fmt.Sprint("@every ", period), "--overlap", "allow", "--data", job{Flow: "tick", Token: "tick", Amount: 1}.String())

	moving, sawFiles := true, false
	for i := 1; i <= *faults && moving; i++ {
		addLoad := func() { load.begin(*processes * i / *faults) }
		storm.reshard(i, addLoad)
		addLoad()
		time.Sleep(upTo(storm.random, 500*time.Millisecond))
		crew.strike()
		if i%2 == 0 {
			releases.release()
		}
		storm.strike()
		sawFiles = sawFiles || s.ask("SELECT COUNT(snapshot_file) FROM bose_process WHERE status = 'sleeping'") > 0
		moving = s.progresses(func() bool {
			releases.resumeRefused()
			return s.alive() <= backlog
		})
	}
	storm.lasting.Wait()
	load.front.calmDown()
	releases.running.Wait()
	s.ok("schedule", "pause", "tick")
	if sawFiles != (store == onSQLiteFile) {
		t.Errorf("on %s, snapshots in files: %v", store, sawFiles)
	}
	if moving {
		called := make(chan struct{})
		go func() {
			load.callers.Wait()
			close(called)
		}()
		moving = s.progresses(func() bool {
			releases.resumeRefused()
			select {
			case <-called:
				return s.atRest()
			default:
				return false
			}
		})
	}
	abandon()
	queues := crew.stop()
	for _, d := range storm.daemons {
		d.stop(syscall.SIGTERM)
	}

	h := s.history(load.calls)
	h.Upgrades, h.Pauses, h.Moves = releases.told, load.pauses, load.moves
	h.Tries, h.Queues = s.tries(), queues
	h.EndlessWait = lineOf(load.source, `flow_receive("never")`)
	load.addDeliveries(h)
	summarize(t, storm, h)
	violations := check.Run(h)
	if !moving {
		violations = append(violations, check.Violation{Rule: check.Unfinished, Subject: "the run", Detail: fmt.Sprint("nothing moved for ", patience)})
	}
	return violations
}

// alive counts the callers' processes that have not ended.
func (s *site) alive() int {
	return s.ask("SELECT COUNT(*) FROM bose_process WHERE status IN ('pending', 'sleeping', 'error') AND process_id NOT LIKE 'tick-%'")
}

func (s *site) atRest() bool {
	if s.cluster != nil && s.ask("SELECT COUNT(*) FROM bose_letter") != 0 {
		return false
	}
	return s.alive() == 0 && s.ask("SELECT (SELECT COUNT(*) FROM bose_event WHERE ACTIVATE_FG <> 'E')"+
		" + (SELECT COUNT(*) FROM bose_command WHERE state IN ('Q', 'R', 'W', 'J'))") == 0
}

// progresses waits for a condition for as long as processes keep starting or ending.
func (s *site) progresses(holds func() bool) bool {
	for {
		before, done := s.alive(), false
		if !testkit.Within(patience, 100*time.Millisecond, func() bool { done = holds(); return done || s.alive() != before }) || done {
			return done
		}
	}
}

// summarize shows how hard the run was.
func summarize(t *testing.T, st *storm, h *check.History) {
	var struck []string
	for _, name := range slices.Sorted(maps.Keys(st.struck)) {
		struck = append(struck, fmt.Sprintf("%s %d (%d)", name, st.struck[name], st.hits[name]))
	}
	t.Logf("faults (and those that caught work): %s", strings.Join(struck, ", "))
	replies, statuses, fenced := map[check.Reply]int{}, map[string]int{}, 0
	for _, c := range h.Calls {
		replies[c.Reply]++
	}
	upgraded, outcomes := 0, map[string]int{}
	for _, p := range h.Processes {
		statuses[p.Status]++
		if p.Upgraded() {
			upgraded++
		}
	}
	for _, u := range h.Upgrades {
		outcomes[u.Outcome]++
	}
	for _, d := range st.daemons {
		fenced += strings.Count(d.log(), "a turn was dropped")
	}
	t.Logf("processes %v, calls %v", statuses, replies)
	t.Logf("%d processes were upgraded, and operators were told %v", upgraded, outcomes)
	held := len(slices.DeleteFunc(slices.Clone(h.Pauses), func(p check.Pause) bool { return !p.Still }))
	moves := map[check.Reply]int{}
	for _, m := range h.Moves {
		moves[m.Reply]++
	}
	t.Logf("%d pauses of %d held a process still, moves %v", held, len(h.Pauses), moves)
	if upgraded == 0 || held == 0 {
		t.Error("no upgrade or no pause met a live process, so the run says nothing of those")
	}
	t.Logf("%d ledger entries, %d visits, %d launches, %d stale turns refused", len(h.Entries), len(h.Visits), len(h.Launches), fenced)
}

func tally(violations []check.Violation) string {
	rules := map[check.Rule]int{}
	for _, v := range violations {
		rules[v.Rule]++
	}
	return fmt.Sprint(rules)
}
