package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
)

// mayBeEmpty names the flags for which empty text is a value like any other.
var mayBeEmpty = []string{"bose retry --code"}

// checkFlagValues refuses three slips that the parser lets pass, and that would quietly
// change what a command does. The first two come of a shell variable that is unset.
//
//	--key "$K"          is empty, which would mean no key
//	--key $K --wait     takes the next flag for its value
//	--key a --key b     would ignore the first
func checkFlagValues(cmd *cobra.Command, args []string) error {
	if cmd.DisableFlagParsing {
		return nil
	}
	cmd.InitDefaultHelpFlag() // this also brings in the flags of every command
	var slip error
	given := map[string]string{}
	// Nothing is set here. Cobra parses the flags again, and reports those that it cannot read.
	_ = cmd.Flags().ParseAll(args, func(flag *pflag.Flag, value string) error {
		name := "--" + flag.Name
		earlier, repeated := given[name]
		given[name] = value
		_, isList := flag.Value.(pflag.SliceValue)
		switch {
		case strings.TrimSpace(value) == "" && !slices.Contains(mayBeEmpty, cmd.CommandPath()+" "+name):
			slip = command.Usagef("%s is empty: give it a value, or leave it out", name)
		case namesFlag(cmd, value) && !slices.Contains(args, name+"="+value):
			slip = command.Usagef("%s has no value, since %s is a flag too: give it one, or write %s=%s", name, screen.Clip(value, 60), name, screen.Clip(value, 60))
		case repeated && !isList && value != earlier:
			slip = command.Usagef("%s is given twice, and takes one value: leave one out", name)
		}
		return slip
	})
	return slip
}

func namesFlag(cmd *cobra.Command, text string) bool {
	name, isLong := strings.CutPrefix(text, "--")
	name, _, _ = strings.Cut(name, "=")
	return isLong && cmd.Flags().Lookup(name) != nil
}
