package cli

import (
	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(initCommand) }

func initCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Make the store's tables",
		Long: `Make the store's tables, and on MySQL its database too if that is missing.
Running it again is harmless. An SQLite store is also made on first use.`,
		GroupID: groupSetUp,
		Example: "  bose init --db mysql://bose@db1/bose",
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := a.settings()
			if err != nil {
				return err
			}
			if err := ops.Init(cmd.Context(), settings); err != nil {
				return err
			}
			made := struct {
				Store string `json:"store"`
			}{settings.DB.String()}
			return a.result(made, made.Store+" is ready")
		},
	}
}
