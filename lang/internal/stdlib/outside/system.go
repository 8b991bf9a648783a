package outside

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/command"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

var systemModule = builtin.Module{
	Throws: "SystemEx",
	Funcs: []builtin.Func{{
		Usage: "system(command, encoding?, check:)", Help: "Runs a shell command at once, and gives its standard output.",
		Run: system, Effect: true,
	}},
}

// system runs a shell line. Its errors never quote the line, which may hold a password.
func system(c *builtin.Call) (value.Value, error) {
	result, output, err := runShell(c)
	if err == nil && failed(result.Status, c.Option("check")) {
		err = fmt.Errorf("the command exited with status %d", result.Status)
		if said := strings.TrimSpace(result.Stderr); said != "" {
			err = fmt.Errorf("%w: %.300s", err, said[strings.LastIndexByte(said, '\n')+1:])
		}
	} else if err != nil {
		result.Status = -1
	}
	if err != nil {
		return value.Undef, builtin.DetailedError{Err: err, Members: []builtin.Member{
			{Name: "status", Value: value.Int(int64(result.Status))},
			{Name: "stdout", Value: value.Text(result.Stdout)},
			{Name: "stderr", Value: value.Text(result.Stderr)},
		}}
	}
	if result.Stderr != "" {
		_, _ = io.WriteString(c.Host().Stderr, result.Stderr) // the command has run, whatever becomes of this
	}
	if result.Status != 0 && !c.Option("check").Defined() {
		fmt.Fprintf(c.Host().Stderr, "system: the command exited with status %d; check: 1 makes that an exception, and check: 0 accepts it\n", result.Status)
	}
	return output.Text(c, result.Stdout)
}

// firstBreakdown is the lowest exit status by which a shell says that it could not run a command, or that a signal
// ended it. A lower one may be an answer, as grep's 1 is.
const firstBreakdown = 126

// failed reports whether an exit status throws, under the option check:.
func failed(status int, check value.Value) bool {
	if check.Defined() {
		return status != 0 && check.Truth()
	}
	return status >= firstBreakdown
}

func runShell(c *builtin.Call) (result command.Result, output builtin.Recoder, err error) {
	output, err = builtin.RecoderFor(c.Arg(1))
	if err != nil {
		return result, output, err
	}
	line, err := builtin.ScalarText("the command", c.Arg(0))
	if err != nil {
		return result, output, err
	}
	if strings.Contains(line, "\x00") {
		return result, output, errors.New("the command holds a NUL character")
	}
	shell := command.Command{Argv: []string{"/bin/sh", "-c", line}, Dir: c.Host().Dir, MaxOutput: c.MaxText()}
	shell.Env, err = commandEnvironment(c)
	if err != nil {
		return result, output, err
	}
	result, err = shell.Run(c.Context)
	if errors.Is(err, command.ErrTooLong) {
		err = builtin.TooLong("the command's output", c.MaxText())
	}
	if c.Host().KeepsOutput {
		mask := slices.Concat(c.Secrets().Mask, c.Secrets().Inherited())
		result.Stdout, result.Stderr = mask.Text(result.Stdout), string(mask.Piece([]byte(result.Stderr), len(result.Stderr) == command.StderrKept))
	}
	return result, output, err
}
