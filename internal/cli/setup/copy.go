package setup

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
)

func copyCommand(a *command.App) *cobra.Command {
	var cancel bool
	cmd := &cobra.Command{
		Use:   "copy FROM_URL [TO_URL]",
		Short: "Move a stopped store to another database",
		Long: `Move a store, whole, to an empty database of any kind. Stop its dispatchers first.

Afterwards the first store is marked as moved, and refuses every program. A copy
that was interrupted can be run again, or given up with --cancel.`,
		GroupID: command.GroupSetUp,
		Example: "  bose copy sqlite:bose.db mysql://bose@db1/bose",
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case a.DB != "":
				return command.Usagef("copy names its stores itself, and takes no --db")
			case args[0] == "" || !cancel && command.Optional(args, 1) == "":
				return command.Usagef("copy needs the URLs of two stores")
			case cancel:
				return cancelCopy(cmd.Context(), a, args[0])
			}
			return copyStore(cmd.Context(), a, args[0], args[1])
		},
	}
	cmd.Flags().BoolVar(&cancel, "cancel", false, "give up an unfinished copy, and use the first store again")
	return cmd
}

func copyStore(ctx context.Context, a *command.App, fromURL, toURL string) error {
	from, err := a.SettingsFor(fromURL)
	if err != nil {
		return fmt.Errorf("FROM_URL: %w", err)
	}
	to, err := a.SettingsFor(toURL)
	if err != nil {
		return fmt.Errorf("TO_URL: %w", err)
	}
	bar := a.Progress("Copying")
	copied, err := upkeep.Copy(ctx, from, to, bar.Update)
	bar.Finish()
	return a.Print(copied, err, func() {
		table := a.Table("TABLE", "ROWS", "CHECKSUM")
		for _, t := range copied.Tables {
			table.Row(t.Name, fmt.Sprint(t.Rows), t.Checksum)
		}
		table.Flush()
		fmt.Fprintf(a.Stdout, "moved to %s: name it in the settings, and start the dispatchers\n", copied.To)
		if len(copied.LeftBehind) > 0 {
			a.Warnf("these tables are not BOSE's, and were left behind; move those that flow_transaction uses: %s", strings.Join(copied.LeftBehind, ", "))
		}
	})
}

func cancelCopy(ctx context.Context, a *command.App, url string) error {
	from, err := a.SettingsFor(url)
	if err != nil {
		return fmt.Errorf("FROM_URL: %w", err)
	}
	err = upkeep.CancelCopy(ctx, from)
	return a.Result(storeName{from.DB.String()}, err, fmt.Sprintf("%s can be used again", from.DB))
}
