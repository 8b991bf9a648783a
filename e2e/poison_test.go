package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/internal/testkit"
)

func TestATriggerThatKillsItsDispatcherAloneBecomesAnIncident(t *testing.T) {
	const sound, mostDeaths = 50, 5
	eachSite(t, func(t *testing.T, s *site) {
		s.Compile("sound.spl", `DEFINE_SUBPROCESS main() { write("sound\n"); return 1; }`)
		s.Compile("poison.spl", `DEFINE_SUBPROCESS main() { system('[ -e cured ] || kill -KILL \$PPID'); return "cured"; }`)
		client, ctx := s.client(), s.Context()
		for i := range sound + 1 {
			script, id := "sound", fmt.Sprint("p", i)
			if i == 2 { // early enough to share its claim with sound ones
				script, id = "poison", "poison"
			}
			_, err := client.Start(ctx, script, id, connectors.Trigger{})
			s.Check(err)
		}
		for deaths := 1; s.Start("dispatcher", "--until-idle", "--lease", "1s").Wait() != 0; deaths++ {
			if deaths > mostDeaths {
				t.Fatalf("%d dispatchers have died:\n%s", deaths, s.OK("bose", "status"))
			}
		}
		var shown struct{ Status, Error string }
		if s.JSON(&shown, "show", "poison"); shown.Status != "error" || !strings.Contains(shown.Error, "dispatchers died") {
			t.Errorf("the poison is %+v", shown)
		}
		if done := s.count(s.SQL(), "SELECT COUNT(*) FROM bose_process WHERE status = 'done'"); done != sound {
			t.Errorf("%d are done, want %d:\n%s", done, sound, s.OK("bose", "status"))
		}

		s.Write("cured", "")
		s.OK("bose", "retry", "poison")
		s.Settle()
		s.Check(expectResult(ctx, client, "poison", `"cured"`))
	})
}

func TestTurnsThatFitAPacketOnlyOneByOneAllCommit(t *testing.T) {
	const processes = 12
	t.Parallel()
	server := testkit.PrivateServer(t, testkit.ServerOptions{Flags: []string{"--max-allowed-packet=1M"}})
	s := newSite(t, server.Database(t))
	s.Compile("big.spl", `DEFINE_SUBPROCESS main() {
		var kept = file_read("payload");
		flow_sleep();
		if (flow_get_resume_code() ~== "grow") {
			var more = kept ~ kept ~ kept;
			flow_sleep();
			return flow_get_resume_code() ~== "give" ? more : (lengthof more) / 3;
		}
		return lengthof kept;
	}`)
	s.Check(os.WriteFile(s.Path("payload"), []byte(strings.Repeat("'\\\n", 130_000)), 0o600)) // twice as long once quoted
	client, ctx := s.client(), s.Context()
	for i := range processes {
		_, err := client.Start(ctx, "big", fmt.Sprint("p", i), connectors.Trigger{})
		s.Check(err)
	}
	s.Settle()
	s.OK("subprocess_continue", "p0", "main", "", "grow")
	for i := 1; i < processes; i++ {
		s.Check(client.Continue(ctx, fmt.Sprint("p", i), "main", connectors.Trigger{}))
	}
	s.Settle()
	// A snapshot that outgrows the packet is stored in parts. A result has to fit.
	s.OK("subprocess_continue", "p0", "main", "", "give")
	s.Settle()
	var shown struct{ Status, Error string }
	if s.JSON(&shown, "show", "p0"); shown.Status != "error" || !strings.Contains(shown.Error, "limit") {
		t.Errorf("the one whose result outgrew the packet is %.300v", shown)
	}
	s.OK("bose", "retry", "p0", "--code", "stay")
	s.Settle()
	for i := range processes {
		s.Check(expectResult(ctx, client, fmt.Sprint("p", i), "390000"))
	}
}

func TestNoScriptHoldsUpTheOthers(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.Compile("spin.spl", spinner)
		s.Compile("block.spl", `DEFINE_SUBPROCESS main() { system("echo . >> busy; while [ -e gate ]; do sleep 0.2; done"); }`)
		s.Compile("quick.spl", `DEFINE_SUBPROCESS main() { flow_checkpoint(); return 1; }`)
		s.Write("gate", "")
		daemon := s.Dispatcher("--workers", "2")
		for range 2 {
			s.OK("process_start", "spin.spl")
			s.OK("process_start", "block.spl")
		}
		s.Until("every worker is taken twice over", func() bool { return len(s.lines("busy")) == 4 })
		s.OK("process_start", "quick.spl", "quick")
		s.Check(expectResult(s.Context(), s.client(), "quick", "1"))
		daemon.Stop(syscall.SIGKILL)
		s.Check(os.Remove(s.Path("gate")))
	})
}

const spinner = `DEFINE_SUBPROCESS main() { file_append("busy", ".\n"); while (1) {} }`
