package connect

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/triggers"
)

// withScriptName is how many arguments there are when the script's name comes first.
const withScriptName = 5

func continueCommand(a *command.App) *cobra.Command {
	var flags command.TriggerFlags
	var noToken bool
	cmd := &cobra.Command{
		Use:   "continue PROCESS_ID SUBPROCESS_ID [LOCK_ID [CODE]]",
		Short: "Wake a subprocess that sleeps, or that waits for a command's answer",
		Long: `Wake a subprocess that sleeps, or that waits for a command's answer.

With five arguments, the first is the script's name. Inside a command that
flow_call_with_return launched, the continue answers that one wait: it is dropped
if the wait was withdrawn, or if another launch has answered it.`,
		GroupID: command.GroupRun,
		Example: `  bose continue odr_1 main --set quantity=3
  subprocess_continue "$1" "$2" '' 'approved=1'`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == withScriptName {
				return nil
			}
			return command.CountArgs(cmd, args)
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			var script string
			if len(args) == withScriptName {
				script, args = args[0], args[1:]
			}
			trigger, err := a.Trigger(o, &flags, command.Optional(args, 2), command.Optional(args, 3))
			if err != nil {
				return err
			}
			var token model.Token
			if !noToken {
				token, err = triggers.LaunchToken(a.Getenv, args[0], args[1])
				if err != nil {
					return err
				}
			}
			q, err := triggers.Continue(ctx, o, args[0], args[1], token, trigger)
			if err != nil {
				return err
			}
			if script != "" && q.Script != "" && !ops.NamesScript(script, q.Script) {
				a.Warnf("%q is a process of %s, not of %s; the continue is queued all the same", q.ID, q.Script, script)
			}
			return a.PrintQueued(q, "")
		}),
	}
	flags.AddContent(cmd)
	flags.AddDelivery(cmd)
	command.SerialFlag(cmd, &flags.Seen)
	command.CountFlag(cmd, &flags.Seen.Wait, "wait-serial", "refuse unless the subprocess is still in the wait `N` that show --json gave")
	cmd.Flags().BoolVar(&noToken, "no-token", false, "send an ordinary continue, even from inside a launched command")
	return cmd
}
