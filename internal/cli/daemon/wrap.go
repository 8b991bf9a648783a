package daemon

import (
	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/runner"
)

func wrapCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:    runner.WrapperCommand,
		Short:  "Run one external command for a dispatcher, which gives the job on standard input",
		Hidden: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return runner.Wrap(cmd.Context(), a.Stdin, a.Stdout)
		},
	}
}
