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

func userCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "user",
		Short:   "Add, change and list the people who answer tasks, and their deputies",
		GroupID: command.GroupSetUp,
		Example: `  bose user add sato --mail sato@example.com --language ja --group finance
  bose user away sato --deputy suzuki --until 2027-05-10`,
	}
	cmd.AddCommand(userAddCommand(a), userEditCommand(a), userListCommand(a), userAwayCommand(a), userBackCommand(a),
		command.Remove(a, "user", "sato", "Remove a user, and end their sign-ins; a token of that name stays", people.RemoveUser))
	return cmd
}

// contactFlags adds the flags that users and groups share. The function that it returns gives those that were set.
func contactFlags(cmd *cobra.Command, editing bool) func() people.ContactChanges {
	flags := cmd.Flags()
	mail := flags.String("mail", "", "the mail `ADDRESS`")
	language := flags.String("language", "", "the `LANGUAGE` of mail: en or ja")
	var noMail bool
	if editing {
		flags.BoolVar(&noMail, "no-mail", false, "forget the address")
		cmd.MarkFlagsMutuallyExclusive("mail", "no-mail")
	}
	return func() (c people.ContactChanges) {
		if flags.Changed("mail") || noMail {
			c.Mail = mail
		}
		if flags.Changed("language") {
			c.Language = language
		}
		return c
	}
}

func userAddCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Add a user",
		Long: `Add a user. NAME is what tasks call them: the name of their token, or the one that the
OpenID provider gives. Whoever signs in through the provider becomes a user without this.`,
		Example: "  bose user add sato --mail sato@example.com --language ja --group finance",
	}
	contact := contactFlags(cmd, false)
	groups := cmd.Flags().StringArray("group", nil, "put them in the group `NAME`; may be repeated")
	cmd.RunE = a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
		u, err := people.AddUser(ctx, o, args[0], people.UserChanges{ContactChanges: contact(), Groups: groups})
		return a.Result(u, err, u.Name+": added")
	})
	return cmd
}

func userEditCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "edit NAME",
		Short:   "Change a user's address or language",
		Long:    "Change a user's address or language. To change their groups, use bose group edit.",
		Example: "  bose user edit sato --mail sato@example.co.jp",
	}
	contact := contactFlags(cmd, true)
	cmd.RunE = a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
		u, err := people.EditUser(ctx, o, args[0], "", people.UserChanges{ContactChanges: contact()})
		return a.Result(u, err, u.Name+": changed")
	})
	return cmd
}

func userListCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the users, with their groups and deputies",
		Example: "  bose user list",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			users, err := people.Users(ctx, o)
			return command.PrintTable(a, users, err, []string{"NAME", "MAIL", "LANGUAGE", "GROUPS", "DEPUTY", "SIGNED IN"}, func(t *screen.Table, u people.User) {
				t.Row(u.Name, u.Mail, u.Language, screen.Clip(strings.Join(u.AllGroups(), ", "), 80), deputyCell(u), screen.Stamp(u.SignedIn))
			})
		}),
	}
}

func deputyCell(u people.User) string {
	cell := u.Deputy
	if !u.AwayFrom.IsZero() {
		cell += " from " + screen.Stamp(u.AwayFrom)
	}
	if !u.AwayUntil.IsZero() {
		cell += " until " + screen.Stamp(u.AwayUntil)
	}
	return cell
}

func userAwayCommand(a *command.App) *cobra.Command {
	var absence people.Absence
	cmd := &cobra.Command{
		Use:   "away NAME",
		Short: "Name a deputy, who sees and answers somebody's tasks while they are away",
		Long: `Name a deputy, who sees and answers somebody's tasks while they are away.
An answer records both names, and a task's not_by: holds against both.`,
		Example: "  bose user away sato --deputy suzuki --until 2027-05-10",
		PreRunE: func(*cobra.Command, []string) error {
			if absence.Deputy == "" {
				return command.Usagef("user away needs --deputy NAME")
			}
			return nil
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			u, err := people.SetAway(ctx, o, args[0], absence)
			return a.Result(u, err, u.Name+": the deputy is "+deputyCell(u))
		}),
	}
	cmd.Flags().StringVar(&absence.Deputy, "deputy", "", "the `NAME` of the deputy")
	cmd.Flags().StringVar(&absence.From, "from", "", "the `TIME` at which they leave (default: now)")
	cmd.Flags().StringVar(&absence.Until, "until", "", "the `TIME` at which they are back; a date means its start (default: until bose user back)")
	return cmd
}

func userBackCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:     "back NAME",
		Short:   "End somebody's absence, and their deputy's right",
		Example: "  bose user back sato",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			u, err := people.SetAway(ctx, o, args[0], people.Absence{})
			return a.Result(u, err, u.Name+": has no deputy")
		}),
	}
}
