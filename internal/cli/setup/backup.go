package setup

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
)

func backupCommand(a *command.App) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy a live SQLite store into one file",
		Long: `Copy an SQLite store as it is at one moment, while dispatchers and connectors go on.

The copy is a store itself, and holds the snapshot files too. To restore it, stop
all that uses the store, remove the store's file with its -wal and -shm files, and
put the copy in its place. A server's store is backed up with mysqldump or pg_dump.`,
		GroupID: command.GroupSetUp,
		Example: "  bose backup /var/backups/bose.db",
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "" {
				return command.Usagef("FILE is empty: name the file to write")
			}
			settings, err := a.Settings()
			if err != nil {
				return err
			}
			made, err := upkeep.BackUp(cmd.Context(), settings, a.Path(args[0]), force)
			if err != nil {
				return err
			}
			if err := a.Result(made, nil, fmt.Sprintf("copied %s to %s", screen.Counted(made.Processes, "process", "processes"), made.Path)); err != nil || len(made.Missing) == 0 {
				return err
			}
			return fmt.Errorf("the copy lacks %s that could not be read:\n  %s",
				screen.Counted(len(made.Missing), "snapshot file", "snapshot files"), strings.Join(made.Missing[:min(10, len(made.Missing))], "\n  "))
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace FILE, once the new copy is whole")
	return cmd
}
