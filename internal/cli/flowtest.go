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

	"github.com/bose-workflow/bose/internal/flowtest"
)

func init() { register(testCommand) }

// A testRun is one run of the test command.
type testRun struct {
	*app
	options        flowtest.Options
	pattern, junit string
	verbose        bool
	results        []flowtest.Result
	failed         int
}

func testCommand(a *app) *cobra.Command {
	r := &testRun{app: a, results: []flowtest.Result{}}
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

What is not stubbed really happens: commands, HTTP, SQL and mail.`,
		GroupID: groupRun,
		Example: `  bose test
  bose test scripts/ --run reminder --junit report.xml`,
		PreRunE: r.checkFlags,
		RunE:    func(cmd *cobra.Command, paths []string) error { return r.run(cmd.Context(), paths) },
	}
	cmd.Flags().StringVar(&r.pattern, "run", "", "run only the tests whose names match this regular expression `PATTERN`")
	cmd.Flags().StringVar(&r.junit, "junit", "", "also write the results to `FILE`, as JUnit XML")
	cmd.Flags().BoolVarP(&r.verbose, "verbose", "v", false, "also show the output of tests that pass")
	durationFlag(cmd, &r.options.Timeout, "timeout", "fail a test that runs longer than this in real time (default 1m)")
	encodingFlag(cmd, &r.options.Encoding)
	return cmd
}

func (r *testRun) checkFlags(cmd *cobra.Command, _ []string) (err error) {
	if !cmd.Flags().Changed("timeout") {
		r.options.Timeout = time.Minute
	}
	if r.pattern != "" {
		if r.options.Run, err = regexp.Compile(r.pattern); err != nil {
			return usagef("--run takes a regular expression: %v", err)
		}
	}
	return nil
}

func (r *testRun) run(ctx context.Context, paths []string) (err error) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	o := r.options
	if o.Settings, err = r.settings(); err != nil {
		return err
	}
	o.Dir, o.Execute, o.Report = r.Dir, r.execute, r.record
	o.Warn = func(message string) { r.warnf("%s", message) }
	began := time.Now()
	if err := flowtest.Run(ctx, paths, o); err != nil {
		return err
	}
	summary := fmt.Sprintf("%d passed, %d failed in %.1fs", len(r.results)-r.failed, r.failed, time.Since(began).Seconds())
	if err := errors.Join(r.result(r.results, summary), r.writeJUnit()); err != nil || r.failed == 0 {
		return err
	}
	return fmt.Errorf("%d of %s failed", r.failed, counted(len(r.results), "test", "tests"))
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
	env := Env{Stdout: c.Stdout, Stderr: c.Stderr, Dir: c.Engine.Dir, Getenv: getenv, Config: c.Settings, Clock: c.Now, Engine: c.Engine}
	return Run(ctx, env, append([]string{"bose"}, c.Args...))
}

func (r *testRun) record(result flowtest.Result) {
	r.results = append(r.results, result)
	verdict := r.stdout.paint(green, "ok  ")
	if !result.Passed {
		r.failed++
		verdict = r.stdout.paint(red, "FAIL")
	}
	if r.json {
		return
	}
	const indent = "     "
	fmt.Fprintln(r.Stdout, verdict, printable(strings.TrimSpace(result.File+" "+result.Name)))
	printIndented(r.Stdout, indent, result.Message)
	for _, note := range result.Notes {
		printIndented(r.Stdout, indent, note)
	}
	if !result.Passed || r.verbose {
		printIndented(r.Stdout, indent+"| ", result.Output)
	}
}

func (r *testRun) writeJUnit() error {
	if r.junit == "" {
		return nil
	}
	report, err := flowtest.JUnit(r.results)
	if err == nil {
		err = os.WriteFile(r.path(r.junit), report, 0o666)
	}
	if err != nil {
		return fmt.Errorf("cannot write the JUnit report: %w", err)
	}
	return nil
}
