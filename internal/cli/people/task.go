package people

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/tasks"
)

func taskCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "task",
		Short:   "List, answer, claim and reassign the tasks that wait for people",
		GroupID: command.GroupOperate,
		Example: `  bose task list --for sato
  bose task answer leave-17 approve`,
	}
	cmd.AddCommand(taskListCommand(a), taskAnswerCommand(a), taskReassignCommand(a),
		taskHandCommand(a, "claim", "Take a group's task, so that it leaves the other members' inboxes", tasks.Claim),
		taskHandCommand(a, "release", "Give a claimed task back to its group", tasks.Release))
	return cmd
}

func taskListCommand(a *command.App) *cobra.Command {
	var filter tasks.Filter
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the open tasks, or somebody's answers",
		Example: "  bose task list --for sato --sort deadline\n  bose task list --answered-by sato\n  bose task list --stranded",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			if filter.Process != "" { // a mistyped id must not look like a process with no task
				if _, err := processes.Find(ctx, o, filter.Process); err != nil {
					return err
				}
			}
			listed, err := tasks.All(ctx, o, filter)
			if filter.AnsweredBy != "" {
				return command.PrintTable(a, listed, err, []string{"TASK", "PROCESS", "ANSWERED", "BY", "TITLE", "CHOICE"}, answerRow)
			}
			return command.PrintTable(a, listed, err, []string{"TASK", "PROCESS", "ASSIGNEE", "UNTIL", "TITLE", "CHOICES", "FIELDS"}, taskRow)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.For, "for", "", "only the inbox of `NAME`: what they may answer themselves, for a group or as a deputy")
	flags.StringVar(&filter.Assignee, "assignee", "", "only the tasks assigned to `NAME`")
	flags.BoolVar(&filter.Unassigned, "unassigned", false, "the tasks that anybody may answer: alone, or beside those of --assignee")
	flags.StringVar(&filter.Group, "group", "", "only the tasks of the group `NAME`, claimed or not")
	flags.StringVar(&filter.Process, "process", "", "only the tasks of the process `ID`")
	flags.StringVar(&filter.Search, "search", "", "only those whose title, details or ids hold each of the `WORDS`")
	flags.StringVar(&filter.Due, "due", "", "only those whose deadline is by a `TIME`, such as '+2 days'")
	flags.StringVar(&filter.Priority, "priority", "", "only those of at least a `PRIORITY`, such as high")
	flags.BoolVar(&filter.Stranded, "stranded", false, "only those that nobody can sign in and answer")
	flags.StringVar(&filter.AnsweredBy, "answered-by", "", "list what was answered by or for `NAME`, newest first")
	flags.StringVar(&filter.Sort, "sort", "", "the `ORDER`: oldest (the default), deadline or priority")
	return cmd
}

func audienceCell(a model.Audience) string {
	if a.Group == "" {
		return cmp.Or(a.Assignee, "(anybody)")
	}
	return strings.TrimSpace(a.Assignee + " (group " + a.Group + ")")
}

func taskRow(t *screen.Table, task tasks.Task) {
	title := screen.Clip(task.Title, 60)
	if task.Priority != 0 {
		title += " (priority " + model.PriorityName(task.Priority) + ")"
	}
	t.Row(task.ID, task.Process, audienceCell(task.Audience), screen.Stamp(task.Until), title,
		screen.Clip(strings.Join(task.Choices, ", "), 60), screen.Clip(strings.Join(ops.Mapped(task.Fields, fieldCell), ", "), 120))
}

func fieldCell(f model.TaskField) string {
	cell := f.Name + ":" + string(f.Type)
	switch {
	case f.Required:
		cell += "*"
	case len(f.RequiredFor) > 0:
		cell += "*(" + strings.Join(f.RequiredFor, "|") + ")"
	}
	return cell
}

