// Withvitess runs a command beside a Vitess cluster of two shards, which all
// the tests that the command runs then share:
//
//	withvitess go test ./internal/store ./e2e
//	withvitess bash    # keeps the cluster for many runs
//
// BOSE_TEST_VITESS names the folder of the programs, which make vitess fills.
package main

import (
	"fmt"
	"os"
	"os/exec"

	"github.com/bose-workflow/bose/internal/testkit"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: withvitess COMMAND [ARGUMENT...]")
		os.Exit(2)
	}
	if err := run(exec.Command(os.Args[1], os.Args[2:]...)); err != nil {
		fmt.Fprintln(os.Stderr, "withvitess:", err)
		os.Exit(1)
	}
}

func run(cmd *exec.Cmd) error {
	lender, err := testkit.StartLender()
	if err != nil {
		return err
	}
	defer lender.Close()
	cmd.Env = append(os.Environ(), "BOSE_TEST_SERVER="+testkit.Vitess, "BOSE_TEST_LENDER="+lender.Socket())
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
