package dispatch_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/repairs"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/lang"
)

// A site is an SQLite store with processes p0, p1... whose starts are queued.
type site struct {
	t   *testing.T
	cfg *config.Config
	ops *ops.Ops
}

// newSite starts a process for each piece of code.
func newSite(t *testing.T, codes ...string) *site {
	t.Parallel()
	home := t.TempDir()
	s := &site{t: t, cfg: config.New(home, config.DB{Driver: config.SQLite, Path: home + "/bose.db"})}
	var err error
	s.ops, err = ops.Open(t.Context(), s.cfg, ops.Options{})
	s.check(err)
	t.Cleanup(func() { s.ops.Close() })
	script, err := scripts.Compile(s.cfg, "p.spl", []byte(`DEFINE_SUBPROCESS main() { eval(flow_get_resume_code()); }`), "")
	s.check(err)
	_, err = scripts.Register(t.Context(), s.ops, script)
	s.check(err)
	for i, code := range codes {
		_, err := triggers.Start(t.Context(), s.ops, "p", 0, fmt.Sprint("p", i), triggers.Trigger{Code: code})
		s.check(err)
	}
	return s
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) expect(statuses ...model.Status) {
	s.t.Helper()
	for i, want := range statuses {
		p, err := processes.Find(s.t.Context(), s.ops, fmt.Sprint("p", i))
		if s.check(err); p.Status != want {
			s.t.Errorf("%s is %s, want %s", p.ID, p.Status, want)
		}
	}
}

// onTime has scripts call do in place of time().
func onTime(do func()) engine.Options {
	return engine.Options{Stub: func(name string) lang.Func {
		if name != "time" {
			return nil
		}
		return func(*lang.Call) (lang.Value, error) {
			do()
			return lang.Value{}, nil
		}
	}}
}

func TestOnlyWhatIsCommittedIsPrintedAndCounted(t *testing.T) {
	s := newSite(t, `write("kept\n"); flow_sleep();`, `write("dropped\n"); panic "no";`, `flow_checkpoint();`)
	var output strings.Builder
	var mu sync.Mutex
	var sum dispatch.Committed
	s.check(dispatch.Run(t.Context(), s.cfg, dispatch.Options{UntilIdle: true, Output: &output, Observe: func(c dispatch.Committed) {
		mu.Lock()
		defer mu.Unlock()
		sum.Turns, sum.Triggers, sum.Incidents = sum.Turns+c.Turns, sum.Triggers+c.Triggers, sum.Incidents+c.Incidents
	}}))
	s.expect(model.Sleeping, model.Errored, model.Done)
	if want := (dispatch.Committed{Turns: 4, Triggers: 3, Incidents: 1}); output.String() != "kept\n" || sum != want {
		t.Errorf("it printed %q and counted %+v", &output, sum)
	}
}

func TestADispatcherForOneProcessLeavesTheOthers(t *testing.T) {
	s := newSite(t, ``, `flow_checkpoint();`)
	s.check(dispatch.Run(t.Context(), s.cfg, dispatch.Options{Process: "p1"}))
	s.expect(model.Pending, model.Done)
}

func TestATurnThatIsRunningAtTheStopIsCommitted(t *testing.T) {
	s := newSite(t, `time();`)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	s.check(dispatch.Run(ctx, s.cfg, dispatch.Options{Engine: onTime(stop)}))
	s.expect(model.Done)
}

func TestAnEndlessTurnIsInterruptedOnceItsProcessIsCancelled(t *testing.T) {
	s := newSite(t, `time(); system("sleep 600");`)
	cancel := func() {
		if _, err := repairs.Cancel(t.Context(), s.ops, "p0", model.Seen{}, true, "a test"); err != nil {
			t.Error(err)
		}
	}
	s.check(dispatch.Run(t.Context(), s.cfg, dispatch.Options{UntilIdle: true, Engine: onTime(cancel)}))
	s.expect(model.Cancelled)
}
