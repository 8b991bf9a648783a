package cli

import "github.com/spf13/cobra"

// Commands gives the tree of all commands, from which the man pages are made.
func Commands() *cobra.Command { return newApp(Env{}).root(commands) }
