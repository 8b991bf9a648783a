package watch

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/queues"
)

// shownSubprocesses bounds the live, and the ended, subprocesses that show prints without --all.
const shownSubprocesses = 50

func showCommand(a *command.App) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "show ID",
		Short:   "Show where a process waits or failed, with its variables",
		GroupID: command.GroupWatch,
		Example: `  bose show odr_1
  bose show odr_1 --json`,
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			d, err := processes.Show(ctx, o, args[0])
			return a.Print(d, err, func() {
				showSummary(a, d)
				showFailures(a, d)
				showSubprocesses(a, d.Subprocesses, all)
				t := a.Section("Global variables")
				addVariables(t, d.Variables)
				t.Flush()
				showChildren(a, d)
				showTriggers(a, "Unread messages", d.Messages, d.MessageCount)
				showTriggers(a, "Queued triggers", d.Triggers, d.TriggerCount)
			})
		}),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "print every subprocess, however many there are")
	return cmd
}

func showSummary(a *command.App, d processes.Detail) {
	t := a.Table()
	t.Row("Process", d.ID)
	t.Row("Script", fmt.Sprintf("%s, version %d", d.Script, d.Version))
	t.Row("Status", statusText(d.Process))
	t.Paint(1, statusColours[d.Status])
	inStatements := len(d.For.Waits) == 1 && d.For.Waits[0].Kind == model.WaitStatements
	if d.Status == model.Pending && !d.Paused || d.WaitsForMemory || inStatements {
		t.Row("Waits", strings.TrimPrefix(d.Waiting, "start: "))
	}
	if d.Parent != nil {
		t.Row("Parent", fmt.Sprintf("%s (%s, %s)", d.Parent.ID, d.Parent.Script, d.Parent.Status))
	}
	t.Fact("Schedule", d.Schedule)
	t.Fact("Tags", tagsText(d.Process))
	t.Fact("Start data", screen.Clip(strings.Join(strings.Fields(string(d.StartData)), " "), 1000))
	t.Row("Created", screen.Stamp(d.Created))
	t.Row("Updated", screen.Stamp(d.Updated))
	t.Fact("Holds", strings.Join(d.Locks, ", "))
	if d.Status == model.Done {
		t.Row("Result", string(d.Result))
	}
	t.Flush()
	if d.Unreadable != "" {
		a.Warnf("its subprocesses and variables cannot be shown: %s", d.Unreadable)
	}
}

func showFailures(a *command.App, d processes.Detail) {
	for _, incident := range d.Incidents {
		title := fmt.Sprintf("Incident at %s: the %s failed", screen.Stamp(incident.Failed), describe(incident))
		if incident.FailedOn != 0 && incident.FailedOn != d.Version {
			title += fmt.Sprintf(" on version %d, whose lines these are", incident.FailedOn)
		}
		a.OutScreen.PrintTitle(a.Stdout, screen.Red, title)
		screen.PrintIndented(a.Stdout, "  ", incident.Dump)
		if incident.Code != "" {
			fmt.Fprintln(a.Stdout, "  its code:", screen.Printable(screen.Clip(incident.Code, 1000)))
		}
		if incident.Data != "" {
			fmt.Fprintln(a.Stdout, "  its data:", screen.Printable(screen.Clip(incident.Data, 1000)))
		}
	}
	if len(d.Incidents) > 0 {
		t := a.Section("To repair it")
		retry := command.Line("retry", d.ID, "--failure", d.Failure)
		if processes.TakesCode(d.Incidents[0].Kind) {
			retry += " [--code CODE]"
		}
		t.Row("run it again:", retry)
		t.Row("on a fixed script:", command.Line("retry", d.ID, "--failure", d.Failure, "--upgrade"))
		t.Row("drop it:", command.Line("discard", d.ID, "--failure", d.Failure))
		t.Flush()
	}
	t := a.Section("Triggers that failed alone", "FAILED", "TRIGGER", "CAUSE")
	for _, failed := range d.Failed {
		t.Row(screen.Stamp(failed.Failed), describe(failed), failed.Cause)
	}
	t.Flush()
}

// describe names a trigger, as in "continue for main".
func describe(t processes.QueueEntry) string {
	text := string(t.Kind)
	if t.Name != "" {
		text += " " + strconv.Quote(t.Name)
	}
	if t.Subprocess != "" {
		text += " for " + t.Subprocess
	}
	return text
}

