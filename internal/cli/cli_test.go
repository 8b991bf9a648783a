package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/config"
)

// ran is how a command line ended.
type ran struct {
	code           int
	stdout, stderr string
}

func runWith(t *testing.T, env command.Env, builders []command.Builder, argv ...string) ran {
	t.Helper()
	var stdout, stderr strings.Builder
	env.Stdout, env.Stderr = &stdout, &stderr
	code := run(t.Context(), command.NewApp(env), builders, argv)
	return ran{code, stdout.String(), stderr.String()}
}

// standIn has the shape of the start command, and prints what it was given.
func standIn(result error) []command.Builder {
	return []command.Builder{func(a *command.App) *cobra.Command {
		var key string
		var age time.Duration
		cmd := &cobra.Command{
			Use:     "start SCRIPT [PROCESS_ID [LOCK_ID [CODE]]]",
			Example: "  # the plainest\n  bose start order.spl",
			RunE: func(_ *cobra.Command, args []string) error {
				fmt.Fprintf(a.Stdout, "%s|%s|%s|%s key=%s age=%v", args[0], command.Optional(args, 1), command.Optional(args, 2), command.Optional(args, 3), key, age)
				return result
			},
		}
		cmd.Flags().StringVar(&key, "key", "", "")
		command.DurationFlag(cmd, &age, "older-than", "")
		return cmd
	}}
}

func TestArgumentsReachTheCommand(t *testing.T) {
	for _, c := range []struct {
		argv []string
		want string
	}{
		{[]string{"bose", "start", "a"}, "a||| key= age=0s"},
		{[]string{"bose", "process_start", "a", "p"}, "a|p|| key= age=0s"},
		{[]string{"/opt/bin/process_start", "a", "", "", "x = 1;"}, "a|||x = 1; key= age=0s"},
		{[]string{"process_start", "help", "start"}, "help|start|| key= age=0s"},
		{[]string{"process_start", "a", "-p1", "-", "-5"}, "a|-p1|-|-5 key= age=0s"},
		{[]string{"process_start", "a", "-hi", "-注文", "--count;", "--key", "-7"}, "a|-hi|-注文|--count; key=-7 age=0s"},
		{[]string{"process_start", "--key=k", "--", "a", "--key", "-h"}, "a|--key|-h| key=k age=0s"},
		{[]string{"bose", "--db", "sqlite:x", "--json", "start", "--older-than", "2d", "a", "-1"}, "a|-1|| key= age=48h0m0s"},
	} {
		if got := runWith(t, command.Env{}, standIn(nil), c.argv...); got != (ran{stdout: c.want}) {
			t.Errorf("%q: got %+v, want %q", c.argv, got, c.want)
		}
	}
}

func TestWrongUsageOffersACommandToTry(t *testing.T) {
	const example = "\n  for example:  bose start order.spl\n  learn more:   bose help start\n"
	for line, want := range map[string]string{
		"start":                       "start needs SCRIPT" + example,
		"start a b c d e":             "start takes SCRIPT [PROCESS_ID [LOCK_ID [CODE]]], and got 5 arguments: quote one that holds spaces" + example,
		"start a --kye k":             "unknown flag --kye (did you mean --key?)" + example,
		"start a -key k":              "unknown flag -key (did you mean --key?)" + example,
		"start a --zzzzzz":            "unknown flag --zzzzzz (put -- before arguments that only look like flags)" + example,
		"start a --dbb=mysql://u:pw@": "unknown flag --dbb (did you mean --db?)" + example,
		"start a --key":               "flag needs an argument: --key" + example,
		"start a --db=":               "--db is empty: give it a value, or leave it out" + example,
		"start a p l -h":              "showed the help and queued nothing; put -- before arguments that look like flags" + example,
		"strat a":                     "bose has no command \"strat\" (did you mean \"start\"?)\n  list the commands:  bose help\n",
		"help strat":                  "bose has no command \"strat\" (did you mean \"start\"?)\n  list the commands:  bose help\n",
		"completion bsh":              "bose completion has no command \"bsh\" (did you mean \"bash\"?)\n  list the commands:  bose help completion\n",
	} {
		got := runWith(t, command.Env{}, standIn(nil), strings.Fields("bose "+line)...)
		if got.code != command.ExitUsage || got.stderr != "bose: "+want {
			t.Errorf("%s: exit %d\n%swant:\n%s", line, got.code, got.stderr, want)
		}
	}
	if got := runWith(t, command.Env{}, commands, "bose"); got.code != command.ExitUsage || got.stdout != "" || !strings.Contains(got.stderr, "Usage:") {
		t.Errorf("bose alone: %+v", got)
	}
}

