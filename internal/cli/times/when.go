package times

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/cli/command"
)

type whenOptions struct {
	now, calendar, encoding string
	raw, explain            bool
}

func whenCommand(a *command.App) *cobra.Command {
	var options whenOptions
	cmd := &cobra.Command{
		Use:     "when TIME",
		Short:   "Print the instant that a time gives",
		Long:    "Print the instant that a time gives. TIME is what flow_sleep_until takes: a plain form, or a\nPerl snippet that sets $flow_start_time with Date::Manip calls. No store is needed.",
		GroupID: command.GroupWatch,
		Example: `  bose when "+3 business days"
  bose when "+3 business days" --calendar jp --now 2027-04-28T10:00:00+09:00 --explain
  bose when --raw '$flow_start_time = Date_IsWorkDay("tomorrow")'`,
		RunE: func(_ *cobra.Command, args []string) error {
			return when(a, args[0], options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.now, "now", "", "count from this `TIME`, a date with its year, instead of the clock")
	flags.StringVar(&options.calendar, "calendar", "", "the `NAME` or file of a calendar, to stand in for the default one")
	calendarEncodingFlag(cmd, &options.encoding)
	flags.BoolVar(&options.raw, "raw", false, "print the snippet's variable as it is, whether or not it is a time")
	flags.BoolVar(&options.explain, "explain", false, "also list the days that were skipped, and why")
	return cmd
}

// whenJSON has no time and no text if --raw gave something that is not a time.
type whenJSON struct {
	Time     string        `json:"time,omitempty"`
	Text     string        `json:"text,omitempty"`
	Raw      string        `json:"raw"`
	Calendar string        `json:"calendar"`
	Warnings []string      `json:"warnings"`
	Skipped  []calendarDay `json:"skipped,omitzero"`
}

func when(a *command.App, text string, options whenOptions) error {
	set, err := a.OpenCalendars(options.calendar, options.encoding)
	if err != nil {
		return err
	}
	now := a.Now()
	if options.now != "" {
		now, err = calendar.Instant(options.now, set.Zone())
		if err != nil {
			return command.Usagef("--now: %v", err)
		}
	}
	evaluate := set.When
	if options.raw {
		evaluate = set.Raw
	}
	result, err := evaluate(text, now, "")
	if err != nil {
		return err
	}
	if a.JSON {
		out := whenJSON{Raw: result.Raw, Calendar: result.Calendar().Name(), Warnings: append([]string{}, result.Warnings...)}
		if !result.At.IsZero() {
			out.Time, out.Text = result.At.Format(time.RFC3339), set.Format(result.At)
		}
		if options.explain {
			out.Skipped = calendarDays(result.Skipped())
		}
		return a.PrintJSON(out)
	}
	a.Warn(result.Warnings...)
	if options.raw {
		fmt.Fprintln(a.Stdout, result.Raw)
	} else {
		fmt.Fprintln(a.Stdout, set.Format(result.At))
	}
	if options.explain {
		explainWhen(a, result, now.In(set.Zone()))
	}
	return nil
}

func explainWhen(a *command.App, result calendar.Result, now time.Time) {
	inFull := func(t time.Time) string { return t.Format("2006/01/02 Mon 15:04:05 ") + civil.ZoneName(t) }
	c := result.Calendar()
	steps := a.Table()
	steps.Indent = "  "
	steps.Row("calendar", fmt.Sprintf("%s: %s, %s, %s", c.Name(), c.Week(), c.Hours(), calendarZone(c)))
	steps.Row("now", inFull(now))
	for _, skipped := range result.Skipped() {
		steps.Row("skipped", skipped.Day.Format(calendarDayLayout)+" "+skipped.Reason)
	}
	if !result.At.IsZero() {
		steps.Row("result", inFull(result.At))
	}
	steps.Flush()
}
