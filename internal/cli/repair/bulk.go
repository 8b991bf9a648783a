package repair

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

// bulkFlags pick many processes in place of an ID.
type bulkFlags struct {
	repairs.Bulk
	typed    processes.TypedNarrowing
	all, yes bool
}

func (f *bulkFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Script, "script", "", "in place of an ID, the processes of the script `NAME`")
	flags.StringVar((*string)(&f.Status), "status", "", "in place of an ID, the processes with this `STATUS`")
	flags.StringVar(&f.Cause, "cause", "", "in place of an ID, the processes with an incident whose cause holds `TEXT`")
	command.NarrowingFlags(cmd, &f.Search, &f.typed, "in place of an ID, the processes")
	flags.BoolVar(&f.all, "all", false, "in place of an ID, every process that the command applies to")
	flags.BoolVar(&f.DryRun, "dry-run", false, "say what would happen, and change nothing")
	flags.BoolVarP(&f.yes, "yes", "y", false, "at a terminal, do not ask before repairing many")
	command.CountFlag(cmd, &f.Most, "count", "refuse if more than `N` processes match, as a dry run counted them")
}

// picks says whether the flags pick the processes.
func (f *bulkFlags) picks() bool {
	return f.all || f.Script != "" || f.Status != "" || f.Cause != "" || f.Search != "" || !f.typed.IsZero()
}

// single says whether the command is to repair one process by its ID.
func (f *bulkFlags) single() bool { return !f.picks() && !f.DryRun }

// check wants either IDs or flags that pick.
func (f *bulkFlags) check(cmd *cobra.Command, ids []string, seen model.Seen) error {
	switch {
	case f.picks() == (len(ids) > 0):
		return command.Usagef("%s needs either an ID, or any of --script, --status, --cause, --group, --tag, --search and --all", cmd.Name())
	case f.picks() && (seen.Serial != 0 || seen.Failure != ""):
		return command.Usagef("--serial and --failure are those of one process: give its ID")
	}
	return command.AsUsage(f.Check())
}

// A verb is how a bulk repair is worded: "pause", "pausing", "paused".
type verb struct{ plain, doing, done string }

// runBulk runs a bulk repair with a progress bar. It prints its count, or under --json each result.
func runBulk[T any](a *command.App, f *bulkFlags, ids []string, v verb, run func(repairs.Bulk, func(T)) (repairs.Tally, error)) error {
	bar, list := a.Progress(v.doing), command.NewList[T](a)
	f.IDs, f.By, f.Progress = ids, a.Operator(), bar.Update
	tally, err := run(f.Bulk, list.Add)
	bar.Finish()
	list.End(err)
	count := screen.Counted(tally.Count, "process", "processes")
	switch {
	case err != nil && tally.Count > 0:
		return fmt.Errorf("stopped after %s %s, and may be run again: %w", v.doing, count, err)
	case err != nil || a.JSON:
	case f.DryRun && tally.Count > 0:
		fmt.Fprintf(a.Stdout, "would %s %s (%s)\n", v.plain, count, screen.Printable(someOf(tally.IDs, tally.Count)))
	case f.DryRun:
		fmt.Fprintln(a.Stdout, "would", v.plain, count)
	default:
		fmt.Fprintln(a.Stdout, v.done, count)
	}
	if tally.Skipped > 0 {
		a.Warnf("left out %s that had ended or changed meanwhile", screen.Counted(tally.Skipped, "process", "processes"))
	}
	return err
}

// someOf names the first of many ids.
func someOf(ids []string, total int) string {
	const shown = 3
	if total <= shown {
		return strings.Join(ids, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(ids[:shown], ", "), total-shown)
}
