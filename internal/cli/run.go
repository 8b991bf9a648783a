package cli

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

	"github.com/bose-workflow/bose/internal/dispatch"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
)

func init() { register(runCommand) }

// A foreground is one process that the run command takes to its end.
type foreground struct {
	*app
	file, id, encoding string
	flags              triggerFlags
}

func runCommand(a *app) *cobra.Command {
	f := &foreground{app: a}
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Compile a script, start it, and run that process until it ends",
		Long: `Compile a script, start it, and run that one process until it ends, showing its output.
The text is a draft: other starts keep the version that bose compile registered.

Interrupted, it leaves the process in the store. The same command with the same
--id picks it up.`,
		GroupID: groupRun,
		Example: `  bose run order.spl
  bose run order.spl --id odr_1 --set item=tea`,
		RunE: a.withOps(func(ctx context.Context, o *ops.Ops, args []string) error {
			f.file = args[0]
			return f.run(ctx, o)
		}),
	}
	cmd.Flags().StringVar(&f.id, "id", "", "the process's `ID`; if it exists, that process is picked up")
	f.flags.addContent(cmd)
	encodingFlag(cmd, &f.encoding)
	return cmd
}

func (f *foreground) run(ctx context.Context, o *ops.Ops) error {
	log, err := f.begin(ctx, o)
	if err != nil {
		return err
	}
	var collected strings.Builder
	output := f.Stdout
	if f.json {
		output = &collected
	}
	if err := f.dispatch(ctx, o, log, output); err != nil {
		return err
	}
	afterwards := context.WithoutCancel(ctx)
	p, err := o.Process(afterwards, f.id)
	if err != nil {
		return err
	}
	var result json.RawMessage
	if p.Settled() {
		result, err = o.Wait(afterwards, f.id)
	} else {
		err = withHints(fmt.Errorf("stopped, and %q stays in the store", f.id),
			hint{"pick it up", bose("run", f.file, "--id", f.id)}, hint{"end it", bose("cancel", f.id, "--force")})
	}
	ended := struct {
		ID     string          `json:"id"`
		Status model.Status    `json:"status"`
		Result json.RawMessage `json:"result"`
		Output string          `json:"output"`
	}{f.id, p.Status, result, collected.String()}
	return errors.Join(err, f.result(ended, ""))
}

// begin starts the process or picks it up, and opens its output at what is still to come.
func (f *foreground) begin(ctx context.Context, o *ops.Ops) (*ops.LogReader, error) {
	trigger, err := f.trigger(o, &f.flags, "", "")
	if err != nil {
		return nil, err
	}
	script, err := f.compile(f.file, f.encoding)
	if err != nil {
		return nil, err
	}
	compiled, err := o.RegisterDraft(ctx, script)
	if err != nil {
		return nil, err
	}
	started, err := o.Start(ctx, compiled.Script, compiled.Version, f.id, trigger)
	if err == nil {
		f.id = started.ID
		return o.OpenLog(ctx, f.id, false)
	}
	if !errors.Is(err, ops.Conflict) {
		return nil, err
	}
	p, lookErr := o.Process(ctx, f.id)
	switch {
	case lookErr != nil || p.Script != compiled.Script:
		return nil, err
	case p.Status.Ended():
		f.warnf("%q has already ended; its output: %s", p.ID, bose("log", p.ID))
	case p.Version != compiled.Version:
		f.warnf("%q stays on version %d of %s; to move it to the file's: %s", p.ID, p.Version, p.Script, bose("upgrade", p.ID, "--to", strconv.Itoa(compiled.Version)))
	}
	if len(trigger.Set) > 0 || trigger.Data != "" {
		f.warnf("%q was started earlier, and keeps the --set and --data that it got then", p.ID)
	}
	log, err := o.OpenLog(ctx, f.id, false)
	if err != nil {
		return nil, err
	}
	return log, log.Read(ctx, func(ops.Entry) error { return nil })
}

// dispatch serves the process. Its output is read from its log, since another
// dispatcher on the same store may take some of its turns.
func (f *foreground) dispatch(ctx context.Context, o *ops.Ops, log *ops.LogReader, output io.Writer) error {
	show := func(e ops.Entry) error {
		_, _ = io.WriteString(output, e.Text) // Run reports a failure of standard output
		return nil
	}
	following, stop := context.WithCancel(ctx)
	followed := make(chan struct{})
	go func() {
		defer close(followed)
		_ = log.Follow(following, show) // the last Read gives the rest, or the error
	}()
	options := f.dispatchOptions(slog.LevelError)
	options.Process = f.id
	err := dispatch.Run(ctx, o.Settings(), options)
	stop()
	<-followed
	return errors.Join(err, log.Read(context.WithoutCancel(ctx), show))
}
