package cli

import (
	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/flowtest"
	"github.com/bose-workflow/bose/internal/lsp"
)

func lspCommand(a *command.App) *cobra.Command {
	var encoding string
	cmd := &cobra.Command{
		Use:   "lsp",
		Short: "Serve an editor, in the Language Server Protocol",
		Long: `Serve an editor on standard input and output, in the Language Server Protocol.
The editor starts it. It checks, completes, explains and formats scripts, and needs no store.`,
		GroupID: command.GroupRun,
		Example: "  bose lsp",
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := a.Settings()
			if err != nil {
				return err
			}
			return lsp.Serve(cmd.Context(), a.Stdin, a.Stdout, lsp.Options{
				Settings: settings, Encoding: encoding, TestLibrary: flowtest.Library(), Version: version(), Log: a.Stderr,
			})
		},
	}
	command.EncodingFlag(cmd, &encoding)
	return cmd
}
