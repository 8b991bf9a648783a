package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/flowtest"
)

// A testRun is one run of the test command.
type testRun struct {
	*command.App
	options        flowtest.Options
	pattern, junit string
	verbose        bool
	results        []flowtest.Result
	failed         int
}

func testCommand(a *command.App) *cobra.Command {
	r := &testRun{App: a, results: []flowtest.Result{}}
	cmd := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Run the tests of workflows, on a virtual clock",
		Long: `Run each test_* function of the *_test.spl files under the paths, or under the working folder.

A test has a fresh store, with the scripts beside it registered, and a clock that
stands still in the year 2000 until the test moves it. It may call:

  bose_cmd(args...)                   run a bose command, then all that is due; gives its output
  bose_clock(time)                    move the clock on, firing each timer at its own time
  bose_stub(name, function)           stand in for a built-in, inside processes too
  assert(condition, message)          fail unless the condition holds
  assert_equal(got, wanted, message)  fail unless the two are the same, and show both

Commands and HTTP calls that are not stubbed really happen. The installation's
databases, mail server and secrets' files are out of reach without --live.`,
		GroupID: command.GroupRun,
		Example: `  bose test
  bose test scripts/ --run reminder --junit report.xml`,
		PreRunE: r.checkFlags,
		RunE:    a.WithSettings(r.run),
	}
	cmd.Flags().StringVar(&r.pattern, "run", "", "run only the tests whose names match this regular expression `PATTERN`")
	cmd.Flags().StringVar(&r.junit, "junit", "", "also write the results to `FILE`, as JUnit XML")
	cmd.Flags().BoolVar(&r.options.Live, "live", false, "let tests use the [sql.NAME], [mail] and [secrets] of the settings")
	cmd.Flags().BoolVarP(&r.verbose, "verbose", "v", false, "also show the output of tests that pass")
	command.DurationFlag(cmd, &r.options.Timeout, "timeout", "fail a test that runs longer than this in real time (default 1m)")
	command.EncodingFlag(cmd, &r.options.Encoding)
	return cmd
}

func (r *testRun) checkFlags(cmd *cobra.Command, _ []string) (err error) {
	if !cmd.Flags().Changed("timeout") {
		r.options.Timeout = time.Minute
	}
	if r.pattern != "" {
		r.options.Run, err = regexp.Compile(r.pattern)
		if err != nil {
			return command.Usagef("--run takes a regular expression: %v", err)
		}
	}
	return nil
}

func (r *testRun) run(ctx context.Context, settings *config.Config, paths []string) error {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	o := r.options
	o.Settings, o.Dir, o.Execute, o.Report = settings, r.Dir, r.execute, r.record
	o.Warn = func(message string) { r.Warn(message) }
	began := time.Now()
	if err := flowtest.Run(ctx, paths, o); err != nil {
		return err
	}
	summary := fmt.Sprintf("%d passed, %d failed in %.1fs", len(r.results)-r.failed, r.failed, time.Since(began).Seconds())
	if err := errors.Join(r.Result(r.results, nil, summary), r.writeJUnit()); err != nil || r.failed == 0 {
		return err
	}
	return fmt.Errorf("%d of %s failed", r.failed, screen.Counted(len(r.results), "test", "tests"))
}

// execute runs a test's command inside this program.
func (r *testRun) execute(ctx context.Context, c flowtest.Command) int {
	getenv := func(name string) string {
		for _, item := range slices.Concat(c.Engine.Env, c.Settings.Environ()) {
			if value, found := strings.CutPrefix(item, name+"="); found {
				return value
			}
		}
		return r.Getenv(name)
	}
	env := command.Env{Stdout: c.Stdout, Stderr: c.Stderr, Dir: c.Engine.Dir, Getenv: getenv, Config: c.Settings, Clock: c.Now, Engine: c.Engine}
	return Run(ctx, env, append([]string{"bose"}, c.Args...))
}

func (r *testRun) record(result flowtest.Result) {
	r.results = append(r.results, result)
	verdict := r.OutScreen.Paint(screen.Green, "ok  ")
	if !result.Passed {
		r.failed++
		verdict = r.OutScreen.Paint(screen.Red, "FAIL")
	}
	if r.JSON {
		return
	}
	const indent = "     "
	fmt.Fprintln(r.Stdout, verdict, screen.Printable(strings.TrimSpace(result.File+" "+result.Name)))
	screen.PrintIndented(r.Stdout, indent, result.Message)
	for _, note := range result.Notes {
		screen.PrintIndented(r.Stdout, indent, note)
	}
	if !result.Passed || r.verbose {
		screen.PrintIndented(r.Stdout, indent+"| ", result.Output)
	}
}

func (r *testRun) writeJUnit() error {
	if r.junit == "" {
		return nil
	}
	report, err := flowtest.JUnit(r.results)
	if err == nil {
		err = os.WriteFile(r.Path(r.junit), report, 0o666)
	}
	if err != nil {
		return fmt.Errorf("cannot write the JUnit report: %w", err)
	}
	return nil
}
