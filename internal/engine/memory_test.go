package engine_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// A crowd runs turns that share 14 MiB, of which one may have 9. In its scripts, fill(n)
// builds n tenths of a megabyte, and stall() stands still until the gate is closed.
type crowd struct {
	*bench
	dir  string
	gate chan struct{}
}

func newCrowd(t *testing.T) *crowd {
	c := &crowd{dir: t.TempDir(), gate: make(chan struct{})}
	cfg := config.New(c.dir, config.DB{})
	cfg.Limits.TurnMemory, cfg.Dispatcher.MemoryBudget = 8<<20, 16<<20
	stall := lang.Builtin{Usage: "stall()", Run: func(*lang.Call) (lang.Value, error) {
		<-c.gate
		return lang.Value{}, nil
	}}
	c.bench = newBench(t, cfg, engine.Options{Dir: c.dir, Library: engine.NewLibrary([]lang.Builtin{stall}, nil)})
	c.compile("p.spl", `function fill(n) { var a = [], s = fmt("%99999s", ""); for (var i = 0; i < n; i++) push a, i ~ s; return a; }
		DEFINE_SUBPROCESS main() { return eval(flow_get_resume_code()); }`)
	return c
}

// start runs a process of that code until it has ended or stands still.
func (c *crowd) start(code string) chan *model.Outcome {
	done := make(chan *model.Outcome, 1)
	go func() {
		out, err := c.engine.Turn(c.t.Context(), &model.Turn{
			Process:  model.Process{Key: 1, ID: "p", Script: "p.spl", Version: 1},
			Triggers: []model.Trigger{{ID: 1, Kind: model.KindStart, Code: code}},
		}, c)
		if err != nil {
			c.t.Error(err)
		}
		done <- out
	}()
	synctest.Wait()
	return done
}

func (c *crowd) expectDone(turns ...chan *model.Outcome) {
	c.t.Helper()
	for i, turn := range turns {
		if out := <-turn; out == nil || out.Status != model.Done {
			c.t.Errorf("turn %d gave %+v", i, out)
		}
	}
}

func TestALackOfMemoryRepeatsNoOutsideEffect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		acted := c.start(`var a = fill(60); file_append("effects", "a"); stall();`)
		// It is asked to give way while it stands still, and learns so as it is about to act.
		large := c.start(`var a = fill(50); stall(); file_append("effects", "b");`)
		small := c.start(`var a = fill(40);`)
		if len(small) > 0 {
			t.Fatal("memory was never short")
		}
		close(c.gate)
		c.expectDone(acted, large, small)
		if effects, err := os.ReadFile(filepath.Join(c.dir, "effects")); string(effects) != "ab" {
			t.Errorf("the effects are %q, %v", effects, err)
		}
	})
}

func TestAWaitForMemoryDoesNotCountAgainstTheTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t)
		const holder = `flow_set_max_execution_time(9999); var a = fill(50); file_append("effects", "a"); stall();`
		first, second := c.start(holder), c.start(holder)
		waited := false
		c.waits = func(bool) { waited = true }
		late := c.start(`flow_set_max_execution_time(1); var a = fill(60);`)
		time.Sleep(time.Hour) // on synctest's clock
		close(c.gate)
		if c.expectDone(first, second, late); !waited {
			t.Error("memory was never short")
		}
	})
}
