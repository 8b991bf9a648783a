package command

import (
	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/ops/processes"
)

// NarrowingFlags adds the flags that ps shares with the repairs of many. The help of each starts with lead.
func NarrowingFlags(cmd *cobra.Command, search *string, typed *processes.TypedNarrowing, lead string) {
	flags := cmd.Flags()
	flags.StringVar(search, "search", "", lead+" with `TEXT` in their id, as a tag's value, or as a value of their start's data")
	flags.StringArrayVar(&typed.Tags, "tag", nil, lead+" with the tag `NAME=VALUE`; may be repeated")
	flags.StringVar(&typed.Since, "since", "", lead+" created at or after `TIME`, such as 2027-04-01, or 2h for two hours ago")
	flags.StringVar(&typed.Until, "until", "", lead+" created before `TIME`")
	flags.StringVar(&typed.Schedule, "schedule", "", lead+" that the schedule `NAME` started")
	flags.StringVar(&typed.Group, "group", "", lead+" with an incident of the `GROUP` that bose incidents lists")
	flags.StringVar(&typed.WaitsAt, "waits-at", "", lead+" that wait at `FILE:LINE`")
	flags.StringVar(&typed.FailedAt, "failed-at", "", lead+" with an incident at `FILE:LINE`")
}
