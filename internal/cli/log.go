package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(logCommand) }

func logCommand(a *app) *cobra.Command {
	var follow, all bool
	cmd := &cobra.Command{
		Use:     "log ID",
		Short:   "Print what a process wrote",
		GroupID: groupWatch,
		Example: `  bose log odr_1
  bose log odr_1 --all --follow`,
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			reader, err := o.OpenLog(ctx, args[0], all)
			if err != nil {
				return err
			}
			collected := []ops.Entry{}
			emit := func(e ops.Entry) error { return a.printEntry(e, all) }
			switch {
			case a.json && follow:
				lines := json.NewEncoder(a.Stdout)
				lines.SetEscapeHTML(false)
				emit = func(e ops.Entry) error { return lines.Encode(e) }
			case a.json:
				emit = func(e ops.Entry) error {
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
			return a.result(collected, "")
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the process ends")
	cmd.Flags().BoolVarP(&all, "all", "a", false, "add the steps and the engine's notes, with times")
	return cmd
}

// printEntry prints output exactly as it was written, or any entry as one timed line.
func (a *app) printEntry(e ops.Entry, timed bool) error {
	if !timed {
		_, err := io.WriteString(a.Stdout, e.Text)
		return err
	}
	var parts []string
	for _, part := range []string{e.Wait, e.Label, strings.Join(e.Others, ", "), strings.TrimSuffix(e.Text, "\n")} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	text := strings.Join(parts, ": ")
	if e.Line > 0 {
		text += fmt.Sprintf(" (line %d)", e.Line)
	}
	if e.Subprocess != "" {
		text = "[" + e.Subprocess + "] " + text
	}
	_, err := fmt.Fprintf(a.Stdout, "%s  %-10s %s\n", a.stdout.paint(dim, stamp(e.At)), e.Kind, printable(strings.TrimSpace(text)))
	return err
}
