package repair

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

func retryCommand(a *command.App) *cobra.Command {
	var code string
	var newCode *string
	var upgrading bool
	var bulk bulkFlags
	var seen model.Seen
	var upgrade upgradeFlags
	cmd := &cobra.Command{
		Use:   "retry [ID]",
		Short: "Run a process's failed triggers again",
		Long: `Run a process's failed triggers again, from its last snapshot.
What the failed run did outside, through sql(), curl() or system(), is done again.

With --upgrade it first moves the process to the newest version, and takes the flags
of bose upgrade. A process whose upgrade is refused is not retried.`,
		GroupID: command.GroupOperate,
		Example: `  bose retry odr_1
  bose retry odr_1 --code 'quantity=3'
  bose retry odr_1 --upgrade
  bose retry --script order.spl --cause "division by zero" --upgrade`,
		PreRunE: func(cmd *cobra.Command, ids []string) error {
			if cmd.Flags().Changed("code") {
				newCode = &code
			}
			if bulk.picks() && newCode != nil {
				return command.Usagef("--code repairs one process: give its ID")
			}
			if flag := upgrade.given(); flag != "" && !upgrading {
				return command.Usagef("--%s goes with --upgrade", flag)
			}
			return bulk.check(cmd, ids, seen)
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			switch {
			case upgrading:
				return upgrade.run(ctx, a, o, args, repairs.UpgradePlan{Bulk: bulk.Bulk, Seen: seen, Retry: true, Code: newCode})
			case !bulk.single():
				return runBulk(a, &bulk, args, verb{"retry", "retrying", "retried"}, func(b repairs.Bulk, emit func(repairs.Repair)) (repairs.Tally, error) {
					return repairs.RetryAll(ctx, o, b, emit)
				})
			}
			r, err := repairs.Retry(ctx, o, args[0], seen, newCode, a.Operator())
			if err != nil {
				return err
			}
			return a.Result(r, fmt.Sprintf("%s: %s queued again", r.ID, screen.Counted(r.Triggers, "failed trigger", "failed triggers")))
		}),
	}
	cmd.Flags().StringVar(&code, "code", "", "replace the code of the oldest failed trigger with `CODE`")
	cmd.Flags().BoolVar(&upgrading, "upgrade", false, "first upgrade the process, and retry it only if that works")
	upgrade.add(cmd)
	bulk.add(cmd)
	command.FailureFlags(cmd, &seen)
	return cmd
}
