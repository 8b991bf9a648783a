package cli

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
)

// completionTime is how long a key press may wait for the store.
const completionTime = 2 * time.Second

// addCompletion makes the shell offer what the store holds, by the words of each Use line.
func addCompletion(a *command.App, cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		addCompletion(a, sub)
	}
	if cmd.ValidArgsFunction == nil && !cmd.HasSubCommands() {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			return completeArgument(a, cmd, args, prefix)
		}
	}
	// These fail only for a command that has no such flag.
	_ = cmd.RegisterFlagCompletionFunc("script", func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		return storedNames(cmd.Context(), a, model.ScriptNames, prefix), cobra.ShellCompDirectiveNoFileComp
	})
	for flag, choices := range map[string][]string{
		"status":  {"pending", "running", "sleeping", "error", "done", "cancelled"},
		"role":    {"viewer", "assignee", "client", "worker", "operator", "admin"},
		"missed":  {"run", "skip"},
		"overlap": {"skip", "allow"},
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	}
}

// storedKinds says what the words of a Use line name. A NAME, unless it is that of something new, goes by its group of commands.
var storedKinds = map[string]model.NameKind{
	"ID": model.LiveProcessNames, "PROCESS_ID": model.LiveProcessNames,
	"SCRIPT": model.ScriptNames, "LOCK_ID": model.LockNames, "TASK": model.TaskNames,
	"USER": model.UserNames, "user NAME": model.UserNames, "task NAME": model.UserNames,
	"schedule NAME": model.ScheduleNames, "group NAME": model.GroupNames, "token NAME": model.TokenNames,
}

func completeArgument(a *command.App, cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	words, word := strings.Fields(cmd.Use)[1:], ""
	if len(args) < len(words) || strings.Contains(cmd.Use, "...") {
		word = strings.Trim(words[min(len(args), len(words)-1)], "[].")
	}
	if word == "NAME" && cmd.Name() != "add" {
		word = cmd.Parent().Name() + " NAME"
	}
	kind, stored := storedKinds[word]
	switch {
	case word == "FILE" || word == "PATH" || word == "ARG":
		return nil, cobra.ShellCompDirectiveDefault
	case !stored || kind == model.LiveProcessNames && cmd.Name() == "start":
		return nil, cobra.ShellCompDirectiveNoFileComp
	case kind == model.LiveProcessNames && slices.Contains([]string{"show", "log", "wait", "trace"}, cmd.Name()):
		kind = model.ProcessNames
	}
	return storedNames(cmd.Context(), a, kind, prefix), cobra.ShellCompDirectiveNoFileComp
}

// storedNames offers nothing when the store cannot be read: an error would garble the line being typed.
func storedNames(ctx context.Context, a *command.App, kind model.NameKind, prefix string) []string {
	ctx, cancel := context.WithTimeout(ctx, completionTime)
	defer cancel()
	settings, err := a.Settings()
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
	names, _ := upkeep.Names(ctx, o, kind, prefix)
	// The shells' completion scripts expand what they are offered, and ids come from outside.
	return slices.DeleteFunc(names, func(name string) bool { return command.Line(name) != "bose "+name })
}
