package repair

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops/repairs"
)

// addChoiceFlags adds the flags that settle what an upgrade would otherwise refuse.
func addChoiceFlags(flags *pflag.FlagSet, choices *repairs.TypedChoices) {
	flags.StringArrayVar(&choices.Keep, "keep", nil, "let the variable `NAME` keep its value, though its initialiser has changed")
	flags.StringArrayVar(&choices.Reset, "reset", nil, "give the variable `NAME` the value of its new initialiser")
	flags.StringArrayVar(&choices.Values, "value", nil, "give a variable a value, as `NAME=JSON`")
	flags.StringArrayVar(&choices.Map, "map", nil, "say where a call in progress is now, as `OLD_LINE=NEW_LINE`")
	flags.StringArrayVar(&choices.FinishOld, "finish-old", nil, "let the calls of `FUNCTION` that are in progress end on their old code")
}

func readChoices(a *command.App, typed repairs.TypedChoices, limit int) (choices model.UpgradeChoices, err error) {
	typed.Values, err = readValueFiles(a, typed.Values, limit)
	if err != nil {
		return choices, err
	}
	choices, err = typed.Read()
	return choices, command.AsUsage(err)
}

// namedValues reads arguments of the form NAME=JSON. Its errors call them what.
func namedValues(a *command.App, what string, pairs []string, limit int) (map[string]json.RawMessage, error) {
	pairs, err := readValueFiles(a, pairs, limit)
	if err != nil {
		return nil, err
	}
	values, err := repairs.NamedValues(what, pairs)
	return values, command.AsUsage(err)
}

// readValueFiles gives texts of the form NAME=JSON with each @FILE replaced by what it holds.
func readValueFiles(a *command.App, pairs []string, limit int) ([]string, error) {
	read := slices.Clone(pairs)
	for i, pair := range pairs {
		if name, argument, ok := strings.Cut(pair, "="); ok {
			text, err := a.JSONArgument(argument, limit)
			if err != nil {
				return nil, err
			}
			read[i] = name + "=" + text
		}
	}
	return read, nil
}
