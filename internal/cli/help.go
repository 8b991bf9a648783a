package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/bose-workflow/bose/internal/cli/command"
	"github.com/bose-workflow/bose/internal/spell"
)

// addHelp adds the commands that cobra brings: help and completion.
func addHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Use, cmd.GroupID = "help [COMMAND...]", command.GroupSetUp
			cmd.Example = "  bose help start"
			cmd.Run, cmd.RunE = nil, showHelp // cobra's own exits 0 on an unknown command
		case "completion":
			cmd.GroupID = command.GroupSetUp
			cmd.Example = "  bose completion bash > ~/.local/share/bash-completion/completions/bose"
			for _, shell := range cmd.Commands() {
				shell.Example = "  " + shell.CommandPath()
			}
		}
	}
}

func showHelp(help *cobra.Command, args []string) error {
	cmd, rest, err := help.Root().Find(args)
	if err != nil {
		return err
	}
	if len(rest) > 0 && cmd.HasSubCommands() {
		return missingCommand(cmd, rest)
	}
	cmd.InitDefaultHelpFlag()
	return cmd.Help()
}

// missingCommand is what runs in place of a command that only groups others.
func missingCommand(cmd *cobra.Command, args []string) error {
	var names []string
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			names = append(append(names, sub.Name()), sub.Aliases...)
		}
	}
	list := command.Hint{Purpose: "list the commands", Command: helpLine(cmd)}
	switch {
	case len(args) > 0:
		return command.WithHints(command.Usagef("%s has no command %q%s", cmd.CommandPath(), args[0], spell.Hint(args[0], names)), list)
	case cmd.HasParent():
		return command.Usagef("%s needs a command: %s", cmd.Name(), strings.Join(names, ", "))
	}
	cmd.SetOut(cmd.ErrOrStderr())
	return command.ExitWith(command.ExitUsage, cmd.Help())
}

// helpLine is the command line that shows cmd's help.
func helpLine(cmd *cobra.Command) string {
	return strings.Replace(cmd.CommandPath(), "bose", "bose help", 1)
}

// firstExample is the first command line of cmd's examples.
func firstExample(cmd *cobra.Command) string {
	for line := range strings.Lines(cmd.Example) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			return line
		}
	}
	return ""
}

// usageHints are the next steps after wrong usage.
func usageHints(cmd *cobra.Command) []command.Hint {
	return []command.Hint{{Purpose: "for example", Command: firstExample(cmd)}, {Purpose: "learn more", Command: helpLine(cmd)}}
}
