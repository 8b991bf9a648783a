package command

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/bose-workflow/bose/internal/cli/screen"
)

// Warn tells of things that do not stop the command.
func (a *App) Warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(a.Stderr, a.ErrScreen.Paint(screen.Yellow, "bose: warning:"), screen.PrintableLines(warning))
	}
}

func (a *App) Warnf(format string, args ...any) { a.Warn(fmt.Sprintf(format, args...)) }

// watchedWriter remembers a failed write, so that a command may print without
// checking and still not exit 0 on a full disk.
type watchedWriter struct {
	to  io.Writer
	err atomic.Pointer[error]
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	if err != nil {
		failure := err
		w.err.CompareAndSwap(nil, &failure)
	}
	return n, err
}

func (w *watchedWriter) Failure() error {
	if err := w.err.Load(); err != nil {
		return *err
	}
	return nil
}

// PrintJSON prints a command's result under --json. A nil slice prints as
// null, so give an empty list as an empty slice.
func (a *App) PrintJSON(result any) error {
	encoder := json.NewEncoder(a.Stdout)
	encoder.SetEscapeHTML(false)
	if a.OutScreen.Terminal {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(result)
}

// Progress starts a bar. Call its finish before printing anything else.
func (a *App) Progress(label string) *screen.Progress {
	return screen.NewProgress(a.Stderr, a.ErrScreen, label)
}

// Print prints what an operation gave, unless that failed: under --json the value, and otherwise what forPeople prints.
func (a *App) Print(value any, err error, forPeople func()) error {
	switch {
	case err != nil:
		return err
	case a.JSON:
		return a.PrintJSON(value)
	}
	forPeople()
	return nil
}

// Result is Print for a value that people get as one line, or not at all if that is "".
func (a *App) Result(value any, err error, line string) error {
	return a.Print(value, err, func() {
		if line != "" {
			fmt.Fprintln(a.Stdout, screen.Printable(line))
		}
	})
}

// PrintTable is Print for a list that people get as a table. row adds an item to it.
func PrintTable[T any](a *App, list []T, err error, headings []string, row func(*screen.Table, T)) error {
	return a.Print(list, err, func() {
		t := a.Table(headings...)
		for _, item := range list {
			row(t, item)
		}
		t.Flush()
	})
}

// Section starts an indented table under a title. One that gets no row is not printed.
func (a *App) Section(title string, headings ...string) *screen.Table {
	t := a.Table(headings...)
	t.Title, t.Indent = title, "  "
	return t
}

// Table starts a table on standard output, with or without headings.
func (a *App) Table(headings ...string) *screen.Table {
	return screen.NewTable(a.Stdout, a.OutScreen, headings...)
}

// A List prints a JSON array under --json, one item at a time, so that a long one is never held whole.
type List[T any] struct {
	app   *App
	begun bool
}

// NewList starts a list.
func NewList[T any](a *App) *List[T] { return &List[T]{app: a} }

// Add prints an item.
func (l *List[T]) Add(item T) {
	if !l.app.JSON {
		return
	}
	text := bytes.NewBufferString(",")
	if !l.begun {
		text, l.begun = bytes.NewBufferString("["), true
	}
	encoder := json.NewEncoder(text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(item)                                 // results are plain data
	_, _ = l.app.Stdout.Write(bytes.TrimSpace(text.Bytes())) // Run reports a failure of standard output
}

// End closes the array. A command that failed before its first item prints none.
func (l *List[T]) End(failure error) {
	switch {
	case l.begun:
		fmt.Fprintln(l.app.Stdout, "]")
	case l.app.JSON && failure == nil:
		fmt.Fprintln(l.app.Stdout, "[]")
	}
}
