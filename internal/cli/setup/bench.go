package setup

import (
	"encoding/json"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/bench"
	"github.com/bose-workflow/bose/internal/cli/command"
)

func benchCommand(a *command.App) *cobra.Command {
	var options bench.Options
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure throughput and latency on this machine",
		Long: `Measure throughput and latency on this machine, and print a JSON line for each figure.

It uses a temporary SQLite file. With --db it uses that store, which must have
no live process, and removes its own processes afterwards.`,
		GroupID: command.GroupSetUp,
		Example: `  bose bench
  bose bench --only W1,W2 -n 10000 --db mysql://bose@localhost/scratch`,
		PreRunE: func(*cobra.Command, []string) error { return options.Check() },
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if a.DB != "" {
				settings, err := a.Settings()
				if err != nil {
					return err
				}
				options.DB = settings.DB.URL()
			}
			options.Program, err = os.Executable()
			if err != nil {
				return err
			}
			bar := a.Progress("measuring")
			defer bar.Finish()
			options.Progress = bar.Update
			options.Report = func(figure bench.Figure) error {
				bar.Finish()
				return json.NewEncoder(a.Stdout).Encode(figure)
			}
			return bench.Run(cmd.Context(), options)
		},
	}
	cmd.Flags().StringSliceVar(&options.Only, "only", nil, "the `WORKLOADS` to run, of "+strings.Join(bench.Names(), ", ")+" (default: W1 to W5)")
	cmd.Flags().VarP(command.CountValue[int]{Target: &options.N}, "size", "n", "run `N` workflows, rounds or keys (default: 1000 for W1 to W3)")
	return cmd
}
