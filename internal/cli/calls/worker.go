package calls

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/worker"
)

func workerCommand(a *command.App) *cobra.Command {
	options := worker.Options{Concurrency: 1, Lease: 30 * time.Second, Grace: 30 * time.Second}
	var tokenFile string
	cmd := &cobra.Command{
		Use:   "worker QUEUE -- PROGRAM...",
		Short: "Do the jobs of a queue, by running a program for each",
		Long: `Do the jobs of a queue, by running a program for each. The worker needs no store and no
settings: it asks bose serve, with a token of the role worker from BOSE_API_TOKEN.

The program reads the job's input as JSON on standard input. What it prints is the result:
JSON if it is that, and else text. An exit status other than 0 fails the try, and 65 also
says that no other try is of use. BOSE_IDEMPOTENCY_KEY is the same in every try of a job.

On SIGTERM or SIGINT the worker takes no more jobs, lets those that run finish, and exits 0.`,
		GroupID: command.GroupRun,
		Example: `  bose worker thumbnails -- ./resize.sh
  bose worker invoices --url https://bose.example.com --concurrency 4 -- python3 render.py`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return command.Usagef("worker needs QUEUE, then -- and the program to run")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			p := &program{argv: args[1:], dir: a.Dir, log: a.DispatchOptions(slog.LevelInfo).Log}
			p.path, err = findProgram(a, p.argv[0])
			if err != nil {
				return err
			}
			options.URL, options.Token, options.Log = cmp.Or(options.URL, a.Getenv(worker.EnvURL)), a.Getenv(worker.EnvToken), p.log
			if tokenFile != "" {
				options.Token, err = readToken(a.Path(tokenFile))
			}
			if err != nil {
				return err
			}
			p.log.Info("taking jobs", "queue", args[0], "concurrency", options.Concurrency, "pid", os.Getpid())
			return worker.Run(cmd.Context(), args[0], p.handle, options)
		},
	}
	cmd.Flags().StringVar(&options.URL, "url", "", "the `URL` of bose serve (default $BOSE_URL, or else http://127.0.0.1:8741)")
	cmd.Flags().StringVar(&tokenFile, "token-file", "", "read the token from `FILE`, and not from BOSE_API_TOKEN")
	command.CountFlag(cmd, &options.Concurrency, "concurrency", "do `N` jobs at once")
	command.DurationFlag(cmd, &options.Lease, "lease", "the `TIME` after which a job goes to another worker, if this one dies")
	command.DurationFlag(cmd, &options.Grace, "grace", "the `TIME` that running jobs get to finish when the worker is stopped")
	return cmd
}

// findProgram keeps a worker that could do no job from taking them all, and failing each.
func findProgram(a *command.App, name string) (string, error) {
	if strings.Contains(name, "/") {
		name = a.Path(name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("cannot run %s (%w): name a program on the PATH, or an executable file as ./NAME", name, errors.Unwrap(err))
	}
	return path, nil
}

func readToken(file string) (string, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("cannot read the token: %w", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	if token == "" {
		return "", fmt.Errorf(`%s is empty: fill it with "bose token add NAME --role worker"`, file)
	}
	return token, nil
}
