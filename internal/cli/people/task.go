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
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/tasks"
)

const anybody = "(anybody)"

func taskCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "task",
		Short:   "List, answer and reassign the tasks that wait for people",
		GroupID: command.GroupOperate,
		Example: `  bose task list --assignee sato
  bose task answer leave-17 approve`,
	}
	cmd.AddCommand(taskListCommand(a), taskAnswerCommand(a), taskReassignCommand(a))
	return cmd
}

func taskListCommand(a *command.App) *cobra.Command {
	var filter tasks.Filter
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the open tasks, oldest first",
		Example: "  bose task list --assignee sato",
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			if filter.Process != "" { // a mistyped id must not look like a process with no task
				if _, err := processes.Find(ctx, o, filter.Process); err != nil {
					return err
				}
			}
			tasks, err := tasks.All(ctx, o, filter)
			return a.Print(tasks, err, func() {
				t := a.Table("TASK", "PROCESS", "ASSIGNEE", "UNTIL", "TITLE", "CHOICES", "FIELDS")
				for _, task := range tasks {
					fields := make([]string, len(task.Fields))
					for i, f := range task.Fields {
						fields[i] = f.Name + ":" + string(f.Type)
						if f.Required {
							fields[i] += "*"
						}
					}
					t.Row(task.ID, task.Process, cmp.Or(task.Assignee, anybody), screen.Stamp(task.Until), screen.Clip(task.Title, 60),
						screen.Clip(strings.Join(task.Choices, ", "), 60), screen.Clip(strings.Join(fields, ", "), 120))
				}
				t.Flush()
			})
		}),
	}
	cmd.Flags().StringVar(&filter.Assignee, "assignee", "", "only the tasks assigned to `NAME`")
	cmd.Flags().BoolVar(&filter.Unassigned, "unassigned", false, "the tasks that anybody may answer: alone, or beside those of --assignee")
	cmd.Flags().StringVar(&filter.Process, "process", "", "only the tasks of the process `ID`")
	return cmd
}

func taskAnswerCommand(a *command.App) *cobra.Command {
	var data, by string
	var serial int64
	cmd := &cobra.Command{
		Use:   "answer TASK [CHOICE]",
		Short: "Answer a task",
		Long: `Answer a task. CHOICE is one of its choices, if it lists any, and --data fills in
its fields. A wrong answer changes nothing, and a second one is told who gave the first.`,
		Example: `  bose task answer leave-17 approve --data '{"days": 3}' --by sato`,
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			reply := tasks.Reply{Choice: command.Optional(args, 1), By: cmp.Or(by, a.Operator()), Serial: serial}
			values, err := a.JSONArgument(data, o.Settings.Limits.Trigger)
			if err != nil {
				return err
			}
			if values != "" && json.Unmarshal([]byte(values), &reply.Values) != nil {
				return errors.New(`the data is not a JSON object: give the fields by name, as {"days": 3}`)
			}
			task, err := tasks.Answer(ctx, o, args[0], reply)
			if err != nil {
				return err
			}
			return a.Result(task, task.ID+": answered")
		}),
	}
	cmd.Flags().StringVar(&data, "data", "", "the fields' values, as a `JSON` object; @FILE reads a file, and @- standard input")
	cmd.Flags().StringVar(&by, "by", "", "the `NAME` of who answers (default: user@host)")
	taskSerialFlag(cmd, &serial)
	return cmd
}

func taskReassignCommand(a *command.App) *cobra.Command {
	var serial int64
	var toAnybody bool
	cmd := &cobra.Command{
		Use:     "reassign TASK [NAME]",
		Short:   "Give a task to another person, or to anybody",
		Example: "  bose task reassign leave-17 suzuki\n  bose task reassign leave-17 --anybody",
		PreRunE: func(_ *cobra.Command, args []string) error {
			if toAnybody == (command.Optional(args, 1) != "") {
				return command.Usagef("task reassign needs either a NAME that is not empty, or --anybody")
			}
			return nil
		},
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			task, err := tasks.Reassign(ctx, o, args[0], tasks.Reassignment{To: command.Optional(args, 1), Serial: serial, By: a.Operator()})
			if err != nil {
				return err
			}
			return a.Result(task, task.ID+": assigned to "+cmp.Or(task.Assignee, anybody))
		}),
	}
	cmd.Flags().BoolVar(&toAnybody, "anybody", false, "let anybody answer it")
	taskSerialFlag(cmd, &serial)
	return cmd
}

func taskSerialFlag(cmd *cobra.Command, serial *int64) {
	command.CountFlag(cmd, serial, "serial", "only the task with the serial `N` that task list --json gave, never a later one with its id")
}
