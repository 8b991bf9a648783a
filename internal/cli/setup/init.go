package setup

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
)

func initCommand(a *command.App) *cobra.Command {
	var vschema bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Make the store's tables",
		Long: `Make the store's tables, and on a server its database too if that is missing.
Running it again is harmless. An SQLite store is also made on first use.

On Vitess, the keyspace first needs the VSchema that --vschema prints.`,
		GroupID: command.GroupSetUp,
		Example: "  bose init --db mysql://bose@db1/bose",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if vschema {
				_, err := io.WriteString(cmd.OutOrStdout(), upkeep.VSchema())
				return err
			}
			settings, err := a.Settings()
			if err != nil {
				return err
			}
			err = upkeep.Init(cmd.Context(), settings)
			return a.Result(storeName{settings.DB.String()}, err, fmt.Sprintf("%s is ready", settings.DB))
		},
	}
	cmd.Flags().BoolVar(&vschema, "vschema", false, "print the VSchema for a keyspace of Vitess, and make nothing")
	return cmd
}

// A storeName is the result of a command that makes a store ready for use.
type storeName struct {
	Store string `json:"store"`
}
