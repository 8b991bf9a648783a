package people

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/tokens"
)

func tokenCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "token",
		Short:   "Add, list and remove the tokens of the console and the HTTP API",
		GroupID: command.GroupSetUp,
		Example: `  bose token add sato --role assignee
  bose token list`,
	}
	cmd.AddCommand(tokenAddCommand(a), tokenListCommand(a),
		command.Remove(a, "token", "sato", "End a token, and its sign-ins to the console", tokens.Remove))
	return cmd
}

func tokenAddCommand(a *command.App) *cobra.Command {
	var d tokens.Definition
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Make a token, and print it once",
		Long: `Make a token, and print it once: only its hash is stored. Its role is one of

  viewer    sees where processes stand, but none of their variables, data or dumps
  assignee  sees and answers the tasks for NAME, for the groups of NAME, or for anybody
  client    starts, continues and sends, with data only; reads status and result
  worker    takes jobs from queues, and completes or fails them
  operator  is a viewer and an assignee who also reads data and repairs flows
  admin     does everything, and can run commands on the dispatchers' hosts

With --script, it neither sees nor touches any other script.`,
		Example: "  bose token add sato --role assignee\n  bose token add shop --role client --script 'order*' --expires 90d",
		PreRunE: func(*cobra.Command, []string) error {
			if d.Role == "" {
				return command.Usagef("the token needs a role: give --role viewer, assignee, client, worker, operator or admin")
			}
			return command.AsUsage(d.Role.Check())
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			d.Name = args[0]
			issued, err := tokens.Add(ctx, o, d)
			return a.Result(issued, err, issued.Secret)
		}),
	}
	cmd.Flags().StringVar((*string)(&d.Role), "role", "", "its `ROLE`: viewer, assignee, client, worker, operator or admin")
	scriptsFlag(cmd, &d.Scripts)
	cmd.Flags().StringVar(&d.Expires, "expires", "", "end it at a `TIME`, such as 90d or 2027-04-01 (default: never)")
	return cmd
}

func tokenListCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the tokens' names, roles and limits",
		Example: "  bose token list",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			list, err := tokens.List(ctx, o)
			return command.PrintTable(a, list, err, []string{"NAME", "ROLE", "SCRIPTS", "ADDED", "EXPIRES"}, func(t *screen.Table, token tokens.Token) {
				expires := cmp.Or(screen.Stamp(token.Expires), "never")
				if token.Expired {
					expires += " (expired)"
				}
				t.Row(token.Name, string(token.Role), scriptsCell(token.Scripts), screen.Stamp(token.Created), expires)
			})
		}),
	}
}

func scriptsFlag(cmd *cobra.Command, scope *model.Scope) {
	cmd.Flags().StringSliceVar((*[]string)(scope), "script", nil, "limit it to the scripts that match `PATTERN`, in which * is any text; may be repeated")
}

func scriptsCell(scope model.Scope) string { return cmp.Or(strings.Join(scope, ", "), "(all)") }
