package people

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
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
	cmd.AddCommand(tokenAddCommand(a), tokenListCommand(a), tokenRemoveCommand(a))
	return cmd
}

func tokenAddCommand(a *command.App) *cobra.Command {
	var role ops.Role
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Make a token, and print it once",
		Long: `Make a token, and print it once: only its hash is stored. Its role is one of

  viewer    sees where processes stand, but none of their variables, data or dumps
  assignee  sees and answers the tasks assigned to NAME or to nobody
  client    starts, continues and sends, with data only; reads status and result
  worker    takes jobs from queues, and completes or fails them
  admin     does everything, and can run commands on the dispatchers' hosts`,
		Example: "  bose token add sato --role assignee",
		PreRunE: func(*cobra.Command, []string) error {
			if role == "" {
				return command.Usagef("the token needs a role: give --role viewer, assignee, client, worker or admin")
			}
			if err := role.Check(); err != nil {
				return command.AsUsage(err)
			}
			return nil
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			secret, err := tokens.Add(ctx, o, args[0], role)
			if err != nil {
				return err
			}
			return a.Result(struct {
				Name  string   `json:"name"`
				Role  ops.Role `json:"role"`
				Token string   `json:"token"`
			}{args[0], role, secret}, secret)
		}),
	}
	cmd.Flags().StringVar((*string)(&role), "role", "", "its `ROLE`: viewer, assignee, client, worker or admin")
	return cmd
}

func tokenListCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the tokens' names and roles",
		Example: "  bose token list",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			tokens, err := tokens.List(ctx, o)
			return a.Print(tokens, err, func() {
				t := a.Table("NAME", "ROLE", "ADDED")
				for _, token := range tokens {
					t.Row(token.Name, string(token.Role), screen.Stamp(token.Created))
				}
				t.Flush()
			})
		}),
	}
}

func tokenRemoveCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:     "remove NAME",
		Short:   "End a token, and its sign-ins to the console",
		Example: "  bose token remove sato",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			if err := tokens.Remove(ctx, o, args[0]); err != nil {
				return err
			}
			return a.Result(struct {
				Name string `json:"name"`
			}{args[0]}, args[0]+": removed")
		}),
	}
}
