package repair

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/engine/preview"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/previews"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

func previewCommand(a *command.App) *cobra.Command {
	plan := previews.Plan{Timeout: previews.DefaultTimeout}
	var choices repairs.TypedChoices
	var messages, answers, replies []string
	cmd := &cobra.Command{
		Use:   "preview ID",
		Short: "Show what a process would do next, and change nothing",
		Long: `Show what a process would do next, and change nothing.

It runs a copy of the process on a virtual clock, and prints what that would write,
call, send and wait for. Nothing is called or sent. It stops at the first call whose
reply it needs, unless --reply gives one. A failed process is previewed as if it
were retried. --message, --answer and --reply may be repeated, and are used in order.`,
		GroupID: command.GroupOperate,
		Example: `  bose preview odr_1 --to 3
  bose preview odr_1 --message paid='{"yen": 1200}' --answer approve
  bose preview odr_1 --reply '{"status": 200, "body": "ok"}' --until '+7 days'`,
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) (err error) {
			limit := o.Settings.Limits.Trigger
			plan.Choices, err = readChoices(a, choices, limit)
			if err != nil {
				return err
			}
			messages, err = readValueFiles(a, messages, limit)
			if err != nil {
				return err
			}
			for _, text := range replies {
				text, err = a.JSONArgument(text, limit)
				if err != nil {
					return err
				}
				plan.Replies = append(plan.Replies, json.RawMessage(text))
			}
			plan.Messages, plan.Answers = ops.Mapped(messages, previews.ParseMessage), ops.Mapped(answers, previews.ParseAnswer)
			p, err := previews.Run(ctx, o, args[0], plan)
			return a.Print(p, err, func() { printPreview(a, p) })
		}),
	}
	flags := cmd.Flags()
	command.CountFlag(cmd, &plan.To, "to", "upgrade the copy to version `N` first")
	flags.StringArrayVar(&messages, "message", nil, "send the copy a message, as `NAME=JSON`")
	flags.StringArrayVar(&answers, "answer", nil, "answer the next task with `CHOICE`, or with CHOICE={...} to fill in its fields")
	flags.StringArrayVar(&replies, "reply", nil, "give the next call this `JSON` as its result")
	flags.StringVar(&plan.Until, "until", "", "stop the virtual clock at `TIME`, such as \"+7 days\"")
	command.DurationFlag(cmd, &plan.Timeout, "timeout", "how long the copy may compute")
	addChoiceFlags(flags, &choices)
	return cmd
}

var previewEnds = map[preview.End]string{
	preview.Done:       "it would end, with the result %s",
	preview.Cancelled:  "it would end as cancelled%s",
	preview.Failed:     "it would have an incident: %s",
	preview.NeedsReply: "it needs the reply of %s: give one with --reply JSON to see more",
	preview.Waits:      "it would then wait: %s",
	preview.TimeIsUp:   "at that time it would still wait: %s",
	preview.TooLong:    "the preview was cut short: %s",
}

func printPreview(a *command.App, p previews.Preview) {
	steps := a.Table()
	for _, s := range p.Steps {
		text := strings.TrimSuffix(s.Text, "\n")
		if s.Line > 0 {
			text += fmt.Sprintf(" (line %d)", s.Line)
		}
		steps.Row(screen.Stamp(s.At), s.Subprocess, s.Kind, text)
		steps.Paint(0, screen.Dim)
	}
	steps.Flush()
	fmt.Fprintln(a.Stdout, screen.Printable(p.ID+": "+fmt.Sprintf(previewEnds[p.End], p.Detail+string(p.Result))))
	a.Warn(p.Warnings...)
}
