package e2e

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/testkit"
)

func TestAKilledUpgradeLeavesEachProcessWhollyOnOneVersion(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		// There are more than the command takes up while nobody reads its output, so it cannot finish.
		const sleepers = 3100
		s.Compile("sleeper.spl", `var v = 1; function main() { flow_sleep(); return v * 10 + 1; }`)
		s.Compile("starter.spl", fmt.Sprintf(`function main() { for (var i = 0; i < %d; i++) flow_start_process("sleeper.spl"); }`, sleepers))
		s.OK("bose", "start", "starter")
		s.Settle()
		s.Compile("sleeper.spl", "var v = 2;\nfunction main() {\nflow_sleep(); return v * 10 + 2; }")

		upgrade := s.Command("bose", "upgrade", "--script", "sleeper", "--json")
		output, err := upgrade.StdoutPipe()
		s.Check(err)
		s.Check(upgrade.Start())
		_, err = output.Read(make([]byte, 1)) // the first page is in, and the next are on their way
		s.Check(errors.Join(err, upgrade.Process.Kill()))
		_ = upgrade.Wait() // it was killed

		if n := s.count(s.SQL(), "SELECT COUNT(*) FROM bose_process WHERE version = 2"); n == 0 || n == sleepers {
			t.Fatalf("%d of %d were upgraded, so the kill did not come midway", n, sleepers)
		}
		// One half is woken as the kill left it, and the other after the command has been run again.
		wake := func(which string) {
			s.insertTriggers(s.cells("SELECT process_id FROM bose_process WHERE status = 'sleeping' AND "+which), "kind, subprocess_id", "'continue', 'main'")
			s.Settle()
		}
		wake("process_key % 2 = 0")
		s.OK("bose", "upgrade", "--script", "sleeper")
		if n := s.count(s.SQL(), "SELECT COUNT(*) FROM bose_process WHERE status = 'sleeping' AND version = 1"); n > 0 {
			t.Errorf("the second run left %d on version 1", n)
		}
		wake("version = 2")
		if n := s.count(s.SQL(), "SELECT COUNT(*) FROM bose_process WHERE version = 1 AND result = '11' OR version = 2 AND result = '22'"); n != sleepers {
			t.Errorf("%d of %d gave the result of the version that they were on", n, sleepers)
		}
	})
}

func TestABusyProcessIsPausedAndUpgradedBetweenItsTurns(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		inFiles := s.useSnapshotFiles()
		// Most of its time is spent inside a turn, and it also stops in the middle of its trigger, for a commit.
		const script = `function main() {
for (var i = 0; ; i++) {
system("sleep 0.02");
flow_create_lock("L");
write("%s$i ");
flow_unlock("L");
}
}`
		s.Compile("busy.spl", fmt.Sprintf(script, "a"))
		s.Compile("quick.spl", `function main() { flow_checkpoint(); }`)
		s.Dispatcher()
		s.OK("bose", "start", "busy", "p")
		log := func() string { return s.OK("bose", "log", "p") }
		upgradeTo := func(letter string) (before string) {
			s.Compile("busy.spl", "\n"+fmt.Sprintf(script, letter))
			s.OK("bose", "upgrade", "p", "--timeout", testkit.Patience.String())
			return log()
		}
		s.Until("it runs", func() bool { return strings.Contains(log(), "a1") })

		oldLines := strings.Count(upgradeTo("b"), "a")
		s.Until("it runs the new code", func() bool { return strings.Contains(log(), "b") })
		s.OK("bose", "pause", "p")
		paused := log()
		s.OK("bose", "start", "quick", "q")
		s.OK("bose", "wait", "q")
		if upgradeTo("c") != paused || strings.Count(paused, "a") != oldLines {
			t.Fatalf("it went on after its pause, or ran old code after its upgrade: %q, then %q", paused, log())
		}
		if n := s.count(s.SQL(), "SELECT COUNT(*) FROM bose_process WHERE process_id = 'p' AND version = 3 AND snapshot_file IS NOT NULL"); inFiles && n != 1 {
			t.Error("the upgrade did not keep the snapshot in a file")
		}
		s.OK("bose", "resume", "p")
		s.Until("it goes on", func() bool { return log() != paused })
		s.OK("bose", "cancel", "p", "--force")
		for i, word := range strings.Fields(log()) {
			if word[1:] != strconv.Itoa(i) || i >= len(strings.Fields(paused)) && word[0] != 'c' {
				t.Fatalf("round %d wrote %q", i, word)
			}
		}
	})
}
