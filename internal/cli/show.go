package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(showCommand) }

// shownSubprocesses bounds the live, and the ended, subprocesses that show prints without --all.
const shownSubprocesses = 50

func showCommand(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "show ID",
		Short:   "Show where a process waits or failed, with its variables",
		GroupID: groupWatch,
		Example: `  bose show odr_1
  bose show odr_1 --json`,
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			d, err := o.Show(ctx, args[0])
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(d)
			}
			a.showSummary(d)
			a.showFailures(d)
			a.showSubprocesses(d.Subprocesses, all)
			if len(d.Variables) > 0 {
				t := a.section("Global variables")
				addVariables(t, d.Variables)
				t.flush()
			}
			a.showTriggers("Unread messages", d.Messages, d.MessageCount)
			a.showTriggers("Queued triggers", d.Triggers, d.TriggerCount)
			return nil
		}),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "print every subprocess, however many there are")
	return cmd
}

func (a *app) showSummary(d ops.Detail) {
	t := a.table()
	t.row("Process", d.ID)
	t.row("Script", fmt.Sprintf("%s, version %d", d.Script, d.Version))
	t.row("Status", string(d.Status))
	t.paint(1, statusColour(d.Status))
	inStatements := len(d.For.Waits) == 1 && d.For.Waits[0].Kind == model.WaitStatements
	if d.Status == model.Pending || d.WaitsForMemory || inStatements {
		t.row("Waits", strings.TrimPrefix(d.Waiting, "start: "))
	}
	t.row("Created", stamp(d.Created))
	t.row("Updated", stamp(d.Updated))
	if len(d.Locks) > 0 {
		t.row("Holds", strings.Join(d.Locks, ", "))
	}
	if d.Status == model.Done {
		t.row("Result", string(d.Result))
	}
	t.flush()
	if d.Unreadable != "" {
		a.warnf("its subprocesses and variables cannot be shown: %s", d.Unreadable)
	}
}

func (a *app) showFailures(d ops.Detail) {
	for _, incident := range d.Incidents {
		title := fmt.Sprintf("Incident at %s: the %s failed", stamp(incident.Failed), describe(incident))
		fmt.Fprintf(a.Stdout, "\n%s\n", a.stdout.paint(red, printable(title)))
		printIndented(a.Stdout, "  ", incident.Dump)
		if incident.Code != "" {
			fmt.Fprintln(a.Stdout, "  its code:", printable(clip(incident.Code, 1000)))
		}
		if incident.Data != "" {
			fmt.Fprintln(a.Stdout, "  its data:", printable(clip(incident.Data, 1000)))
		}
	}
	if len(d.Incidents) > 0 {
		t := a.section("To repair it")
		retry := bose("retry", d.ID, "--failure", d.Failure)
		if d.Incidents[0].TakesCode() {
			retry += " [--code CODE]"
		}
		t.row("run it again:", retry)
		t.row("drop it:", bose("discard", d.ID, "--failure", d.Failure))
		t.flush()
	}
	if len(d.Failed) > 0 {
		t := a.section("Triggers that failed alone", "FAILED", "TRIGGER", "CAUSE")
		for _, failed := range d.Failed {
			t.row(stamp(failed.Failed), describe(failed), failed.Cause)
		}
		t.flush()
	}
}

// describe names a trigger, as in "continue for main".
func describe(t ops.QueueEntry) string {
	text := t.Kind
	if t.Name != "" {
		text += " " + strconv.Quote(t.Name)
	}
	if t.Subprocess != "" {
		text += " for " + t.Subprocess
	}
	return text
}

func (a *app) showSubprocesses(subprocesses []ops.Subprocess, all bool) {
	var ended []ops.Subprocess
	live, hidden := 0, 0
	for _, s := range subprocesses {
		switch {
		case s.Ended() && (all || len(ended) < shownSubprocesses):
			ended = append(ended, s)
		case !s.Ended() && (all || live < shownSubprocesses || s.Error != ""):
			live++
			a.showSubprocess(s)
		default:
			hidden++
		}
	}
	if len(ended) > 0 {
		t := a.section("Ended subprocesses")
		for _, s := range ended {
			t.row(s.ID, s.Status, s.Label)
		}
		t.flush()
	}
	if hidden > 0 {
		fmt.Fprintf(a.Stdout, "\n%s not shown; --all shows them.\n", counted(hidden, "more subprocess is", "more subprocesses are"))
	}
}

func (a *app) showSubprocess(s ops.Subprocess) {
	title := "Subprocess " + s.ID
	if s.Label != "" {
		title += " (" + clip(s.Label, 100) + ")"
	}
	t := a.section(title)
	if s.Error != "" {
		t.row("frozen by", clip(s.Error, 1000))
		t.paint(1, red)
	}
	if s.Waiting != "" {
		t.row("waits", clip(s.Waiting, 1000))
	}
	if !s.Since.IsZero() {
		t.row("since", stamp(s.Since))
	}
	if s.Tries > 0 {
		t.row("last error", fmt.Sprintf("try %d: %s", s.Tries, s.LastError))
	}
	if !s.NextTry.IsZero() {
		t.row("next try", stamp(s.NextTry))
	}
	for i, place := range s.Stack {
		if i == 0 {
			t.row("at", place)
		} else {
			t.row("called from", place)
		}
	}
	t.flush()
	t.indent = "    "
	addVariables(t, s.Variables)
	t.flush()
}

func addVariables(t *table, variables []ops.Variable) {
	for _, v := range variables {
		t.row(v.Name + " = " + v.Value)
	}
}

func (a *app) showTriggers(title string, triggers []ops.QueueEntry, total int) {
	if len(triggers) == 0 {
		return
	}
	if total > len(triggers) {
		title += fmt.Sprintf(" (the first %d of %d)", len(triggers), total)
	}
	t := a.section(title, "DUE", "TRIGGER", "STATE", "CONTENT")
	for _, trigger := range triggers {
		state := trigger.State
		if state == "ready" && trigger.Due.After(a.now()) {
			state = "not yet due"
		}
		if trigger.Lock != "" {
			state += ", lock " + trigger.Lock
		}
		t.row(stamp(trigger.Due), describe(trigger), state, clip(strings.TrimSpace(trigger.Code+" "+trigger.Data), 100))
	}
	t.flush()
}
