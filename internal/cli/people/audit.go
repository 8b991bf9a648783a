package people

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/audit"
)

func auditCommand(a *command.App) *cobra.Command {
	var filter audit.Filter
	var limit int
	var asCSV bool
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "List or export who answered, repaired, deployed and changed rights",
		Long: `List or export the audit log, newest first. --json and --csv also give
what each person saw. bose purge leaves the log alone: see bose purge-audit.`,
		GroupID: command.GroupWatch,
		Example: "  bose audit --subject odr_1\n  bose audit --action task.answer --since 2027-04-01 --until 2027-05-01 --csv >april.csv",
		PreRunE: func(*cobra.Command, []string) error {
			if asCSV && a.JSON {
				return command.Usagef("give either --csv or --json")
			}
			return nil
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			if asCSV {
				return audit.WriteCSV(ctx, o, filter, limit, a.Stdout)
			}
			entries := []audit.Entry{}
			err := audit.Each(ctx, o, filter, limit, func(e audit.Entry) error {
				entries = append(entries, e)
				return nil
			})
			return command.PrintTable(a, entries, err, []string{"AT", "ACTION", "BY", "SUBJECT", "SENT"}, func(t *screen.Table, e audit.Entry) {
				t.Row(screen.Stamp(e.At), e.Action, e.Signature(), e.Subject, screen.Clip(string(e.Sent), 100))
			})
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.Action, "action", "", "only an `ACTION` such as task.answer, or all of a kind such as task")
	flags.StringVar(&filter.By, "by", "", "only what was done by or for `NAME`, or entered by them")
	flags.StringVar(&filter.Script, "script", "", "only what concerns the script `NAME`")
	flags.StringVar(&filter.Subject, "subject", "", "only what concerns the process, user or other thing of that `ID`")
	flags.StringVar(&filter.Since, "since", "", "only from a `TIME` on, such as 2027-04-01 or '2 days ago'")
	flags.StringVar(&filter.Until, "until", "", "only before a `TIME`")
	flags.BoolVar(&asCSV, "csv", false, "write CSV, for a spreadsheet")
	command.CountFlag(cmd, &limit, "limit", "only the newest `N`")
	return cmd
}

func purgeAuditCommand(a *command.App) *cobra.Command {
	var olderThan time.Duration
	var dryRun bool
	cmd := &cobra.Command{
		Use:     "purge-audit",
		Short:   "Remove the old entries of the audit log",
		GroupID: command.GroupSetUp,
		Example: "  bose purge-audit --older-than 2557d --dry-run",
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("older-than") {
				return command.Usagef("purge-audit needs --older-than: only you know how long the log must be kept")
			}
			return nil
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			purged, err := audit.Purge(ctx, o, olderThan, dryRun)
			if err != nil {
				return err
			}
			verb := "removed "
			if dryRun {
				verb = "would remove "
			}
			return a.Result(purged, nil, verb+screen.Counted(purged.Removed, "entry", "entries"))
		}),
	}
	command.AgeFlag(cmd, &olderThan, "older-than", "remove those from more than this long ago")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count them, and remove nothing")
	return cmd
}
