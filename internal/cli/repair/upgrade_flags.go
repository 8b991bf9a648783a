package repair

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/model"
)

// choiceFlags are the flags that settle what an upgrade would otherwise refuse.
type choiceFlags struct{ keep, reset, values, lines, finishOld []string }

func (f *choiceFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.keep, "keep", nil, "let the variable `NAME` keep its value, though its initialiser has changed")
	flags.StringArrayVar(&f.reset, "reset", nil, "give the variable `NAME` the value of its new initialiser")
	flags.StringArrayVar(&f.values, "value", nil, "give a variable a value, as `NAME=JSON`")
	flags.StringArrayVar(&f.lines, "map", nil, "say where a call in progress is now, as `OLD_LINE=NEW_LINE`")
	flags.StringArrayVar(&f.finishOld, "finish-old", nil, "let the calls of `FUNCTION` that are in progress end on their old code")
}

func (f *choiceFlags) choices(a *command.App, limit int) (choices model.UpgradeChoices, err error) {
	choices = model.UpgradeChoices{Keep: f.keep, Reset: f.reset, FinishOld: f.finishOld, Map: map[int]int{}}
	for _, pair := range f.lines {
		oldText, newText, _ := strings.Cut(pair, "=")
		old, _ := strconv.Atoi(oldText)
		line, _ := strconv.Atoi(newText)
		switch {
		case old < 1 || line < 1:
			return choices, command.Usagef("--map takes two line numbers, as in 14=17, not %q", screen.Clip(pair, 60))
		case choices.Map[old] != 0:
			return choices, command.Usagef("--map names the old line %d twice", old)
		}
		choices.Map[old] = line
	}
	choices.Values, err = namedValues(a, "--value", f.values, limit)
	return choices, err
}

// namedValues reads arguments of the form NAME=JSON.
func namedValues(a *command.App, what string, pairs []string, limit int) (map[string]json.RawMessage, error) {
	values := map[string]json.RawMessage{}
	for _, pair := range pairs {
		name, text, ok := strings.Cut(pair, "=")
		switch {
		case !ok || name == "":
			return nil, command.Usagef("%s takes NAME=JSON, not %q", what, screen.Clip(pair, 60))
		case values[name] != nil:
			return nil, command.Usagef("%s names %s twice", what, name)
		}
		text, err := a.JSONArgument(text, limit)
		if err != nil {
			return nil, err
		}
		if !json.Valid([]byte(text)) {
			return nil, command.Usagef(`the value of %s is not JSON; a text needs its quotes, as in '%[1]s="tea"'`, name)
		}
		values[name] = json.RawMessage(text)
	}
	return values, nil
}
