package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/config"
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
		RunE: a.WithSettings(func(ctx context.Context, settings *config.Config, _ []string) error {
			return lsp.Serve(ctx, a.Stdin, a.Stdout, lsp.Options{
				Settings: settings, Encoding: encoding, TestLibrary: flowtest.Library(), Version: version(), Log: a.Stderr,
			})
		}),
	}
	command.EncodingFlag(cmd, &encoding)
	return cmd
}
