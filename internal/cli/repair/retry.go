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
	var correction correctionFlags
	cmd := &cobra.Command{
		Use:   "retry [ID]",
		Short: "Run a process's failed triggers again",
		Long: `Run a process's failed triggers again, from its last snapshot.
What the failed run did outside, through sql(), curl() or system(), is done again.

With --upgrade it first moves the process to the newest version, and takes the flags
of bose upgrade. A process whose upgrade is refused is not retried.

--data and --result repair one failed trigger, and leave other incidents open.
--result is for work that was done by hand: the call is not made again.`,
		GroupID: command.GroupOperate,
		Example: `  bose retry odr_1
  bose retry odr_1 --code 'quantity=3'
  bose retry odr_1 --data '{"quantity": 3}'
  bose retry odr_1 --result '{"status": 200, "body": {"receipt": "r-77"}}'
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
			if err := correction.check(bulk.single() && newCode == nil && !upgrading); err != nil {
				return err
			}
			return bulk.check(cmd, ids, seen)
		},
		RunE: bulk.withOps(a, func(ctx context.Context, o *ops.Ops, args []string) error {
			switch {
			case upgrading:
				return upgrade.run(ctx, a, o, args, repairs.UpgradePlan{Bulk: bulk.Bulk, Seen: seen, Retry: true, Code: newCode})
			case !bulk.single():
				return runBulk(a, &bulk, args, verb{"retry", "retrying", "retried"}, func(b repairs.Bulk, emit func(repairs.Repair)) (repairs.Tally, error) {
					return repairs.RetryAll(ctx, o, b, emit)
				})
			}
			var r repairs.Repair
			var err error
			if correction.given() {
				r, err = correction.retry(ctx, a, o, args[0], seen)
			} else {
				r, err = repairs.Retry(ctx, o, args[0], seen, newCode, a.Operator())
			}
			return a.Result(r, err, fmt.Sprintf("%s: %s queued again", r.ID, screen.Counted(r.Triggers, "failed trigger", "failed triggers")))
		}),
	}
	cmd.Flags().StringVar(&code, "code", "", "replace the code of the oldest failed trigger with `CODE`")
	cmd.Flags().BoolVar(&upgrading, "upgrade", false, "first upgrade the process, and retry it only if that works")
	correction.add(cmd)
	upgrade.add(cmd)
	bulk.add(cmd)
	command.FailureFlags(cmd, &seen)
	return cmd
}

// correctionFlags give one failed trigger other data, or its call a result.
type correctionFlags struct{ data, result, subprocess string }

func (f *correctionFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.data, "data", "", "replace the data of the failed start, continue, request or message with `JSON`; @FILE reads a file")
	flags.StringVar(&f.result, "result", "", "give the failed flow_http, flow_run or flow_transaction this `JSON` as its result; @FILE reads a file")
	flags.StringVar(&f.subprocess, "subprocess", "", "with --data or --result, pick the incident of the subprocess `S`")
}

func (f *correctionFlags) given() bool { return f.data != "" || f.result != "" }

// check refuses a correction unless it is alone, and for one process.
func (f *correctionFlags) check(alone bool) error {
	switch {
	case f.data != "" && f.result != "":
		return command.Usagef("give --data or --result, but not both")
	case f.given() && !alone:
		return command.Usagef("--data and --result repair one process: give its ID, and none of --code, --upgrade and --dry-run")
	case f.subprocess != "" && !f.given():
		return command.Usagef("--subprocess goes with --data or --result")
	}
	return nil
}

func (f *correctionFlags) retry(ctx context.Context, a *command.App, o *ops.Ops, id string, seen model.Seen) (repairs.Repair, error) {
	text, err := a.JSONArgument(f.data+f.result, o.Settings.Limits.Trigger)
	if err != nil {
		return repairs.Repair{}, err
	}
	c := repairs.Correction{JSON: text, Subprocess: f.subprocess, Seen: seen, By: a.Operator()}
	if f.data != "" {
		return repairs.RetryWithData(ctx, o, id, c)
	}
	return repairs.RetryWithResult(ctx, o, id, c)
}
