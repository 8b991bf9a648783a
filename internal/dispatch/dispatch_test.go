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
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/testkit/inproc"
	"github.com/bose-workflow/bose/lang"
)

// A site is an SQLite store with processes p0, p1... whose starts are queued.
type site struct {
	*testkit.Site
	cfg *config.Config
	ops *ops.Ops
}

// newSite starts a process for each piece of code.
func newSite(t *testing.T, codes ...string) *site {
	t.Parallel()
	s := &site{Site: testkit.NewSite(t, testkit.SQLite(t))}
	s.cfg = config.New(s.Home, s.DB)
	s.ops = inproc.Open(t, s.cfg, ops.Options{})
	inproc.Compile(t, s.ops, "p.spl", `DEFINE_SUBPROCESS main() { eval(flow_get_resume_code()); }`)
	for i, code := range codes {
		_, err := triggers.Start(t.Context(), s.ops, "p", 0, fmt.Sprint("p", i), model.Submission{Trigger: model.Trigger{Code: code}})
		s.Check(err)
	}
	return s
}

func (s *site) expect(statuses ...model.Status) {
	s.T.Helper()
	for i, want := range statuses {
		p, err := processes.Find(s.T.Context(), s.ops, fmt.Sprint("p", i))
		if s.Check(err); p.Status != want {
			s.T.Errorf("%s is %s, want %s", p.ID, p.Status, want)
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
	s.Check(dispatch.Run(t.Context(), s.cfg, dispatch.Options{UntilIdle: true, Output: &output, Observe: func(c dispatch.Committed) {
		mu.Lock()
		defer mu.Unlock()
		sum.Turns, sum.Triggers, sum.Incidents = sum.Turns+c.Turns, sum.Triggers+c.Triggers, sum.Incidents+c.Incidents
	}}))
	s.expect(model.Sleeping, model.Errored, model.Done)
	if output.String() != "kept\n" || sum.Turns != 4 || sum.Triggers != 3 || sum.Incidents != 1 {
		t.Errorf("it printed %q and counted %+v", &output, sum)
	}
}

func TestADispatcherForOneProcessLeavesTheOthers(t *testing.T) {
	s := newSite(t, ``, `flow_checkpoint();`)
	s.Check(dispatch.Run(t.Context(), s.cfg, dispatch.Options{Process: "p1"}))
	s.expect(model.Pending, model.Done)
}

func TestATurnThatIsRunningAtTheStopIsCommitted(t *testing.T) {
	s := newSite(t, `time();`)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	s.Check(dispatch.Run(ctx, s.cfg, dispatch.Options{Engine: onTime(stop)}))
	s.expect(model.Done)
}

func TestAnEndlessTurnIsInterruptedOnceItsProcessIsCancelled(t *testing.T) {
	s := newSite(t, `time(); system("sleep 600");`)
	cancel := func() {
		if _, err := repairs.Cancel(t.Context(), s.ops, "p0", model.Seen{}, true, "a test"); err != nil {
			t.Error(err)
		}
	}
	s.Check(dispatch.Run(t.Context(), s.cfg, dispatch.Options{UntilIdle: true, Engine: onTime(cancel)}))
	s.expect(model.Cancelled)
}
