package cli

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(statusCommand) }

func statusCommand(a *app) *cobra.Command {
	limit := 20
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show the dispatchers, the queue, and whatever has failed",
		GroupID: groupWatch,
		Example: "  bose status",
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			s, err := o.Status(ctx, limit)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(s)
			}
			a.showTotals(s)
			if len(s.Dispatchers) > 0 {
				t := a.section("Dispatchers", "HOST", "PID", "STARTED")
				for _, d := range s.Dispatchers {
					t.row(d.Host, strconv.Itoa(d.PID), stamp(d.Started))
				}
				t.flush()
			}
			a.showFailed("Incidents", s.Incidents, s.Queue.Incidents)
			if len(s.Incidents) > 0 {
				fmt.Fprintln(a.Stdout, "  see the line and the variables: ", printable(bose("show", s.Incidents[0].Process)))
			}
			a.showFailed("Triggers that failed alone", s.Failed, s.Queue.Failed)
			if len(s.Failed) > 0 {
				fmt.Fprintln(a.Stdout, "  remove those of one process:  bose discard ID")
			}
			return nil
		}),
	}
	countFlag(cmd, &limit, "limit", "list the newest `N` incidents, and as many triggers that failed alone")
	return cmd
}

func (a *app) showTotals(s ops.Status) {
	t := a.table()
	t.row("Store", s.Store)
	if len(s.Dispatchers) == 0 {
		t.row("Dispatchers", "none; start one with: bose dispatcher")
		t.paint(1, yellow)
	} else {
		t.row("Dispatchers", strconv.Itoa(len(s.Dispatchers)))
	}
	p, q := s.Processes, s.Queue
	t.row("Processes", fmt.Sprintf("%d live (%d not yet started), %d done, %d cancelled", p.Live, p.Pending, p.Done, p.Cancelled))
	t.row("Queue", fmt.Sprintf("%d due, %d for later, %d waiting for a lock, %d kept", q.Due, q.Later, q.Parked, q.Kept))
	t.row("Lag", time.Duration(q.Lag*float64(time.Second)).Round(time.Millisecond).String())
	t.row("Commands", fmt.Sprintf("%d to launch, %d running", s.Commands.Queued, s.Commands.Running))
	t.row("Incidents", strconv.Itoa(q.Incidents))
	if q.Incidents > 0 {
		t.paint(1, red)
	}
	t.flush()
}

func (a *app) showFailed(title string, triggers []ops.QueueEntry, total int) {
	if len(triggers) == 0 {
		return
	}
	if total > len(triggers) {
		title += fmt.Sprintf(" (the newest %d of %d; --limit lists more)", len(triggers), total)
	}
	t := a.section(title, "FAILED", "PROCESS", "TRIGGER", "CAUSE")
	for _, trigger := range triggers {
		t.row(stamp(trigger.Failed), clip(trigger.Process, 191), clip(describe(trigger), 100), clip(trigger.Cause, 400))
	}
	t.flush()
}
