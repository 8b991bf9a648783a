package watch

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
)

func logCommand(a *command.App) *cobra.Command {
	var follow, all bool
	cmd := &cobra.Command{
		Use:     "log ID",
		Short:   "Print what a process wrote",
		GroupID: command.GroupWatch,
		Example: `  bose log odr_1
  bose log odr_1 --all --follow`,
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			reader, err := processes.OpenLog(ctx, o, args[0], all)
			if err != nil {
				return err
			}
			collected := []processes.Entry{}
			emit := func(e processes.Entry) error { return printEntry(a, e, all) }
			switch {
			case a.JSON && follow:
				lines := json.NewEncoder(a.Stdout)
				lines.SetEscapeHTML(false)
				emit = func(e processes.Entry) error { return lines.Encode(e) }
			case a.JSON:
				emit = func(e processes.Entry) error {
					collected = append(collected, e)
					return nil
				}
			}
			if follow {
				if err := reader.Follow(ctx, emit); ctx.Err() == nil {
					return err
				}
				return nil // an interrupt is the usual way to stop following
			}
			if err := reader.Read(ctx, emit); err != nil {
				return err
			}
			return a.Result(collected, nil, "")
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the process ends")
	cmd.Flags().BoolVarP(&all, "all", "a", false, "add the steps and the engine's notes, with times")
	return cmd
}

// printEntry prints output exactly as it was written, or any entry as one timed line.
func printEntry(a *command.App, e processes.Entry, timed bool) error {
	if !timed {
		_, err := io.WriteString(a.Stdout, e.Text)
		return err
	}
	parts := []string{e.Wait, e.Label, strings.Join(e.Others, ", "), strings.TrimSuffix(e.Text, "\n")}
	text := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
	if e.Line > 0 {
		text += fmt.Sprintf(" (line %d)", e.Line)
	}
	if e.Subprocess != "" {
		text = "[" + e.Subprocess + "] " + text
	}
	_, err := fmt.Fprintf(a.Stdout, "%s  %-10s %s\n", a.OutScreen.Paint(screen.Dim, screen.Stamp(e.At)), e.Kind, screen.Printable(strings.TrimSpace(text)))
	return err
}
