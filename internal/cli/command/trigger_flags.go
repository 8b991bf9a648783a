package command

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/triggers"
)

// TriggerFlags are the flags of the commands that queue a trigger.
type TriggerFlags struct {
	set           []string
	Data, at, key string
	Seen          model.Seen
}

func (f *TriggerFlags) AddContent(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.set, "set", nil, "add the assignment `NAME=TEXT` to the code, safely quoted; may be repeated")
	cmd.Flags().StringVar(&f.Data, "data", "", "`JSON` for flow_get_resume_data(); @FILE reads a file, and @- standard input")
}

func (f *TriggerFlags) AddDelivery(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.at, "at", "", "delay it until `TIME`, such as \"+3 business days\"")
	cmd.Flags().StringVar(&f.key, "key", "", "drop any later call with this `KEY`, so that calling again is harmless")
}

// Trigger joins the flags with the arguments that every connector has.
func (a *App) Trigger(o *ops.Ops, f *TriggerFlags, lock, code string) (model.Submission, error) {
	t := model.Submission{Trigger: model.Trigger{Lock: lock, Code: code}, At: f.at, Key: f.key, Seen: f.Seen}
	for _, pair := range f.set {
		name, text, ok := strings.Cut(pair, "=")
		if !ok {
			return t, Usagef("--set takes NAME=TEXT, and %q has no =", screen.Clip(pair, 60))
		}
		t.Set = append(t.Set, model.Assignment{Name: name, Text: text})
	}
	var err error
	t.Data, err = a.JSONArgument(f.Data, o.Settings.Limits.Trigger)
	return t, err
}

// JSONArgument gives the argument itself, or what @FILE or @- holds. It reads no
// more than it takes to see that the limit is passed.
func (a *App) JSONArgument(argument string, limit int) (string, error) {
	const byteOrderMark = "\ufeff"
	name, isFile := strings.CutPrefix(argument, "@")
	if !isFile {
		return argument, nil
	}
	source := a.Stdin
	if name != "-" {
		file, err := os.Open(a.Path(name))
		if err != nil {
			return "", fmt.Errorf("cannot read the data: %w", err)
		}
		defer file.Close()
		source = file
	}
	content, err := io.ReadAll(io.LimitReader(source, int64(limit+len(byteOrderMark)+1)))
	if err != nil {
		return "", fmt.Errorf("cannot read the data: %w", err)
	}
	switch data := strings.TrimPrefix(string(content), byteOrderMark); {
	case len(data) > limit:
		return "", fmt.Errorf("the data in %s is larger than the limit of %d bytes: pass a reference to it, or raise [limits] trigger", argument, limit)
	case data == "":
		return "", fmt.Errorf("the data in %s is empty: write JSON there, or leave it out", argument)
	default:
		return data, nil
	}
}

// PrintQueued tells how a connector's call ended, and prints the line.
func (a *App) PrintQueued(q triggers.Queued, line string) error {
	a.Warn(q.Warnings...)
	if a.JSON {
		return a.PrintJSON(q)
	}
	if line != "" {
		fmt.Fprintln(a.Stdout, line) // an id, which callers read back exactly
	}
	return nil
}
