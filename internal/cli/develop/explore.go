package develop

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/engine/explore"
	"github.com/bose-workflow/bose/internal/flowtest"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/previews"
	"github.com/bose-workflow/bose/internal/ops/scripts"
)

// An exploration is one run of the explore command.
type exploration struct {
	*command.App
	plan                             explore.Plan
	data, messages, replies, answers []string
	at, testFile, encoding           string
}

func exploreCommand(a *command.App) *cobra.Command {
	e := &exploration{App: a, plan: explore.Plan{MaxStates: explore.DefaultMaxStates, Timeout: time.Minute}}
	cmd := &cobra.Command{
		Use:   "explore FILE",
		Short: "Try every way that a flow can go, and report those that go wrong",
		Long: `Try every way that a flow can go, and report those that go wrong.

It runs one process in memory, and branches over all that can happen next: each
choice of a task, each given message, a continue, a deadline, a call's reply or
failure, a lock, and every order of these. Nothing is called, sent or stored.

It finds runtime errors, failed asserts, uncaught exceptions and deadlocks, each
with a shortest path, and then exits with 1. It also lists the lines that no path
reached. --data, --message, --reply and --answer may be repeated; @FILE reads a file.`,
		GroupID: command.GroupRun,
		Example: `  bose explore order.spl --data '{"amount": 4200}' --message paid --cancel
  bose explore order.spl --reply charge='{"status": 402}' --reply charge='{"status": 200}'
  bose explore order.spl --write-test found_test.spl`,
		PreRunE: func(*cobra.Command, []string) error { return e.checkTestFile() },
		RunE:    func(cmd *cobra.Command, args []string) error { return e.run(cmd.Context(), a.Path(args[0])) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&e.data, "data", nil, "try a start with this `JSON` as its data")
	flags.StringArrayVar(&e.messages, "message", nil, "let the message `NAME=JSON` arrive, at any time and any number of times")
	flags.StringArrayVar(&e.replies, "reply", nil, "let calls give this `JSON`; CALL=JSON is for one function, label or part of a URL (default: an empty success)")
	flags.StringArrayVar(&e.answers, "answer", nil, "fill in a task's fields for one choice, as `CHOICE={...}` (default: sample values)")
	flags.BoolVar(&e.plan.Cancel, "cancel", false, "also try a cancel at each point")
	flags.BoolVar(&e.plan.FullSleeps, "full-sleeps", false, "let no continue cut a flow_sleep_until short")
	flags.StringVar(&e.at, "at", "", "start the virtual clock at `TIME` (default: now)")
	flags.StringVar(&e.testFile, "write-test", "", "save the path of each finding as a test, in the new `FILE`")
	command.CountFlag(cmd, &e.plan.MaxStates, "max-states", "stop after `N` states")
	command.DurationFlag(cmd, &e.plan.Timeout, "timeout", "stop after this much real time")
	command.EncodingFlag(cmd, &e.encoding)
	return cmd
}

func (e *exploration) checkTestFile() error {
	if e.testFile == "" {
		return nil
	}
	if !flowtest.IsTestFile(e.testFile) {
		return command.Usagef("bose test would not find %s: give --write-test a name that ends in _test.spl", e.testFile)
	}
	if _, err := os.Lstat(e.Path(e.testFile)); !errors.Is(err, fs.ErrNotExist) {
		return command.Usagef("%s is there already, and may hold other tests: remove it, or give --write-test another name", e.testFile)
	}
	return nil
}

func (e *exploration) run(ctx context.Context, path string) error {
	subject, err := e.subject(path)
	if err != nil {
		return err
	}
	if err := e.readPlan(subject.Settings.Limits.Trigger); err != nil {
		return err
	}
	bar := e.Progress("states:")
	e.plan.Progress = func(states int) { bar.Update(states, 0) }
	report, err := explore.Run(ctx, subject, e.plan)
	bar.Finish()
	err = e.Print(report, err, func() { e.printReport(report) })
	if err != nil || len(report.Findings) == 0 {
		return err
	}
	found := errors.New(screen.Counted(len(report.Findings), "finding", "findings") + " in " + filepath.Base(path))
	if e.testFile == "" {
		return found
	}
	if err := e.writeTest(subject, report.Findings); err != nil {
		return fmt.Errorf("%w, and the test cannot be written: %w", found, err)
	}
	return command.WithHints(found, command.Offer("run the saved test", "test", e.testFile))
}

// subject reads the flow, and checks it as bose compile would.
func (e *exploration) subject(path string) (s explore.Subject, err error) {
	s = explore.Subject{Source: engine.Source{Path: path, Encoding: e.encoding}, Engine: e.Engine, Start: e.Now()}
	s.Engine.Dir = e.Dir
	s.Settings, err = e.Settings()
	if err != nil {
		return s, err
	}
	s.Calendars, err = e.OpenCalendars("", "")
	if err != nil {
		return s, err
	}
	if e.at != "" {
		when, err := s.Calendars.When(e.at, s.Start, "")
		if err != nil {
			return s, command.Usagef("cannot read --at: %v", err)
		}
		s.Start = when.At
	}
	s.Start = s.Start.In(s.Calendars.Zone())
	s.Source.Text, err = scripts.ReadSource(s.Settings, path)
	if err != nil {
		return s, err
	}
	script, err := scripts.Checker{Settings: s.Settings, Encoding: e.encoding, Now: s.Start}.Compile(path, s.Source.Text)
	if err != nil {
		return s, err
	}
	e.Warn(script.Warnings...)
	return s, nil
}

func (e *exploration) readPlan(limit int) error {
	var faults []error
	read := func(argument string) string {
		text, err := e.JSONArgument(argument, limit)
		faults = append(faults, err)
		return text
	}
	e.plan.Data, e.plan.Answers = ops.Mapped(e.data, read), ops.Mapped(e.answers, previews.ParseAnswer)
	for _, m := range ops.Mapped(e.messages, explore.ParseMessage) {
		e.plan.Messages = append(e.plan.Messages, explore.Message{Name: m.Name, Data: read(m.Data)})
	}
	for _, reply := range ops.Mapped(e.replies, explore.ParseReply) {
		e.plan.Replies = append(e.plan.Replies, explore.Reply{For: reply.For, JSON: read(reply.JSON)})
	}
	return errors.Join(faults...)
}

func (e *exploration) printReport(r explore.Report) {
	for _, f := range r.Findings {
		heading, path, _ := strings.Cut(screen.PrintableLines(f.String()), "\n")
		fmt.Fprintf(e.Stdout, "%s\n%s\n\n", e.OutScreen.Paint(screen.Red, heading), path)
	}
	for lines := r.Unreached; len(lines) > 0; {
		end := slices.IndexFunc(lines, func(l explore.Line) bool { return l.File != lines[0].File })
		if end < 0 {
			end = len(lines)
		}
		fmt.Fprintf(e.Stdout, "no path reached %s: %s\n", screen.Printable(lines[0].File), ranges(lines[:end]))
		lines = lines[end:]
	}
	for _, note := range r.Notes {
		fmt.Fprintln(e.Stdout, "note:", screen.Printable(note))
	}
	verdict := "the search is complete"
	if !r.Complete {
		verdict = "the search was cut short, since " + r.Cut
	}
	fmt.Fprintf(e.Stdout, "%s in %s; %s\n", screen.Counted(len(r.Findings), "finding", "findings"), screen.Counted(r.States, "state", "states"), verdict)
}

// ranges spells lines as in "lines 3, 7-9".
func ranges(lines []explore.Line) string {
	if len(lines) == 1 {
		return fmt.Sprint("line ", lines[0].Line)
	}
	var parts []string
	for i := 0; i < len(lines); i++ {
		first := i
		for i+1 < len(lines) && lines[i+1].Line == lines[i].Line+1 {
			i++
		}
		part := strconv.Itoa(lines[first].Line)
		if i > first {
			part += "-" + strconv.Itoa(lines[i].Line)
		}
		parts = append(parts, part)
	}
	return "lines " + strings.Join(parts, ", ")
}

func (e *exploration) writeTest(subject explore.Subject, findings []explore.Finding) error {
	file, badFile := filepath.Abs(e.Path(e.testFile))
	script, badScript := filepath.Abs(subject.Source.Path)
	script, unrelated := filepath.Rel(filepath.Dir(file), script)
	if err := errors.Join(badFile, badScript, unrelated); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(flowtest.SavedTests(script, subject.Start, e.plan, findings)), 0o666)
}
