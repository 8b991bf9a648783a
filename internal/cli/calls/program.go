package calls

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/lazy"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/runner"
	"github.com/bose-workflow/bose/worker"
)

const (
	// longestOutput only bounds the worker's memory. The server's limit on a result is the one that counts.
	longestOutput = 64 << 20
	// exitFinal is EX_DATAERR of sysexits.h: the input is at fault, so no other try is of use.
	exitFinal = 65
	// errorTail is how much of the end of standard error goes into a failure.
	errorTail = 2000
)

// A program does jobs for bose worker.
type program struct {
	path string
	argv []string
	dir  string
	log  *slog.Logger
}

func (p *program) handle(ctx context.Context, job *worker.Job) (any, error) {
	cmd := &exec.Cmd{Path: p.path, Args: p.argv, Dir: p.dir}
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(item string) bool { return strings.HasPrefix(item, worker.EnvToken+"=") }),
		model.EnvIdempotencyKey+"="+job.Key, model.EnvProcessID+"="+job.Process, fmt.Sprint("BOSE_TRY=", job.Try))
	running, kill := context.WithCancelCause(context.WithoutCancel(ctx))
	defer kill(nil)
	defer context.AfterFunc(ctx, func() {
		var grace time.Duration
		if errors.Is(context.Cause(ctx), worker.ErrCancelled) { // as for a flow_run
			grace = runner.CancelGrace
		}
		time.AfterFunc(grace, func() { kill(context.Cause(ctx)) })
	})()
	exit, err := runner.RunGuarded(running, cmd, append(job.Input, '\n'), longestOutput, func() {})
	said := strings.TrimSpace(strings.ToValidUTF8(string(exit.Stderr[max(0, len(exit.Stderr)-errorTail):]), ""))
	switch {
	case exit.TooLong:
		return nil, worker.Final(fmt.Errorf("the program printed more than %d bytes: pass a large result in a file", longestOutput))
	case err != nil && said != "":
		err = fmt.Errorf("%w: %s", err, said)
	case said != "":
		p.log.Info("the program said", "process", job.Process, "stderr", said)
	}
	if exit.Status == exitFinal {
		return nil, worker.Final(err)
	}
	if err != nil {
		return nil, err
	}
	result, err := resultOf(exit.Stdout)
	return result, worker.Final(err)
}

// jsonLine finds a line that begins an object, or an array of objects or texts, or that is an array of numbers.
var jsonLine = lazy.Regexp(`(?m)^\s*(\{|\[\s*["'{\[]|\[[-\d.,\s]*\]?\s*$)`)

// resultOf reads what a program printed: nothing is null, JSON is its value, and anything else is text.
// JSON that is broken, or mixed with other lines, is refused, since the flow would quietly find nothing in such a text.
func resultOf(output []byte) (json.RawMessage, error) {
	output = bytes.TrimPrefix(output, []byte("\ufeff"))
	switch {
	case !utf8.Valid(output) || bytes.IndexByte(output, 0) >= 0:
		return nil, errors.New("the job was done, but the program printed something that is not UTF-8 text: convert it, or encode it as base64")
	case len(bytes.TrimSpace(output)) == 0:
		return json.RawMessage("null"), nil
	case json.Valid(output):
		return output, nil
	case jsonLine().Match(output):
		return nil, errors.New("the job was done, but the program printed JSON that is broken or has other lines around it: " +
			"print only the result on standard output, and the rest on standard error")
	}
	return json.Marshal(strings.TrimRight(string(output), "\r\n"))
}
