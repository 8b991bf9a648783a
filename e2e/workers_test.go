package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/worker"
)

// serveWorkers runs a whole installation, and tells the site's programs its address and a worker's token.
func (s *site) serveWorkers() worker.Options {
	options := worker.Options{URL: s.server(), Token: strings.TrimSpace(s.OK("bose", "token", "add", "worker", "--role", "worker"))}
	s.Env = append(s.Env, worker.EnvURL+"="+options.URL, worker.EnvToken+"="+options.Token)
	return options
}

// interpreter finds a program that runs scripts.
func interpreter(t *testing.T, name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		testkit.Missing(t, name+" is not installed")
	}
	return path
}

func exampleFile(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("..", "scripts", name))
	testkit.Check(t, err)
	return path
}

func price(_ context.Context, job *worker.Job) (any, error) {
	var order struct{ Items []struct{ Price, Count int } }
	if err := json.Unmarshal(job.Input, &order); err != nil || len(order.Items) == 0 {
		return nil, worker.Final(errors.New("the order has no items"))
	}
	return map[string]int{"total": order.Items[0].Price * order.Items[0].Count}, nil
}

const priceInShell = `#!/bin/sh
sum=$(sed -n 's/.*"price":\([0-9]*\),"count":\([0-9]*\).*/\1 * \2/p')
[ -n "$sum" ] || { echo "the order has no items" >&2; exit 65; }
echo "{\"total\": $(($sum))}"
`

func TestEachKindOfWorkerDoesTheExamplesJobs(t *testing.T) {
	t.Parallel()
	stopper := func(j *testkit.Job) func() error {
		return func() error {
			if code := j.Stop(syscall.SIGTERM); code != 0 {
				return fmt.Errorf("the worker exited with %d:\n%s", code, &j.Stderr)
			}
			return nil
		}
	}
	for name, start := range map[string]func(*testing.T, *site, worker.Options) (stop func() error){
		"program": func(_ *testing.T, s *site, _ worker.Options) func() error {
			s.Write("price.sh", priceInShell)
			return stopper(s.Start("bose", "worker", "prices", "--concurrency", "3", "--", "./price.sh"))
		},
		"python": func(t *testing.T, s *site, _ worker.Options) func() error {
			return stopper(s.Start(interpreter(t, "python3"), exampleFile(t, "worker.py"), "prices"))
		},
		"javascript": func(t *testing.T, s *site, _ worker.Options) func() error {
			return stopper(s.Start(interpreter(t, "node"), exampleFile(t, "worker.mjs"), "prices"))
		},
		"go": func(t *testing.T, _ *site, options worker.Options) func() error {
			ctx, stop := context.WithCancel(t.Context())
			ended := make(chan error, 1)
			options.Concurrency, options.Log = 3, slog.New(slog.DiscardHandler)
			go func() { ended <- worker.Run(ctx, "prices", price, options) }()
			return func() error { stop(); return <-ended }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, testkit.SQLite(t))
			s.compileExample("quote.spl")
			stop, client := start(t, s, s.serveWorkers()), s.client()
			const orders = 12
			for i := range orders {
				data := fmt.Sprintf(`{"customer": "佐藤 %d", "items": [{"price": 400, "count": %d}]}`, i%3, i)
				s.Check(testkit.ErrorOf(client.Start(s.Context(), "quote.spl", fmt.Sprint("注文/", i), connectors.Trigger{Data: data})))
			}
			for i := range orders {
				if got, err := client.Wait(s.Context(), fmt.Sprint("注文/", i)); string(got) != fmt.Sprint(400*i) {
					t.Errorf("order %d gave %s, %v", i, got, err)
				}
			}
			s.OK("bose", "start", "quote.spl", "empty", "--data", `{"customer": "sato", "items": []}`)
			s.Until("a person is asked", func() bool { return strings.Contains(s.OK("bose", "task", "list", "--json"), "the order has no items") })
			if log := s.OK("bose", "log", "empty", "--all"); strings.Contains(log, "trying again") {
				t.Errorf("a final failure was tried again:\n%s", log)
			}
			s.Check(stop())
		})
	}
}

// The scripts are imported here, with a handler that lasts until it is told that its job is unwanted.
func TestTheScriptWorkersSendProgressAndHearOfACancel(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ file, main, text string }{
		"python3": {"worker.py", "main.py", `import worker
def handle(job):
    if job.input == "nan": return float("nan")
    job.progress = "half way"
    job.unwanted.wait()
    raise Exception("stopped")
worker.run("slow", handle, lease=1)`},
		"node": {"worker.mjs", "main.mjs", `import { run } from "./worker.mjs";
await run("slow", (job) => job.input === "nan" ? NaN : new Promise((_, fail) => {
  job.progress = "half way";
  job.signal.onabort = () => fail(new Error("stopped"));
}), { lease: 1 });`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, testkit.SQLite(t))
			library, err := os.ReadFile(exampleFile(t, c.file))
			s.Check(err)
			s.Write(c.file, string(library))
			s.Write(c.main, c.text)
			s.Compile("slow.spl", `function main() { flow_job("slow", flow_get_resume_data()); }`)
			s.serveWorkers()
			s.Start(interpreter(t, name), c.main)
			s.OK("bose", "start", "slow.spl", "p")
			s.untilShown("p", "half way")
			s.OK("bose", "cancel", "p")
			s.untilShown("p", "cancelled\n")
			// The worker's one slot is free again only if its handler has ended.
			s.OK("bose", "start", "slow.spl", "q", "--data", `"nan"`)
			s.untilShown("q", "its result cannot be sent")
		})
	}
}

func TestAKilledWorkersProgramDiesAndItsJobGoesToAnother(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.Compile("job.spl", `function main() { return flow_job("q", "in", key: "the key"); }`)
		s.Write("hang.sh", "#!/bin/sh\necho $$ >pid\nexec sleep 600\n")
		s.Write("tell.sh", "#!/bin/sh\necho \"$(cat) $BOSE_IDEMPOTENCY_KEY $BOSE_PROCESS_ID $BOSE_TRY ${BOSE_API_TOKEN:-no token}\"\n")
		s.serveWorkers()
		first := s.Start("bose", "worker", "q", "--lease", "1s", "--", "./hang.sh")
		s.OK("bose", "start", "job.spl", "p")
		s.Until("the program runs", func() bool { return strings.HasSuffix(s.Read("pid"), "\n") })
		first.Stop(syscall.SIGKILL)
		s.Until("the program has died with its worker", func() bool {
			stat, err := os.ReadFile("/proc/" + strings.TrimSpace(s.Read("pid")) + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
		s.Start("bose", "worker", "q", "--", "./tell.sh")
		if got := s.OK("bose", "wait", "p"); !strings.HasPrefix(got, `"\"in\" the key p `) || strings.Contains(got, " p 1 ") || !strings.Contains(got, "no token") {
			t.Errorf("the result is %s", got)
		}
	})
}
