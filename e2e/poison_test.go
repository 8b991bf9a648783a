package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/internal/testdb"
)

func TestATriggerThatKillsItsDispatcherAloneBecomesAnIncident(t *testing.T) {
	const sound, mostDeaths = 50, 5
	eachSite(t, func(t *testing.T, s *site) {
		s.compile("sound.spl", `DEFINE_SUBPROCESS main() { write("sound\n"); return 1; }`)
		s.compile("poison.spl", `DEFINE_SUBPROCESS main() { system('[ -e cured ] || kill -KILL \$PPID'); return "cured"; }`)
		client, ctx := s.client(), s.context()
		for i := range sound + 1 {
			script, id := "sound", fmt.Sprint("p", i)
			if i == 2 { // early enough to share its claim with sound ones
				script, id = "poison", "poison"
			}
			_, err := client.Start(ctx, script, id, connectors.Trigger{})
			s.check(err)
		}
		for deaths := 1; s.start("dispatcher", "--until-idle", "--lease", "1s").wait() != 0; deaths++ {
			if deaths > mostDeaths {
				t.Fatalf("%d dispatchers have died:\n%s", deaths, s.ok("bose", "status"))
			}
		}
		var shown struct{ Status, Error string }
		if s.json(&shown, "show", "poison"); shown.Status != "error" || !strings.Contains(shown.Error, "dispatchers died") {
			t.Errorf("the poison is %+v", shown)
		}
		if done := s.count(s.sql(), "SELECT COUNT(*) FROM bose_process WHERE status = 'done'"); done != sound {
			t.Errorf("%d are done, want %d:\n%s", done, sound, s.ok("bose", "status"))
		}

		s.write("cured", "")
		s.ok("bose", "retry", "poison")
		s.settle()
		s.check(expectResult(ctx, client, "poison", `"cured"`))
	})
}

func TestTurnsThatFitAPacketOnlyOneByOneAllCommit(t *testing.T) {
	const processes = 12
	t.Parallel()
	server := testdb.Private(t, testdb.Options{Flags: []string{"--max-allowed-packet=1M"}})
	s := newSite(t, t.TempDir(), server.Database(t))
	s.compile("big.spl", `DEFINE_SUBPROCESS main() {
		var kept = file_read("payload");
		flow_sleep();
		if (flow_get_resume_code() ~== "grow") { var more = kept ~ kept ~ kept; flow_sleep(); }
		return lengthof kept;
	}`)
	s.check(os.WriteFile(s.path("payload"), []byte(strings.Repeat("'\\\n", 130_000)), 0o600)) // twice as long once quoted
	client, ctx := s.client(), s.context()
	for i := range processes {
		_, err := client.Start(ctx, "big", fmt.Sprint("p", i), connectors.Trigger{})
		s.check(err)
	}
	s.settle()
	s.ok("subprocess_continue", "p0", "main", "", "grow")
	for i := 1; i < processes; i++ {
		s.check(client.Continue(ctx, fmt.Sprint("p", i), "main", connectors.Trigger{}))
	}
	s.settle()
	var shown struct{ Status, Error string }
	if s.json(&shown, "show", "p0"); shown.Status != "error" || !strings.Contains(shown.Error, "limit") {
		t.Errorf("the one that outgrew the packet is %.300v", shown)
	}
	s.ok("bose", "retry", "p0", "--code", "stay")
	s.settle()
	for i := range processes {
		s.check(expectResult(ctx, client, fmt.Sprint("p", i), "390000"))
	}
}

func TestNoScriptHoldsUpTheOthers(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.compile("spin.spl", spinner)
		s.compile("block.spl", `DEFINE_SUBPROCESS main() { system("echo . >> busy; while [ -e gate ]; do sleep 0.2; done"); }`)
		s.compile("quick.spl", `DEFINE_SUBPROCESS main() { flow_checkpoint(); return 1; }`)
		s.write("gate", "")
		daemon := s.dispatcher("--workers", "2")
		for range 2 {
			s.ok("process_start", "spin.spl")
			s.ok("process_start", "block.spl")
		}
		s.until("every worker is taken twice over", func() bool { return len(s.lines("busy")) == 4 })
		s.ok("process_start", "quick.spl", "quick")
		s.check(expectResult(s.context(), s.client(), "quick", "1"))
		daemon.stop(syscall.SIGKILL)
		s.check(os.Remove(s.path("gate")))
	})
}

const spinner = `DEFINE_SUBPROCESS main() { file_append("busy", ".\n"); while (1) {} }`
