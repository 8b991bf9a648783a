package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/spell"
)

// countArgs holds the arguments to the command's Use line, in which brackets
// mark what may be left out and "..." what may be repeated.
func countArgs(cmd *cobra.Command, args []string) error {
	words := strings.Fields(cmd.Use)[1:]
	required := slices.IndexFunc(words, func(word string) bool { return word[0] == '[' })
	if required < 0 {
		required = len(words)
	}
	name := strings.TrimPrefix(cmd.CommandPath(), "bose ")
	switch {
	case len(args) < required:
		return usagef("%s needs %s", name, strings.Join(words[len(args):required], " "))
	case len(args) <= len(words) || strings.Contains(cmd.Use, "..."):
		return nil
	case len(words) == 0:
		return usagef("%s takes no arguments, and got %d", name, len(args))
	}
	return usagef("%s takes %s, and got %d arguments: quote one that holds spaces", name, strings.Join(words, " "), len(args))
}

// optional gives argument i, or "" if the arguments end before it.
func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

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
	plain := make([]string, len(args))
	for i, arg := range args {
		plain[i] = strings.TrimPrefix(arg, mask)
	}
	return plain
}

// checkHelp keeps a connector that showed its help, because some text of its
// caller's was "-h", from exiting 0 as if it had queued the trigger.
func checkHelp(cmd *cobra.Command) error {
	if queues(cmd) && cmd.Flags().NArg() > 0 {
		return usagef("showed the help and queued nothing; put -- before arguments that look like flags")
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

// durationValue is a flag that takes what the settings take: 10s, 5m, 30d.
type durationValue time.Duration

// durationFlag adds such a flag to cmd. Its default is what target holds.
func durationFlag(cmd *cobra.Command, target *time.Duration, name, usage string) {
	cmd.Flags().Var((*durationValue)(target), name, usage)
}

func (d *durationValue) Type() string { return "duration" }

func (d *durationValue) Set(text string) error {
	parsed, err := config.ParseDuration(text)
	*d = durationValue(parsed)
	return err
}

func (d *durationValue) String() string {
	const day = 24 * time.Hour
	switch value := time.Duration(*d); {
	case value == 0:
		return "0"
	case value%day == 0:
		return fmt.Sprintf("%dd", value/day)
	default:
		return value.String()
	}
}
