package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/cli/screen"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/spell"
)

// mask hides an argument's dash from the flag parser. No real argument holds it.
const mask = "\x00"

// queues tells whether cmd queues a trigger, whose ids and code may be any text.
func queues(cmd *cobra.Command) bool {
	return cmd.Parent() == cmd.Root() && slices.Contains([]string{"start", "continue", "request", "send"}, cmd.Name())
}

// maskText masks the arguments that start with a dash and yet are no flags:
// "-5", "-3 days" or "--count;". Callers of the classic commands pass such
// text bare, since those had no flags.
func maskText(cmd *cobra.Command, args []string) []string {
	if cmd.DisableFlagParsing || cmd.HasSubCommands() {
		return args
	}
	cmd.InitDefaultHelpFlag()
	masked := slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if len(args[i]) < 2 || args[i][0] != '-' {
			continue
		}
		switch isFlag, takesNext := classify(cmd, args[i]); {
		case !isFlag:
			masked[i] = mask + args[i]
		case takesNext:
			i++
		}
	}
	return masked
}

func classify(cmd *cobra.Command, arg string) (isFlag, takesNext bool) {
	flags := cmd.Flags()
	name, long := strings.CutPrefix(arg[1:], "-")
	name, _, hasValue := strings.Cut(name, "=")
	if long {
		flag := flags.Lookup(name)
		return isWord(name), flag != nil && flag.NoOptDefVal == "" && !hasValue
	}
	if short := flags.ShorthandLookup(arg[1:2]); short != nil && (len(arg) == 2 || short.NoOptDefVal == "") {
		return true, len(arg) == 2 && short.NoOptDefVal == ""
	}
	if queues(cmd) {
		return flags.Lookup(name) != nil, false // -set is a slip, and -abc is text
	}
	return isWord(name), false
}

func isWord(s string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return s != "" && strings.Contains(letters, s[:1]) && strings.Trim(s, letters+"0123456789-_") == ""
}

func unmask(args []string) []string {
	return ops.Mapped(args, func(arg string) string { return strings.TrimPrefix(arg, mask) })
}

// checkHelp keeps a connector that showed its help, because some text of its
// caller's was "-h", from exiting 0 as if it had queued the trigger.
func checkHelp(cmd *cobra.Command) error {
	if queues(cmd) && cmd.Flags().NArg() > 0 {
		return command.Usagef("showed the help and queued nothing; put -- before arguments that look like flags")
	}
	return nil
}

func flagError(cmd *cobra.Command, err error) error {
	var unknown *pflag.NotExistError
	if !errors.As(err, &unknown) {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	name, dashes := unknown.GetSpecifiedName(), "--"
	if short := unknown.GetSpecifiedShortnames(); short != "" {
		name, _, _ = strings.Cut(short, "=")
		dashes = "-"
	}
	nearest := name
	if !slices.Contains(names, name) {
		nearest = spell.Nearest(name, names)
	}
	if nearest == "" {
		return fmt.Errorf("unknown flag %s%s (put -- before arguments that only look like flags)", dashes, name)
	}
	return fmt.Errorf("unknown flag %s%s (did you mean --%s?)", dashes, name, nearest)
}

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
