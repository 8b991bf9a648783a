package cli

import (
	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/model"
)

// These flags hold a command to what "bose show" gave, and refuse it if that has changed.

func serialFlag(cmd *cobra.Command, seen *model.Seen) {
	countFlag(cmd, &seen.Serial, "serial", "refuse unless the process has the serial `N` that show --json gave")
}

func failureFlags(cmd *cobra.Command, seen *model.Seen) {
	serialFlag(cmd, seen)
	cmd.Flags().StringVar(&seen.Failure, "failure", "", "refuse unless the failed triggers are still those that show gave as `MARK`")
}
