package watch

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
)

func statusCommand(a *command.App) *cobra.Command {
	limit := 20
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show the dispatchers, the queue, and whatever has failed",
		GroupID: command.GroupWatch,
		Example: "  bose status",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			s, err := upkeep.StatusOf(ctx, o, limit)
			return a.Print(s, err, func() {
				showTotals(a, s)
				t := a.Section("Dispatchers", "HOST", "PID", "STARTED")
				for _, d := range s.Dispatchers {
					t.Row(d.Host, strconv.Itoa(d.PID), screen.Stamp(d.Started))
				}
				t.Flush()
				showFailed(a, "Incidents", s.Incidents, s.Queue.Incidents)
				if len(s.Incidents) > 0 {
					fmt.Fprintln(a.Stdout, "  see the line and the variables: ", screen.Printable(command.Line("show", s.Incidents[0].Process)))
				}
				showFailed(a, "Triggers that failed alone", s.Failed, s.Queue.Failed)
				if len(s.Failed) > 0 {
					fmt.Fprintln(a.Stdout, "  remove those of one process:  bose discard ID")
				}
			})
		}),
	}
	command.CountFlag(cmd, &limit, "limit", "list the newest `N` incidents, and as many triggers that failed alone")
	return cmd
}

func showTotals(a *command.App, s upkeep.Status) {
	t := a.Table()
	t.Row("Store", s.Store)
	if len(s.Dispatchers) == 0 {
		t.Row("Dispatchers", "none; start one with: bose dispatcher")
		t.Paint(1, screen.Yellow)
	} else {
		t.Row("Dispatchers", strconv.Itoa(len(s.Dispatchers)))
	}
	p, q := s.Processes, s.Queue
	t.Row("Processes", fmt.Sprintf("%d live (%d not yet started), %d done, %d cancelled", p.Live, p.Pending, p.Done, p.Cancelled))
	t.Row("Queue", fmt.Sprintf("%d due, %d for later, %d waiting for a lock, %d kept", q.Due, q.Later, q.Parked, q.Kept))
	t.Row("Lag", time.Duration(q.Lag*float64(time.Second)).Round(time.Millisecond).String())
	t.Row("Commands", fmt.Sprintf("%d to launch, %d running", s.Commands.Queued, s.Commands.Running))
	t.Row("Incidents", strconv.Itoa(q.Incidents))
	if q.Incidents > 0 {
		t.Paint(1, screen.Red)
	}
	if s.KeptDeliveries > 0 {
		t.Row("Webhooks", screen.Counted(s.KeptDeliveries, "delivery", "deliveries")+" that no process took; list them with: bose webhook kept")
		t.Paint(1, screen.Yellow)
	}
	t.Flush()
}

func showFailed(a *command.App, title string, triggers []processes.QueueEntry, total int) {
	if total > len(triggers) {
		title += fmt.Sprintf(" (the newest %d of %d; --limit lists more)", len(triggers), total)
	}
	t := a.Section(title, "FAILED", "PROCESS", "TRIGGER", "CAUSE")
	for _, trigger := range triggers {
		t.Row(screen.Stamp(trigger.Failed), screen.Clip(trigger.Process, 191), screen.Clip(describe(trigger), 100), screen.Clip(trigger.Cause, 400))
	}
	t.Flush()
}
