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
	var code, script string
	var all bool
	var seen model.Seen
	var newCode *string
	cmd := &cobra.Command{
		Use:   "retry [ID]",
		Short: "Run a process's failed triggers again",
		Long: `Run a process's failed triggers again, from its last snapshot.
What the failed run did outside, through sql(), curl() or system(), is done again.`,
		GroupID: command.GroupOperate,
		Example: `  bose retry odr_1
  bose retry odr_1 --code 'quantity=3'
  bose retry --all --script order.spl`,
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("code") {
				newCode = &code
			}
			switch {
			case all == (len(args) == 1):
				return command.Usagef("retry needs either an ID or --all")
			case all && newCode != nil:
				return command.Usagef("--code repairs one process: give its ID in place of --all")
			case all && seen != model.Seen{}:
				return command.Usagef("--serial and --failure are those of one process: give its ID in place of --all")
			case script != "" && !all:
				return command.Usagef("--script goes with --all")
			}
			return nil
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			if all {
				return retryAll(ctx, a, o, script)
			}
			r, err := repairs.Retry(ctx, o, args[0], seen, newCode, a.Operator())
			if err != nil {
				return err
			}
			return a.Result(r, fmt.Sprintf("%s: %s queued again", r.ID, screen.Counted(r.Triggers, "failed trigger", "failed triggers")))
		}),
	}
	cmd.Flags().StringVar(&code, "code", "", "replace the code of the oldest failed trigger with `CODE`")
	cmd.Flags().BoolVar(&all, "all", false, "retry every process that has an incident")
	cmd.Flags().StringVar(&script, "script", "", "with --all, only processes of the script `NAME`")
	command.FailureFlags(cmd, &seen)
	return cmd
}

func retryAll(ctx context.Context, a *command.App, o *ops.Ops, script string) error {
	failed, err := repairs.ListFailures(ctx, o, script, "")
	if err != nil {
		return err
	}
	bar := a.Progress("Retrying")
	repairs, err := repairs.RetryAll(ctx, o, failed, a.Operator(), bar.Update)
	bar.Finish()
	done := screen.Counted(len(repairs), "process", "processes")
	if err != nil && len(repairs) > 0 {
		return fmt.Errorf("stopped after retrying %s: %w", done, err)
	}
	if err != nil {
		return err
	}
	return a.Result(repairs, "retried "+done)
}
