package calls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/queues"
)

func queueCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "queue",
		Short:   "Limit, list, pause and resume the queues of calls and jobs",
		GroupID: command.GroupOperate,
		Example: `  bose queue set payments --rate 10/s --concurrency 5
  bose queue list`,
	}
	cmd.AddCommand(setCommand(a), listCommand(a),
		changeCommand(a, "pause", "Let no more tries of a queue begin", queues.Pause, summary),
		changeCommand(a, "resume", "End a queue's pause, or the hold of a Retry-After", queues.Resume, summary),
		changeCommand(a, "remove", "Forget a queue's limits and its pause; what waits in it goes on", queues.Remove, removal))
	return cmd
}

// none is what lifts a limit. 0 would read as "stop".
const none = "none"

func setCommand(a *command.App) *cobra.Command {
	var limits queues.Limits
	cmd := &cobra.Command{
		Use:   "set NAME",
		Short: "Set a queue's limits",
		Long: `Set a queue's limits. They hold across all dispatchers and workers, and count every try.
A limit that is not given stays as it is, and the word none lifts one.`,
		Example: `  bose queue set payments --rate 10/s --concurrency 5
  bose queue set payments --per-key 1 --rate none`,
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			q, err := queues.Set(ctx, o, args[0], limits)
			if errors.Is(err, ops.Invalid) {
				return command.AsUsage(err)
			}
			return a.Result(q, err, summary(q))
		}),
	}
	cmd.Flags().Func("concurrency", "run at most `N` tries at once", setCount(&limits.Concurrency))
	cmd.Flags().Func("per-key", "run at most `N` tries of one queue_key at once", setCount(&limits.PerKey))
	cmd.Flags().Func("rate", "begin at most so many tries in any such span: a `RATE` like 10/s, 600/h or 1/5s", func(text string) error {
		if text == "" {
			return errors.New("give a rate such as 10/s, or none")
		}
		if strings.EqualFold(text, none) {
			text = ""
		}
		limits.Rate = &text
		return nil
	})
	return cmd
}

func setCount(target **int) func(string) error {
	return func(text string) error {
		n, err := strconv.Atoi(text)
		if (err != nil || n < 1) && !strings.EqualFold(text, none) {
			return errors.New("give a whole number from 1, or none for no limit")
		}
		*target = &n
		return nil
	}
}

type change func(context.Context, *ops.Ops, string) (queues.Queue, error)

func changeCommand(a *command.App, verb, short string, apply change, tell func(queues.Queue) string) *cobra.Command {
	return &cobra.Command{
		Use:     verb + " NAME",
		Short:   short,
		Example: "  bose queue " + verb + " payments",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			q, err := apply(ctx, o, args[0])
			return a.Result(q, err, tell(q))
		}),
	}
}

func summary(q queues.Queue) string {
	return fmt.Sprintf("%s: %s, with %s", q.Name, status(q), spellLimits(q))
}

func removal(q queues.Queue) string {
	if q.Waiting+q.Later == 0 {
		return q.Name + ": removed"
	}
	return fmt.Sprintf("%s: removed; %s on with no limits", q.Name, screen.Counted(q.Waiting+q.Later, "call or job goes", "calls or jobs go"))
}

func status(q queues.Queue) string {
	if q.Status == queues.Held {
		return "held until " + screen.Stamp(q.HeldUntil)
	}
	return string(q.Status)
}

func spellLimits(q queues.Queue) string {
	var limits []string
	if q.Rate != "" {
		limits = append(limits, q.Rate)
	}
	if q.Concurrency > 0 {
		limits = append(limits, fmt.Sprint(q.Concurrency, " at once"))
	}
	if q.PerKey > 0 {
		limits = append(limits, fmt.Sprint(q.PerKey, " per key"))
	}
	return cmp.Or(strings.Join(limits, ", "), "no limits")
}

func listCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the queues that are set or in use, with what waits and runs in each",
		Example: "  bose queue list",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			list, err := queues.List(ctx, o)
			return command.PrintTable(a, list, err, []string{"QUEUE", "STATUS", "LIMITS", "RUNNING", "WAITING", "LATER", "OLDEST"}, func(t *screen.Table, q queues.Queue) {
				oldest := ""
				if q.Waiting > 0 {
					oldest = (time.Duration(q.Lag) * time.Second).String()
				}
				t.Row(q.Name, status(q), spellLimits(q), strconv.Itoa(q.Running), strconv.Itoa(q.Waiting), strconv.Itoa(q.Later), oldest)
				if q.Status != queues.Open {
					t.Paint(1, screen.Yellow)
				}
			})
		}),
	}
}
