package develop

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/lang"
)

func execCommand(a *command.App) *cobra.Command {
	var encoding string
	cmd := &cobra.Command{
		Use:   "exec FILE [ARG...]",
		Short: "Run a plain SPL program, with no store",
		Long: `Run a plain SPL program, with no store and no flow_* functions.
All that follows FILE goes to the program's argv.`,
		GroupID: command.GroupRun,
		Example: "  bose exec report.spl 2027/04",
		RunE: func(cmd *cobra.Command, args []string) error {
			if !a.JSON {
				return exec(cmd.Context(), a, args[0], encoding, args[1:], a.Stdout)
			}
			var output strings.Builder
			err := exec(cmd.Context(), a, args[0], encoding, args[1:], &output)
			return errors.Join(err, a.PrintJSON(struct {
				Output string `json:"output"`
			}{output.String()}))
		},
	}
	cmd.Flags().SetInterspersed(false)
	command.EncodingFlag(cmd, &encoding)
	return cmd
}

func exec(ctx context.Context, a *command.App, file, encoding string, args []string, output io.Writer) error {
	settings, err := a.Settings()
	if err != nil {
		return err
	}
	text, err := scripts.ReadSource(settings, a.Path(file))
	if err != nil {
		return err
	}
	calendars, err := a.OpenCalendars("", "")
	if err != nil {
		return err
	}
	var env []string
	if a.DB != "" { // the connectors that the program calls must reach that store
		env = settings.Environ()
	}
	host := engine.New(settings, calendars, engine.Options{Dir: a.Dir, Env: env})
	options := host.CompileOptions(engine.Source{Path: a.Path(file), Encoding: encoding})
	options.Library, options.ReservedPrefix = nil, ""
	program, warnings, err := lang.Compile(file, text, options)
	if err != nil {
		return err
	}
	isWorkflow := false
	for _, warning := range warnings {
		a.Warnf("%v", warning)
		isWorkflow = isWorkflow || strings.Contains(fmt.Sprint(warning), `"flow_`)
	}
	if isWorkflow {
		a.Warnf("a plain program has no flow_* functions, and its main is not called; to run a workflow: %s", command.Line("run", file))
	}

	machine := host.MachineConfig()
	machine.Args, machine.Now = args, a.Clock
	machine.Stdin, machine.Stdout, machine.Stderr = a.Stdin, output, a.Stderr
	if !a.OutScreen.Terminal {
		held := heldOutput{bufio.NewWriter(output), a.Env}
		defer held.buffer.Flush() // Run reports a failure of standard output
		machine.Stdin, machine.Stdout, machine.Stderr, machine.BeforeEffect = held, held.buffer, held, held.buffer.Flush
	}
	err = program.Run(ctx, machine)
	if failure, ok := errors.AsType[*lang.Error](err); ok {
		return errors.New(failure.Trace())
	}
	return err
}

// heldOutput is a program's standard input and error. It lets out the buffered
// output first, so that a prompt is seen and messages keep their order.
type heldOutput struct {
	buffer *bufio.Writer
	env    command.Env
}

func (h heldOutput) Read(p []byte) (int, error) {
	if err := h.buffer.Flush(); err != nil {
		return 0, err
	}
	return h.env.Stdin.Read(p)
}

func (h heldOutput) Write(p []byte) (int, error) {
	if err := h.buffer.Flush(); err != nil {
		return 0, err
	}
	return h.env.Stderr.Write(p)
}
