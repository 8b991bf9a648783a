package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/ops"
)

// withOps makes the RunE of a command that works on the store.
func (a *app) withOps(run func(ctx context.Context, o *ops.Ops, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		settings, err := a.settings()
		if err != nil {
			return err
		}
		o, err := ops.Open(cmd.Context(), settings, ops.Options{Now: a.Clock})
		if err != nil {
			return err
		}
		defer o.Close()
		return withNextSteps(run(cmd.Context(), o, args))
	}
}

// withNextSteps lists the commands that a refusal offers.
func withNextSteps(err error) error {
	refusal, ok := errors.AsType[*ops.Error](err)
	if !ok || len(refusal.Next) == 0 {
		return err
	}
	hints := make([]hint, len(refusal.Next))
	for i, step := range refusal.Next {
		hints[i] = hint{step.Purpose, bose(step.Args...)}
	}
	return withHints(err, hints...)
}

// operator names who runs this command, for the log of a process that it changes.
func (a *app) operator() string {
	name := cmp.Or(a.Getenv("SUDO_USER"), a.Getenv("USER"))
	if name == "" {
		name = fmt.Sprint("uid ", os.Getuid())
		if current, err := user.Current(); err == nil {
			name = current.Username
		}
	}
	if host, err := os.Hostname(); err == nil {
		name += "@" + host
	}
	return name
}

// result prints value under --json, and otherwise the line, if there is one.
func (a *app) result(value any, line string) error {
	if a.json {
		return a.printJSON(value)
	}
	if line != "" {
		fmt.Fprintln(a.Stdout, printable(line))
	}
	return nil
}

// stamp writes a time as scripts do, in the zone that it carries.
func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return civil.Stamp(t)
}

// counted gives "1 lock" or "2 locks".
func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// clip shortens text for a table's cell.
func clip(text string, most int) string {
	if short := fmt.Sprintf("%.*s", most, text); len(short) < len(text) {
		return short + "..."
	}
	return text
}

// printIndented prints a user's text of several lines, each behind the indent.
func printIndented(w io.Writer, indent, text string) {
	for line := range strings.Lines(printableLines(text)) {
		fmt.Fprintln(w, indent+strings.TrimSuffix(line, "\n"))
	}
}

// section starts an indented table under a title.
func (a *app) section(title string, headings ...string) *table {
	fmt.Fprintf(a.Stdout, "\n%s\n", a.stdout.paint(bold, printable(title)))
	t := a.table(headings...)
	t.indent = "  "
	return t
}
