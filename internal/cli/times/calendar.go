package times

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/ops"
)

const calendarDayLayout = "2006/01/02 Mon"

func calendarCommand(a *command.App) *cobra.Command {
	var encoding string
	cmd := &cobra.Command{
		Use:     "calendar [NAME] [YEAR]",
		Short:   "List the calendars, or one's days off",
		Long:    "List the calendars, or the holidays of one in a year, with the days off that it works.\nNAME may be a file. It defaults to the default calendar, and YEAR to this year.",
		GroupID: command.GroupSetUp,
		Example: `  bose calendar
  bose calendar jp 2027
  bose calendar ./draft.cnf
  bose calendar syukujitsu.csv 2027 --encoding shift_jis`,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return listCalendars(a)
			}
			name, year := args[0], command.Optional(args, 1)
			if _, err := strconv.Atoi(name); err == nil && len(args) == 1 {
				name, year = "", name
			}
			return showCalendar(a, name, year, encoding)
		},
	}
	calendarEncodingFlag(cmd, &encoding)
	cmd.AddCommand(calendarImportCommand(a))
	return cmd
}

// calendarJSON has only a name and an error for a file with a mistake in it.
type calendarJSON struct {
	Name    string `json:"name"`
	Default bool   `json:"default,omitempty"`
	Week    string `json:"week,omitempty"`
	Hours   string `json:"hours,omitempty"`
	Zone    string `json:"zone,omitempty"`
	File    string `json:"file,omitempty"`
	Error   string `json:"error,omitempty"`
}

func describeCalendar(c *calendar.Calendar) calendarJSON {
	return calendarJSON{Name: c.Name(), Week: c.Week(), Hours: c.Hours(), Zone: calendarZone(c), File: c.File()}
}

func calendarZone(c *calendar.Calendar) string {
	if c.Zone() == time.Local {
		return "the host's zone"
	}
	return c.Zone().String()
}

type calendarDay struct {
	Date   string `json:"date"`
	Reason string `json:"reason"`
	Worked bool   `json:"worked"`
}

func calendarDays(entries []calendar.Entry) []calendarDay {
	return ops.Mapped(entries, func(e calendar.Entry) calendarDay {
		return calendarDay{e.Day.Format(time.DateOnly), e.Reason, e.Worked}
	})
}

// listCalendars also checks them: it fails after the list if any has a mistake.
func listCalendars(a *command.App) error {
	set, err := a.OpenCalendars("", "")
	if err != nil {
		return err
	}
	names, err := set.Names()
	if err != nil {
		return err
	}
	byDefault, err := set.Calendar("")
	if err != nil {
		return err
	}
	var list []calendarJSON
	var mistakes []error
	for _, name := range names {
		c, err := set.Calendar(name)
		if err != nil {
			list, mistakes = append(list, calendarJSON{Name: name, Error: err.Error()}), append(mistakes, err)
			continue
		}
		about := describeCalendar(c)
		about.Default = c == byDefault
		list = append(list, about)
	}
	if a.JSON {
		return errors.Join(append(mistakes, a.PrintJSON(list))...)
	}
	rows := a.Table("NAME", "WEEK", "HOURS", "ZONE", "SOURCE")
	for _, c := range list {
		if c.Default {
			c.Name += " (default)"
		}
		if c.Error != "" {
			c.File = "cannot be read"
		}
		rows.Row(c.Name, c.Week, c.Hours, c.Zone, cmp.Or(c.File, "built in"))
	}
	rows.Flush()
	return errors.Join(mistakes...)
}

func showCalendar(a *command.App, name, yearText, encoding string) error {
	year, err := strconv.Atoi(yearText)
	if yearText != "" && (err != nil || year < civil.FirstYear || year > civil.LastYear) {
		return command.Usagef("YEAR is a number from %d to %d, and got %q", civil.FirstYear, civil.LastYear, yearText)
	}
	set, err := a.OpenCalendars(name, encoding)
	if err != nil {
		return err
	}
	c, err := set.Calendar("")
	if err != nil {
		return err
	}
	year = cmp.Or(year, a.Now().In(c.Zone()).Year())
	entries, warnings := c.Listed(year), c.Warnings(year)
	if a.JSON {
		return a.PrintJSON(struct {
			calendarJSON
			Year     int           `json:"year"`
			Days     []calendarDay `json:"days"`
			Warnings []string      `json:"warnings"`
		}{describeCalendar(c), year, calendarDays(entries), append([]string{}, warnings...)})
	}
	a.Warn(warnings...)
	fmt.Fprintf(a.Stdout, "%s in %d: %s, %s, %s\n", screen.Printable(c.Name()), year, c.Week(), c.Hours(), calendarZone(c))
	if len(entries) == 0 {
		fmt.Fprintln(a.Stdout, "no holidays")
	}
	rows := a.Table()
	for _, e := range entries {
		status := "off"
		if e.Worked {
			status = "worked"
		}
		rows.Row(e.Day.Format(calendarDayLayout), status, e.Reason)
	}
	rows.Flush()
	return nil
}

func calendarImportCommand(a *command.App) *cobra.Command {
	var encoding string
	var replace bool
	cmd := &cobra.Command{
		Use:   "import FILE [NAME]",
		Short: "Check a calendar file, and add it to the calendars",
		Long: `Check a .csv, .ics or .cnf file, and copy it to env/calendars as UTF-8.
NAME defaults to the file's. A list that is named jp or us adds to that calendar.`,
		Example: `  bose calendar import syukujitsu.csv cabinet --encoding shift_jis
  bose calendar import closures.ics --replace`,
		RunE: a.WithSettings(func(_ context.Context, settings *config.Config, args []string) error {
			// The default calendar is left out: it may be the one that this import adds or mends.
			set, err := calendar.Open(calendar.Settings{Zone: settings.Time.Zone, Dir: settings.CalendarDir(), Encoding: encoding})
			if err != nil {
				return err
			}
			name := cmp.Or(command.Optional(args, 1), strings.TrimSuffix(filepath.Base(args[0]), filepath.Ext(args[0])))
			c, err := set.Import(a.Path(args[0]), name, replace)
			if err != nil {
				return err
			}
			return a.Result(describeCalendar(c), nil, fmt.Sprintf("imported %s as %s: %s, %s", c.Name(), c.File(), c.Week(), c.Hours()))
		}),
	}
	calendarEncodingFlag(cmd, &encoding)
	cmd.Flags().BoolVar(&replace, "replace", false, "overwrite the calendar's file if there is one")
	return cmd
}

func calendarEncodingFlag(cmd *cobra.Command, target *string) {
	cmd.Flags().StringVar(target, "encoding", "", "the `NAME` of the calendar file's encoding, such as shift_jis (default utf8)")
}
