package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/calendar"
)

func init() { register(whenCommand) }

type whenOptions struct {
	now, calendar string
	raw, explain  bool
}

func whenCommand(a *app) *cobra.Command {
	var options whenOptions
	cmd := &cobra.Command{
		Use:     "when TIME",
		Short:   "Print the instant that a time gives",
		Long:    "Print the instant that a time gives. TIME is what flow_sleep_until takes: a plain form, or a\nPerl snippet that sets $flow_start_time with Date::Manip calls. No store is needed.",
		GroupID: groupWatch,
		Example: `  bose when "+3 business days"
  bose when "+3 business days" --calendar jp --now 2027-04-28T10:00:00+09:00 --explain
  bose when --raw '$flow_start_time = Date_IsWorkDay("tomorrow")'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			now := a.now()
			if cmd.Flags().Changed("now") {
				var err error
				if now, err = time.Parse(time.RFC3339, options.now); err != nil {
					return usagef("--now takes an RFC 3339 time such as 2027-04-01T09:00:00+09:00, and got %q", options.now)
				}
			}
			if cmd.Flags().Changed("calendar") && options.calendar == "" {
				return usagef("--calendar is empty: give it a name or a file, or leave it out")
			}
			return a.when(args[0], now, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.now, "now", "", "count from this `RFC3339` time instead of the clock")
	flags.StringVar(&options.calendar, "calendar", "", "the `NAME` or file of a calendar, to stand in for the default one")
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

func (a *app) when(text string, now time.Time, options whenOptions) error {
	set, err := a.openCalendars(options.calendar)
	if err != nil {
		return err
	}
	evaluate := set.When
	if options.raw {
		evaluate = set.Raw
	}
	result, err := evaluate(text, now, "")
	if err != nil {
		return err
	}
	if a.json {
		out := whenJSON{Raw: result.Raw, Calendar: result.Calendar().Name(), Warnings: append([]string{}, result.Warnings...)}
		if !result.At.IsZero() {
			out.Time, out.Text = result.At.Format(time.RFC3339), set.Format(result.At)
		}
		if options.explain {
			out.Skipped = calendarDays(result.Skipped())
		}
		return a.printJSON(out)
	}
	for _, warning := range result.Warnings {
		a.warnf("%s", warning)
	}
	if options.raw {
		fmt.Fprintln(a.Stdout, result.Raw)
	} else {
		fmt.Fprintln(a.Stdout, set.Format(result.At))
	}
	if options.explain {
		a.explainWhen(result, now.In(set.Zone()))
	}
	return nil
}

func (a *app) explainWhen(result calendar.Result, now time.Time) {
	const layout = "2006/01/02 Mon 15:04:05 MST"
	c := result.Calendar()
	steps := a.table()
	steps.indent = "  "
	steps.row("calendar", fmt.Sprintf("%s: %s, %s, %s", c.Name(), c.Week(), c.Hours(), calendarZone(c)))
	steps.row("now", now.Format(layout))
	for _, skipped := range result.Skipped() {
		steps.row("skipped", skipped.Day.Format(calendarDayLayout)+" "+skipped.Reason)
	}
	if !result.At.IsZero() {
		steps.row("result", result.At.Format(layout))
	}
	steps.flush()
}
