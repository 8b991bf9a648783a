package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(taskCommand) }

const anybody = "(anybody)"

func taskCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "task",
		Short:   "List, answer and reassign the tasks that wait for people",
		GroupID: groupOperate,
		Example: `  bose task list --assignee sato
  bose task answer leave-17 approve`,
	}
	cmd.AddCommand(taskListCommand(a), taskAnswerCommand(a), taskReassignCommand(a))
	return cmd
}

func taskListCommand(a *app) *cobra.Command {
	var filter ops.TaskFilter
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the open tasks, oldest first",
		Example: "  bose task list --assignee sato",
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, _ []string) error {
			if filter.Process != "" { // a mistyped id must not look like a process with no task
				if _, err := o.Process(ctx, filter.Process); err != nil {
					return err
				}
			}
			tasks, err := o.AllTasks(ctx, filter)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(tasks)
			}
			t := a.table("TASK", "PROCESS", "ASSIGNEE", "UNTIL", "TITLE", "CHOICES", "FIELDS")
			for _, task := range tasks {
				fields := make([]string, len(task.Fields))
				for i, f := range task.Fields {
					if fields[i] = f.Name + ":" + string(f.Type); f.Required {
						fields[i] += "*"
					}
				}
				t.row(task.ID, task.Process, cmp.Or(task.Assignee, anybody), stamp(task.Until), clip(task.Title, 60),
					clip(strings.Join(task.Choices, ", "), 60), clip(strings.Join(fields, ", "), 120))
			}
			t.flush()
			return nil
		}),
	}
	cmd.Flags().StringVar(&filter.Assignee, "assignee", "", "only the tasks assigned to `NAME`")
	cmd.Flags().BoolVar(&filter.Unassigned, "unassigned", false, "the tasks that anybody may answer: alone, or beside those of --assignee")
	cmd.Flags().StringVar(&filter.Process, "process", "", "only the tasks of the process `ID`")
	return cmd
}

func taskAnswerCommand(a *app) *cobra.Command {
	var data, by string
	var serial int64
	cmd := &cobra.Command{
		Use:   "answer TASK [CHOICE]",
		Short: "Answer a task",
		Long: `Answer a task. CHOICE is one of its choices, if it lists any, and --data fills in
its fields. A wrong answer changes nothing, and a second one is told who gave the first.`,
		Example: `  bose task answer leave-17 approve --data '{"days": 3}' --by sato`,
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			reply := ops.TaskReply{Choice: optional(args, 1), By: cmp.Or(by, a.operator()), Serial: serial}
			values, err := a.jsonArgument(data, o.Settings().Limits.Trigger)
			if err != nil {
				return err
			}
			if values != "" && json.Unmarshal([]byte(values), &reply.Values) != nil {
				return errors.New(`the data is not a JSON object: give the fields by name, as {"days": 3}`)
			}
			task, err := o.AnswerTask(ctx, args[0], reply)
			if err != nil {
				return err
			}
			return a.result(task, task.ID+": answered")
		}),
	}
	cmd.Flags().StringVar(&data, "data", "", "the fields' values, as a `JSON` object; @FILE reads a file, and @- standard input")
	cmd.Flags().StringVar(&by, "by", "", "the `NAME` of who answers (default: user@host)")
	taskSerialFlag(cmd, &serial)
	return cmd
}

func taskReassignCommand(a *app) *cobra.Command {
	var serial int64
	var toAnybody bool
	cmd := &cobra.Command{
		Use:     "reassign TASK [NAME]",
		Short:   "Give a task to another person, or to anybody",
		Example: "  bose task reassign leave-17 suzuki\n  bose task reassign leave-17 --anybody",
		PreRunE: func(_ *cobra.Command, args []string) error {
			if toAnybody == (optional(args, 1) != "") {
				return usagef("task reassign needs either a NAME that is not empty, or --anybody")
			}
			return nil
		},
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			task, err := o.ReassignTask(ctx, args[0], ops.Reassignment{To: optional(args, 1), Serial: serial, By: a.operator()})
			if err != nil {
				return err
			}
			return a.result(task, task.ID+": assigned to "+cmp.Or(task.Assignee, anybody))
		}),
	}
	cmd.Flags().BoolVar(&toAnybody, "anybody", false, "let anybody answer it")
	taskSerialFlag(cmd, &serial)
	return cmd
}

func taskSerialFlag(cmd *cobra.Command, serial *int64) {
	countFlag(cmd, serial, "serial", "only the task with the serial `N` that task list --json gave, never a later one with its id")
}
