package people

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/people"
)

func groupCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "group",
		Short:   "Add, change and list the groups that share tasks and a role",
		GroupID: command.GroupSetUp,
		Example: `  bose group add finance sato suzuki --script 'expense*'
  bose group list`,
	}
	cmd.AddCommand(groupAddCommand(a), groupEditCommand(a), groupListCommand(a),
		command.Remove(a, "group", "finance", "Remove a group, and the role that it gives", people.RemoveGroup))
	return cmd
}

func groupAddCommand(a *command.App) *cobra.Command {
	var c people.GroupChanges
	cmd := &cobra.Command{
		Use:   "add NAME [USER...]",
		Short: "Add a group",
		Long: `Add a group. Its members share the tasks that name it in group:. Those who sign in
through the OpenID provider also get its role, and are members if the provider says so.`,
		Example: "  bose group add finance sato suzuki --script 'expense*'\n  bose group add on-call --role operator",
	}
	contact := contactFlags(cmd, false)
	cmd.Flags().StringVar((*string)(&c.Role), "role", "", "its `ROLE`: viewer, assignee (the default), operator or admin")
	scriptsFlag(cmd, &c.Scripts)
	cmd.RunE = a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
		c.ContactChanges, c.Add = contact(), args[1:]
		g, err := people.AddGroup(ctx, o, args[0], c)
		return a.Result(g, err, g.Name+": added")
	})
	return cmd
}

func groupEditCommand(a *command.App) *cobra.Command {
	var c people.GroupChanges
	cmd := &cobra.Command{
		Use:     "edit NAME",
		Short:   "Change a group's members, role, scripts or address",
		Example: "  bose group edit finance --add tanaka --remove suzuki",
	}
	contact := contactFlags(cmd, true)
	cmd.Flags().StringVar((*string)(&c.Role), "role", "", "its `ROLE`: viewer, assignee, operator or admin")
	scriptsFlag(cmd, &c.Scripts)
	cmd.Flags().BoolVar(&c.AllScripts, "all-scripts", false, "lift its limit to some scripts")
	cmd.Flags().StringArrayVar(&c.Add, "add", nil, "put the `USER` in it; may be repeated")
	cmd.Flags().StringArrayVar(&c.Remove, "remove", nil, "take the `USER` out of it; may be repeated")
	cmd.RunE = a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
		c.ContactChanges = contact()
		g, err := people.EditGroup(ctx, o, args[0], "", c)
		return a.Result(g, err, g.Name+": changed")
	})
	return cmd
}

func groupListCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the groups, with their roles and members",
		Example: "  bose group list",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			groups, err := people.Groups(ctx, o)
			return command.PrintTable(a, groups, err, []string{"NAME", "ROLE", "SCRIPTS", "MAIL", "MEMBERS"}, func(t *screen.Table, g people.Group) {
				t.Row(g.Name, string(g.Role), scriptsCell(g.Scripts), g.Mail, screen.Clip(strings.Join(g.Members, ", "), 120))
			})
		}),
	}
}
