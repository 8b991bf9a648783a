package command

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/bose-workflow/bose/internal/cli/screen"
)

const (
	ExitDone    = 0
	ExitFailed  = 1
	ExitUsage   = 2
	ExitTimeout = 3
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

// ExitWith ends the command with that code, in silence if err is nil.
// Any other error ends it with ExitFailed.
func ExitWith(code int, err error) error { return &exitError{code, err} }

// Usagef reports wrong usage. Unless it is given hints, it offers the
// command's first example.
func Usagef(format string, args ...any) error { return AsUsage(fmt.Errorf(format, args...)) }

// AsUsage marks an error, if there is one, as wrong usage.
func AsUsage(err error) error {
	if err == nil {
		return nil
	}
	return ExitWith(ExitUsage, err)
}

// A Hint is a next step that an error offers: what it is for, and what to type.
type Hint struct{ Purpose, Command string }

// Offer gives the hint to run a bose command.
func Offer(purpose string, args ...string) Hint { return Hint{purpose, Line(args...)} }

type hintedError struct {
	error
	hints []Hint
}

func (e *hintedError) Unwrap() error { return e.error }

// WithHints lists next steps under err's message.
func WithHints(err error, hints ...Hint) error { return &hintedError{err, hints} }

// Line writes a command line for a hint, safe to paste into a shell.
func Line(args ...string) string {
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

// Report prints how a command ended, and gives the exit code. Wrong usage with no hints of its own gets those of onUsage.
func (a *App) Report(ctx context.Context, err error, onUsage ...Hint) int {
	if err == nil {
		return ExitDone
	}
	code := ExitFailed
	if exit, ok := errors.AsType[*exitError](err); ok {
		code = exit.code
	}
	var hints []Hint
	if hinted, ok := errors.AsType[*hintedError](err); ok {
		hints = hinted.hints
	} else if code == ExitUsage {
		hints = onUsage
	}
	message := strings.TrimRight(err.Error(), "\n")
	if message == "" {
		return code
	}
	if ctx.Err() != nil {
		message = strings.Replace(message, context.Canceled.Error(), "interrupted", 1)
	}
	fmt.Fprintf(a.Stderr, "%s %s\n", a.ErrScreen.Paint(screen.Red, "bose:"), screen.PrintableLines(message))
	steps := screen.NewTable(a.Stderr, a.ErrScreen)
	steps.Indent = "  "
	for _, h := range hints {
		steps.Row(h.Purpose+":", h.Command)
	}
	steps.Flush()
	return code
}
