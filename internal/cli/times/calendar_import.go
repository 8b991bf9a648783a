package times

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/calendar"
	"github.com/bose-workflow/bose/internal/cli/command"
)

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
		RunE: func(_ *cobra.Command, args []string) error {
			settings, err := a.Settings()
			if err != nil {
				return err
			}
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
			return a.Result(describeCalendar(c), fmt.Sprintf("imported %s as %s: %s, %s", c.Name(), c.File(), c.Week(), c.Hours()))
		},
	}
	calendarEncodingFlag(cmd, &encoding)
	cmd.Flags().BoolVar(&replace, "replace", false, "overwrite the calendar's file if there is one")
	return cmd
}

func calendarEncodingFlag(cmd *cobra.Command, target *string) {
	cmd.Flags().StringVar(target, "encoding", "", "the `NAME` of the calendar file's encoding, such as shift_jis (default utf8)")
}
