package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(retryCommand) }

func retryCommand(a *app) *cobra.Command {
	var code, script string
	var all bool
	var seen model.Seen
	var newCode *string
	cmd := &cobra.Command{
		Use:   "retry [ID]",
		Short: "Run a process's failed triggers again",
		Long: `Run a process's failed triggers again, from its last snapshot.
What the failed run did outside, through sql(), curl() or system(), is done again.`,
		GroupID: groupOperate,
		Example: `  bose retry odr_1
  bose retry odr_1 --code 'quantity=3'
  bose retry --all --script order.spl`,
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("code") {
				newCode = &code
			}
			switch {
			case all == (len(args) == 1):
				return usagef("retry needs either an ID or --all")
			case all && newCode != nil:
				return usagef("--code repairs one process: give its ID in place of --all")
			case all && seen != model.Seen{}:
				return usagef("--serial and --failure are those of one process: give its ID in place of --all")
			case script != "" && !all:
				return usagef("--script goes with --all")
			}
			return nil
		},
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			if all {
				return a.retryAll(ctx, o, script)
			}
			r, err := o.Retry(ctx, args[0], seen, newCode, a.operator())
			if err != nil {
				return err
			}
			return a.result(r, fmt.Sprintf("%s: %s queued again", r.ID, counted(r.Triggers, "failed trigger", "failed triggers")))
		}),
	}
	cmd.Flags().StringVar(&code, "code", "", "replace the code of the oldest failed trigger with `CODE`")
	cmd.Flags().BoolVar(&all, "all", false, "retry every process that has an incident")
	cmd.Flags().StringVar(&script, "script", "", "with --all, only processes of the script `NAME`")
	failureFlags(cmd, &seen)
	return cmd
}

func (a *app) retryAll(ctx context.Context, o *ops.Ops, script string) error {
	failed, err := o.Failures(ctx, script, "")
	if err != nil {
		return err
	}
	bar := a.progress("Retrying")
	repairs, err := o.RetryAll(ctx, failed, a.operator(), bar.update)
	bar.finish()
	done := counted(len(repairs), "process", "processes")
	if err != nil && len(repairs) > 0 {
		return fmt.Errorf("stopped after retrying %s: %w", done, err)
	}
	if err != nil {
		return err
	}
	return a.result(repairs, "retried "+done)
}
