package cli

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/ops"
)

// completionTime is how long a key press may wait for the store.
const completionTime = 2 * time.Second

// addCompletion makes the shell offer what the store holds, by the words of each Use line.
func (a *app) addCompletion(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		a.addCompletion(sub)
	}
	if cmd.ValidArgsFunction == nil && !cmd.HasSubCommands() {
		cmd.ValidArgsFunction = a.completeArgument
	}
	// These fail only for a command that has no such flag.
	_ = cmd.RegisterFlagCompletionFunc("script", func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		return a.storedNames(cmd.Context(), ops.ScriptNames, prefix), cobra.ShellCompDirectiveNoFileComp
	})
	for flag, choices := range map[string][]string{
		"status":  {"pending", "running", "sleeping", "error", "done", "cancelled"},
		"role":    {"viewer", "assignee", "client", "admin"},
		"missed":  {"run", "skip"},
		"overlap": {"skip", "allow"},
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	}
}

func (a *app) completeArgument(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	words, word := strings.Fields(cmd.Use)[1:], ""
	if len(args) < len(words) || strings.Contains(cmd.Use, "...") {
		word = strings.Trim(words[min(len(args), len(words)-1)], "[].")
	}
	var kind ops.NameKind
	switch group := cmd.Parent().Name(); {
	case word == "FILE" || word == "PATH" || word == "ARG":
		return nil, cobra.ShellCompDirectiveDefault
	case word == "SCRIPT":
		kind = ops.ScriptNames
	case word == "LOCK_ID":
		kind = ops.LockNames
	case word == "TASK":
		kind = ops.TaskNames
	case (word == "ID" || word == "PROCESS_ID") && cmd.Name() != "start":
		kind = ops.LiveProcessNames
		if slices.Contains([]string{"show", "log", "wait", "trace"}, cmd.Name()) {
			kind = ops.ProcessNames
		}
	case word == "NAME" && group == "schedule" && cmd.Name() != "add":
		kind = ops.ScheduleNames
	case word == "NAME" && group == "token" && cmd.Name() != "add":
		kind = ops.TokenNames
	default:
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.storedNames(cmd.Context(), kind, prefix), cobra.ShellCompDirectiveNoFileComp
}

// storedNames offers nothing when the store cannot be read: an error would garble the line being typed.
func (a *app) storedNames(ctx context.Context, kind ops.NameKind, prefix string) []string {
	ctx, cancel := context.WithTimeout(ctx, completionTime)
	defer cancel()
	settings, err := a.settings()
	if err != nil {
		return nil
	}
	if _, err := os.Stat(settings.DB.Path); err != nil && settings.DB.Driver == config.SQLite {
		return nil // opening would make it
	}
	o, err := ops.Open(ctx, settings, ops.Options{Now: a.Clock})
	if err != nil {
		return nil
	}
	defer o.Close()
	names, _ := o.Names(ctx, kind, prefix)
	// The shells' completion scripts expand what they are offered, and ids come from outside.
	return slices.DeleteFunc(names, func(name string) bool { return bose(name) != "bose "+name })
}