func TestAnErrorBecomesAMessageAndAnExitCode(t *testing.T) {
	inUse := command.WithHints(errors.New(`cannot start "it's": that id is in use`),
		command.Offer("see it", "show", "it's"), command.Offer("get a new id", "start", "注文.spl", ""))
	for _, c := range []struct {
		err    error
		code   int
		stderr string
	}{
		{inUse, 1, "bose: cannot start \"it's\": that id is in use\n  see it:        bose show 'it'\\''s'\n  get a new id:  bose start 注文.spl ''\n"},
		{fmt.Errorf("p1: %w", command.ExitWith(command.ExitTimeout, errors.New("still asleep"))), 3, "bose: p1: still asleep\n"},
		{command.ExitWith(command.ExitFailed, nil), 1, ""},
		{errors.New("a\x1b[2J\n\tb\n"), 1, "bose: a\\x1b[2J\n\tb\n"},
	} {
		if got := runWith(t, command.Env{}, standIn(c.err), "bose", "start", "a"); got.code != c.code || got.stderr != c.stderr {
			t.Errorf("got exit %d, %q; want %d, %q", got.code, got.stderr, c.code, c.stderr)
		}
	}
}

func TestLostOutputIsAFailure(t *testing.T) {
	closed, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	closed.Close()
	var stderr strings.Builder
	code := Run(context.Background(), command.Env{Stdout: closed, Stderr: &stderr}, []string{"bose", "version"})
	if code != command.ExitFailed || !strings.Contains(stderr.String(), "output was lost") {
		t.Errorf("exit %d, %q", code, stderr.String())
	}
}

func TestACommandSeesOnlyItsEnv(t *testing.T) {
	t.Setenv("BOSE_DB", "sqlite:/the/program's/own")
	show := []command.Builder{func(a *command.App) *cobra.Command {
		return &cobra.Command{Use: "show", RunE: func(*cobra.Command, []string) error {
			settings, err := a.Settings()
			if err == nil {
				fmt.Fprint(a.Stdout, settings.DB, " ", a.Path("f"), " ", a.Now().Year())
			}
			return err
		}}
	}}
	env := command.Env{
		Dir:    "/office",
		Config: config.New(t.TempDir(), config.DB{Driver: config.SQLite, Path: "/given"}),
		Clock:  func() time.Time { return time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC) },
	}
	for line, want := range map[string]string{
		"bose show":               "sqlite:/given /office/f 2000",
		"bose show --db sqlite:x": "sqlite:/office/x /office/f 2000",
	} {
		if got := runWith(t, env, show, strings.Fields(line)...); got != (ran{stdout: want}) {
			t.Errorf("%s: got %+v, want %q", line, got, want)
		}
	}
}

func TestEveryCommandsHelpHasAnExample(t *testing.T) {
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Hidden {
			return
		}
		path := cmd.CommandPath()
		help := runWith(t, command.Env{}, commands, strings.Fields(path+" --help")...)
		if help.code != command.ExitDone || firstExample(cmd) == "" || !strings.Contains(help.stdout, firstExample(cmd)) || !strings.Contains(cmd.Example, path) {
			t.Errorf("the help of %q shows no example of it: %+v", path, help)
		}
		if cmd.Short == "" || cmd.Parent() == cmd.Root() && cmd.GroupID == "" {
			t.Errorf("%q needs a Short and a GroupID", path)
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(rootCommand(command.NewApp(Env{}), commands))
}

func TestVersionAndCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"bose version":         "bose " + version() + " (go1.",
		"bose --version":       version(),
		"bose version --json":  `{"version":"` + version() + `","go":"go1.`,
		"bose completion bash": "__start_bose",
		"bose --json __completeNoDesc token add x --role op": "operator\n",
		"bose __complete vers":                               "version\t",
		"bose __complete version --js":                       "--json\t",
	} {
		if got := runWith(t, command.Env{}, commands, strings.Fields(line)...); got.code != command.ExitDone || !strings.Contains(got.stdout, want) {
			t.Errorf("%s: got %+v, want %q in it", line, got, want)
		}
	}
}

func TestNoMailForgetsTheAddressOnlyIfTrue(t *testing.T) {
	home := t.TempDir()
	env := command.Env{Config: config.New(home, config.DB{Driver: config.SQLite, Path: filepath.Join(home, "bose.db")})}
	for _, step := range []struct {
		line    string
		hasMail bool
	}{
		{"bose user add sato --mail sato@example.com --json", true},
		{"bose user edit sato --language ja --no-mail=false --json", true},
		{"bose user edit sato --no-mail --json", false},
	} {
		got := runWith(t, env, commands, strings.Fields(step.line)...)
		if got.code != 0 || strings.Contains(got.stdout, "sato@example.com") != step.hasMail {
			t.Errorf("%s: got %+v", step.line, got)
		}
	}
}
