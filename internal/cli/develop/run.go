package develop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/internal/ops/triggers"
)

// A foreground is one process that the run command takes to its end.
type foreground struct {
	*command.App
	file, id, encoding string
	flags              command.TriggerFlags
}

func runCommand(a *command.App) *cobra.Command {
	f := &foreground{App: a}
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Compile a script, start it, and run that process until it ends",
		Long: `Compile a script, start it, and run that one process until it ends, showing its output.
The text is a draft: other starts keep the version that bose compile registered.

Interrupted, it leaves the process in the store. The same command with the same
--id picks it up.`,
		GroupID: command.GroupRun,
		Example: `  bose run order.spl
  bose run order.spl --id odr_1 --set item=tea`,
		RunE: a.WithOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			f.file = args[0]
			return f.run(ctx, o)
		}),
	}
	cmd.Flags().StringVar(&f.id, "id", "", "the process's `ID`; if it exists, that process is picked up")
	f.flags.AddContent(cmd)
	command.EncodingFlag(cmd, &f.encoding)
	return cmd
}

func (f *foreground) run(ctx context.Context, o *ops.Ops) error {
	log, err := f.begin(ctx, o)
	if err != nil {
		return err
	}
	var collected strings.Builder
	output := f.Stdout
	if f.JSON {
		output = &collected
	}
	if err := f.dispatch(ctx, o, log, output); err != nil {
		return err
	}
	afterwards := context.WithoutCancel(ctx)
	p, err := processes.Find(afterwards, o, f.id)
	if err != nil {
		return err
	}
	var result json.RawMessage
	if p.Settled() {
		result, err = triggers.Wait(afterwards, o, f.id)
	} else {
		err = command.WithHints(fmt.Errorf("stopped, and %q stays in the store", f.id),
			command.Offer("pick it up", "run", f.file, "--id", f.id), command.Offer("end it", "cancel", f.id, "--force"))
	}
	ended := struct {
		ID     string          `json:"id"`
		Status model.Status    `json:"status"`
		Result json.RawMessage `json:"result"`
		Output string          `json:"output"`
	}{f.id, p.Status, result, collected.String()}
	return errors.Join(err, f.Result(ended, nil, ""))
}

// begin starts the process or picks it up, and opens its output at what is still to come.
func (f *foreground) begin(ctx context.Context, o *ops.Ops) (*processes.LogReader, error) {
	trigger, err := f.Trigger(o, &f.flags, "", "")
	if err != nil {
		return nil, err
	}
	if scripts.IsFolder(f.Path(f.file)) {
		return nil, command.Usagef("%s is a folder: name the script to run", f.file)
	}
	drafts, err := compileAll(f.App, []string{f.file}, scripts.Checker{Encoding: f.encoding, Scripts: scripts.Registered(ctx, o)}, false)
	if err != nil {
		return nil, err
	}
	compiled, err := scripts.RegisterDraft(ctx, o, drafts[0])
	if err != nil {
		return nil, err
	}
	started, err := triggers.Start(ctx, o, compiled.Script, compiled.Version, f.id, trigger)
	if err == nil {
		f.id = started.ID
		return processes.OpenLog(ctx, o, f.id, false)
	}
	if !errors.Is(err, ops.Conflict) {
		return nil, err
	}
	p, lookErr := processes.Find(ctx, o, f.id)
	switch {
	case lookErr != nil || p.Script != compiled.Script:
		return nil, err
	case p.Status.Ended():
		f.Warnf("%q has already ended; its output: %s", p.ID, command.Line("log", p.ID))
	case p.Version != compiled.Version:
		f.Warnf("%q stays on version %d of %s; to move it to the file's: %s", p.ID, p.Version, p.Script, command.Line("upgrade", p.ID, "--to", strconv.Itoa(compiled.Version)))
	}
	if len(trigger.Set) > 0 || trigger.Data != "" {
		f.Warnf("%q was started earlier, and keeps the --set and --data that it got then", p.ID)
	}
	log, err := processes.OpenLog(ctx, o, f.id, false)
	if err != nil {
		return nil, err
	}
	return log, log.Read(ctx, func(processes.Entry) error { return nil })
}

// dispatch serves the process. Its output is read from its log, since another
// dispatcher on the same store may take some of its turns.
func (f *foreground) dispatch(ctx context.Context, o *ops.Ops, log *processes.LogReader, output io.Writer) error {
	show := func(e processes.Entry) error {
		_, _ = io.WriteString(output, e.Text) // Run reports a failure of standard output
		return nil
	}
	following, stop := context.WithCancel(ctx)
	followed := make(chan struct{})
	go func() {
		defer close(followed)
		_ = log.Follow(following, show) // the last Read gives the rest, or the error
	}()
	options := f.DispatchOptions(slog.LevelError)
	options.Process = f.id
	err := dispatch.Run(ctx, o.Settings, options)
	stop()
	<-followed
	return errors.Join(err, log.Read(context.WithoutCancel(ctx), show))
}
