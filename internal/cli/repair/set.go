package repair

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

func setCommand(a *command.App) *cobra.Command {
	var flags editFlags
	cmd := &cobra.Command{
		Use:   "set ID NAME=JSON...",
		Short: "Change variables of a process, local ones included",
		Long: `Change variables of a process, local ones included.

NAME is looked up in the calls in progress, innermost first, and then in the
globals. FUNCTION.NAME picks one call's, and NAME.MEMBER a part of a container.
It wakes nothing: after an incident, go on with bose retry.`,
		GroupID: command.GroupOperate,
		Example: `  bose set odr_1 quantity=3
  bose set odr_1 order.city='"Kyoto"' --subprocess shipping`,
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			values, err := namedValues(a, "set", args[1:], o.Settings.Limits.Trigger)
			if err != nil {
				return err
			}
			set, err := repairs.Set(ctx, o, args[0], flags.subprocess, values, flags.seen, a.Operator())
			return a.Result(set, err, fmt.Sprintf("%s: set %s", set.ID, strings.Join(set.Set, ", ")))
		}),
	}
	flags.add(cmd, "look among the variables of the subprocess `S`, not of main")
	return cmd
}
