package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
)

const (
	exitDone    = 0
	exitFailed  = 1
	exitUsage   = 2
	exitTimeout = 3
)

// exitError picks the exit code. With no cause, nothing is printed.
type exitError struct {
	code  int
	cause error
}

func (e *exitError) Unwrap() error { return e.cause }

func (e *exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

// exitWith ends the command with that code, in silence if err is nil.
// Any other error ends it with exitFailed.
func exitWith(code int, err error) error { return &exitError{code, err} }

// usagef reports wrong usage. Unless it is given hints, it offers the
// command's first example.
func usagef(format string, args ...any) error { return asUsage(fmt.Errorf(format, args...)) }

func asUsage(err error) error { return exitWith(exitUsage, err) }

// A hint is a next step that an error offers: what it is for, and what to type.
type hint struct{ purpose, command string }

type hintedError struct {
	error
	hints []hint
}

func (e *hintedError) Unwrap() error { return e.error }

// An adviser is another package's error that brings its own next steps, each
// as a purpose and a command.
type adviser interface {
	error
	Hints() [][2]string
}

// withHints lists next steps under err's message.
func withHints(err error, hints ...hint) error { return &hintedError{err, hints} }

// bose writes a command line for a hint, safe to paste into a shell.
func bose(args ...string) string {
	needsQuotes := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./:=+,@", r)
	}
	words := []string{"bose"}
	for _, arg := range args {
		if arg == "" || strings.ContainsFunc(arg, needsQuotes) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}

// report prints how cmd ended, and gives the exit code.
func (a *app) report(ctx context.Context, cmd *cobra.Command, err error) int {
	if err == nil {
		return exitDone
	}
	code := exitFailed
	if exit, ok := errors.AsType[*exitError](err); ok {
		code = exit.code
	}
	var hints []hint
	if hinted, ok := errors.AsType[*hintedError](err); ok {
		hints = hinted.hints
	} else if advice, ok := errors.AsType[adviser](err); ok {
		for _, h := range advice.Hints() {
			hints = append(hints, hint{h[0], h[1]})
		}
	} else if code == exitUsage {
		hints = []hint{{"for example", firstExample(cmd)}, {"learn more", helpLine(cmd)}}
	}
	message := strings.TrimRight(err.Error(), "\n")
	if message == "" {
		return code
	}
	if ctx.Err() != nil {
		message = strings.Replace(message, context.Canceled.Error(), "interrupted", 1)
	}
	fmt.Fprintf(a.Stderr, "%s %s\n", a.stderr.paint(red, "bose:"), printableLines(message))
	steps := newTable(a.Stderr, a.stderr)
	steps.indent = "  "
	for _, h := range hints {
		steps.row(h.purpose+":", h.command)
	}
	steps.flush()
	return code
}

// warnf tells of something that does not stop the command.
func (a *app) warnf(format string, args ...any) {
	fmt.Fprintf(a.Stderr, "%s %s\n", a.stderr.paint(yellow, "bose: warning:"), printableLines(fmt.Sprintf(format, args...)))
}