func showSubprocesses(a *command.App, subprocesses []processes.Subprocess, all bool) {
	var ended []processes.Subprocess
	live, hidden := 0, 0
	for _, s := range subprocesses {
		switch {
		case s.Ended() && (all || len(ended) < shownSubprocesses):
			ended = append(ended, s)
		case !s.Ended() && (all || live < shownSubprocesses || s.Error != ""):
			live++
			showSubprocess(a, s)
		default:
			hidden++
		}
	}
	t := a.Section("Ended subprocesses")
	for _, s := range ended {
		t.Row(s.ID, s.Status, s.Label)
	}
	t.Flush()
	if hidden > 0 {
		fmt.Fprintf(a.Stdout, "\n%s not shown; --all shows them.\n", screen.Counted(hidden, "more subprocess is", "more subprocesses are"))
	}
}

func showSubprocess(a *command.App, s processes.Subprocess) {
	title := "Subprocess " + s.ID
	if s.Label != "" {
		title += " (" + screen.Clip(s.Label, 100) + ")"
	}
	a.OutScreen.PrintTitle(a.Stdout, screen.Bold, title)
	t := a.Table()
	t.Indent = "  "
	if s.Error != "" {
		t.Row("frozen by", screen.Clip(s.Error, 1000))
		t.Paint(1, screen.Red)
	}
	t.Fact("waits", screen.Clip(s.Waiting, 1000))
	t.Fact("since", screen.Stamp(s.Since))
	showQueue(t, s)
	if s.Tries > 0 {
		t.Row("last error", fmt.Sprintf("try %d: %s", s.Tries, s.LastError))
	}
	t.Fact("next try", screen.Stamp(s.NextTry))
	for i, place := range s.Stack {
		if i == 0 {
			t.Row("at", place)
		} else {
			t.Row("called from", place)
		}
	}
	t.Flush()
	t.Indent = "    "
	addVariables(t, s.Variables)
	t.Flush()
}

// showQueue says why a call in a call queue has not begun, or how its job is going.
func showQueue(t *screen.Table, s processes.Subprocess) {
	q := s.Queue
	if q == nil {
		return
	}
	text := q.Name
	switch {
	case q.Waits && q.Status == queues.Paused:
		text = fmt.Sprintf("it waits for its queue %s, which is paused", q.Name)
	case q.Waits && q.Status == queues.Held:
		text = fmt.Sprintf("it waits for its queue %s, which a Retry-After holds until %s", q.Name, screen.Stamp(q.HeldUntil))
	case q.Waits && s.For.Kind == model.WaitJob:
		text = fmt.Sprintf("it waits for its queue %s, until a worker takes it", q.Name)
	case q.Waits:
		text = "it waits for its queue " + q.Name
	case q.Running:
		text += "; a try is running"
	}
	t.Row("queue", text)
	t.Fact("progress", q.Progress)
}

func addVariables(t *screen.Table, variables []processes.Variable) {
	for _, v := range variables {
		t.Row(v.Name + " = " + v.Value)
	}
}

func showChildren(a *command.App, r processes.Detail) {
	title := "Children"
	if r.MoreChildren > 0 {
		title += fmt.Sprintf(" (the newest; it started %d before them)", r.MoreChildren)
	}
	t := a.Section(title, "ID", "SCRIPT", "STATUS")
	for _, child := range r.Children {
		t.Row(child.ID, child.Script, string(child.Status))
		t.Paint(2, statusColours[child.Status])
	}
	t.Flush()
}

func showTriggers(a *command.App, title string, triggers []processes.QueueEntry, total int) {
	if total > len(triggers) {
		title += fmt.Sprintf(" (the first %d of %d)", len(triggers), total)
	}
	t := a.Section(title, "DUE", "TRIGGER", "STATE", "CONTENT")
	for _, trigger := range triggers {
		state := trigger.State
		if state == "ready" && trigger.Due.After(a.Now()) {
			state = "not yet due"
		}
		if trigger.Lock != "" {
			state += ", lock " + trigger.Lock
		}
		t.Row(screen.Stamp(trigger.Due), describe(trigger), state, screen.Clip(strings.TrimSpace(trigger.Code+" "+trigger.Data), 100))
	}
	t.Flush()
}
