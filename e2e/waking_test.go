package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/internal/testkit"
)

// expectCalm checks that nothing has failed, and that no trigger or lock is left.
func (s *site) expectCalm() {
	s.T.Helper()
	var status struct {
		Queue struct{ Due, Later, Parked, Kept, Incidents, Failed int }
	}
	s.JSON(&status, "status")
	if q := status.Queue; q.Due+q.Later+q.Parked+q.Kept+q.Incidents+q.Failed > 0 {
		s.T.Errorf("triggers are left:\n%s", s.OK("bose", "status"))
	}
	if locks := s.OK("bose", "locks", "--json"); locks != "[]\n" {
		s.T.Errorf("locks are left: %s", locks)
	}
}

func expectResult(ctx context.Context, client *connectors.Client, id, want string) error {
	result, err := client.Wait(ctx, id)
	if err != nil || string(result) != want {
		return fmt.Errorf("%s gave %s and %v, want %s", id, result, err, want)
	}
	return nil
}

func TestAQuickAnswerWakesItsProcessOnce(t *testing.T) {
	const processes = 200
	eachSite(t, func(t *testing.T, s *site) {
		s.Write("answer.sh", "#!/bin/sh\nexec subprocess_continue \"$1\" \"$2\" '' \"for $1\"\n")
		s.Compile("ask.spl", `DEFINE_SUBPROCESS main() {
			flow_call_with_return("./answer.sh", "", "ask");
			write("woke\n");
			return flow_get_resume_code();
		}`)
		daemon, client, ctx := s.Dispatcher(), s.client(), s.Context()
		for i := range processes {
			_, err := client.Start(ctx, "ask", fmt.Sprint("p", i), connectors.Trigger{})
			s.Check(err)
		}
		for i := range processes {
			s.Check(expectResult(ctx, client, fmt.Sprint("p", i), fmt.Sprintf(`"for p%d"`, i)))
		}
		s.Until("every command has exited", func() bool {
			var status struct{ Commands struct{ Queued, Running int } }
			s.JSON(&status, "status")
			return status.Commands.Queued+status.Commands.Running == 0
		})
		s.expectCalm()
		if got := daemon.Stdout.String(); got != strings.Repeat("woke\n", processes) {
			t.Errorf("%d wake-ups, want %d", strings.Count(got, "woke"), processes)
		}
	})
}

func TestAWaiterQueuedAsItsLockIsFreedStillRuns(t *testing.T) {
	const lanes, rounds = 20, 25
	eachSite(t, func(t *testing.T, s *site) {
		s.Compile("holder.spl", `DEFINE_SUBPROCESS main() { flow_sleep(); flow_unlock(flow_get_lock_id()); return "freed"; }`)
		s.Compile("waiter.spl", `DEFINE_SUBPROCESS main() { var lock = flow_get_lock_id(); flow_unlock(lock); return lock; }`)
		s.Dispatcher()
		s.Dispatcher()
		client := s.client()
		group, ctx := errgroup.WithContext(t.Context())
		for lane := range lanes {
			group.Go(func() error {
				for round := range rounds {
					if err := raceForLock(ctx, client, fmt.Sprint("lock", lane), fmt.Sprint(lane, "-", round)); err != nil {
						return err
					}
				}
				return nil
			})
		}
		s.Check(group.Wait())
		s.expectCalm()
	})
}

// raceForLock starts a waiter at the moment when the lock's holder is told to free it.
func raceForLock(ctx context.Context, client *connectors.Client, lock, name string) error {
	ctx, cancel := context.WithTimeout(ctx, testkit.Patience)
	defer cancel()
	holder, waiter := "holder"+name, "waiter"+name
	if _, err := client.Start(ctx, "holder", holder, connectors.Trigger{Lock: lock}); err != nil {
		return err
	}
	holding, err := client.Request(ctx, holder, connectors.Trigger{Code: "return 1;"})
	if err != nil {
		return err
	}
	if _, err := holding.Wait(ctx); err != nil {
		return err
	}
	var both errgroup.Group
	both.Go(func() error { return client.Continue(ctx, holder, "main", connectors.Trigger{}) })
	both.Go(func() error {
		_, err := client.Start(ctx, "waiter", waiter, connectors.Trigger{Lock: lock})
		return err
	})
	if err := both.Wait(); err != nil {
		return err
	}
	if err := expectResult(ctx, client, holder, `"freed"`); err != nil {
		return err
	}
	return expectResult(ctx, client, waiter, `"`+lock+`"`)
}