func answerRow(t *screen.Table, task tasks.Task) {
	t.Row(task.ID, task.Process, screen.Stamp(task.Closed), task.Answer.Signature(), screen.Clip(task.Title, 60), screen.Clip(task.Answer.Choice, 60))
}

// handFlags adds --by and --serial. The function that it returns gives them, with the real user.
func handFlags(a *command.App, cmd *cobra.Command) func() tasks.Hand {
	var h tasks.Hand
	cmd.Flags().StringVar(&h.By, "by", "", "the `NAME` of who does it, which is recorded beside your own user@host")
	taskSerialFlag(cmd, &h.Serial)
	return func() tasks.Hand {
		return tasks.Hand{By: cmp.Or(h.By, a.Operator()), EnteredBy: a.Operator(), Serial: h.Serial}
	}
}

func taskAnswerCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "answer TASK [CHOICE]",
		Short: "Answer a task",
		Long: `Answer a task. CHOICE is one of its choices, if it lists any, and --data fills in
its fields. A wrong answer changes nothing, and a second one is told who gave the first.`,
		Example: `  bose task answer leave-17 approve --data '{"days": 3}' --by sato`,
	}
	data := cmd.Flags().String("data", "", "the fields' values, as a `JSON` object; @FILE reads a file, and @- standard input")
	hand := handFlags(a, cmd)
	cmd.RunE = a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
		reply := tasks.Reply{Hand: hand(), Choice: command.Optional(args, 1)}
		values, err := a.JSONArgument(*data, o.Settings.Limits.Trigger)
		if err != nil {
			return err
		}
		if values != "" && json.Unmarshal([]byte(values), &reply.Values) != nil {
			return errors.New(`the data is not a JSON object: give the fields by name, as {"days": 3}`)
		}
		task, err := tasks.Answer(ctx, o, args[0], reply)
		return a.Result(task, err, task.ID+": answered")
	})
	return cmd
}

func taskHandCommand(a *command.App, verb, short string, do func(context.Context, *ops.Ops, string, tasks.Hand) (tasks.Task, error)) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " TASK", Short: short, Example: "  bose task " + verb + " leave-17 --by sato"}
	hand := handFlags(a, cmd)
	cmd.RunE = a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
		task, err := do(ctx, o, args[0], hand())
		return printAssigned(a, task, err)
	})
	return cmd
}

func printAssigned(a *command.App, task tasks.Task, err error) error {
	return a.Result(task, err, task.ID+": assigned to "+audienceCell(task.Audience))
}

func taskReassignCommand(a *command.App) *cobra.Command {
	var r tasks.Reassignment
	var toAnybody bool
	cmd := &cobra.Command{
		Use:     "reassign TASK [NAME]",
		Short:   "Give a task to another person, to a group, or to anybody",
		Long:    "Give a task to another person, to a group, or to anybody. NAME is that of a user or a token.",
		Example: "  bose task reassign leave-17 suzuki\n  bose task reassign leave-17 --group finance\n  bose task reassign leave-17 --anybody",
		PreRunE: func(_ *cobra.Command, args []string) error {
			r.To.Assignee = command.Optional(args, 1)
			if toAnybody != (r.To == model.Audience{}) || r.To.Claimed() {
				return command.Usagef("task reassign needs either a NAME that is not empty, or --group, or --anybody")
			}
			return nil
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			r.By = a.Operator()
			task, err := tasks.Reassign(ctx, o, args[0], r)
			return printAssigned(a, task, err)
		}),
	}
	cmd.Flags().StringVar(&r.To.Group, "group", "", "give it to the group `NAME`")
	cmd.Flags().BoolVar(&toAnybody, "anybody", false, "let anybody answer it")
	taskSerialFlag(cmd, &r.Serial)
	return cmd
}

func taskSerialFlag(cmd *cobra.Command, serial *int64) {
	command.CountFlag(cmd, serial, "serial", "only the task with the serial `N` that task list --json gave, never a later one with its id")
}
