package watch

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
)

func getCommand(a *command.App) *cobra.Command {
	var subprocess string
	cmd := &cobra.Command{
		Use:   "get ID [NAME]",
		Short: "Print a process's variables, or one of them, as JSON",
		Long: `Print a process's variables, or one of them, as JSON.

They come from its last snapshot, so no dispatcher is needed and no code runs.
Passwords are masked. NAME may go on to a member, as in order.items.0.`,
		GroupID: command.GroupWatch,
		Example: `  bose get odr_1
  bose get odr_1 order.quantity`,
		PreRunE: func(_ *cobra.Command, args []string) error {
			if subprocess != "" && len(args) < 2 {
				return command.Usagef("--subprocess says whose variable NAME is: give a NAME too")
			}
			return nil
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) (err error) {
			var found any
			if len(args) == 1 {
				found, err = processes.StateOf(ctx, o, args[0])
			} else {
				found, err = processes.Value(ctx, o, args[0], subprocess, args[1])
			}
			if err != nil {
				return err
			}
			return a.PrintJSON(found)
		}),
	}
	cmd.Flags().StringVar(&subprocess, "subprocess", "", "take NAME as the subprocess `ID` sees it")
	return cmd
}
