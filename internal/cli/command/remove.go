package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/ops"
)

// Remove makes the subcommand that removes one thing of a kind, by its name.
func Remove(a *App, kind, example, short string, remove func(context.Context, *ops.Ops, string) error) *cobra.Command {
	return &cobra.Command{
		Use:     "remove NAME",
		Short:   short,
		Example: "  bose " + kind + " remove " + example,
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			if err := remove(ctx, o, args[0]); err != nil {
				return err
			}
			return a.Result(struct {
				Name string `json:"name"`
			}{args[0]}, nil, args[0]+": removed")
		}),
	}
}
