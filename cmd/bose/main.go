// Command bose is the workflow engine's one program. Its first argument picks
// the command, or its name does when it runs as a link such as process_start.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/bose-workflow/bose/internal/cli"
)

func main() {
	// The first signal asks the command to finish; a second ends it at once.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, cli.Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv, OwnsProgram: true}, os.Args))
}
