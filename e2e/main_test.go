package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/bose-workflow/bose/internal/classic"
	_ "github.com/bose-workflow/bose/internal/cli" // so that go test's cache sees changes to the program
)

// binDir holds the program and its classic names.
var binDir string

func TestMain(m *testing.M) {
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	var err error
	if binDir, err = os.MkdirTemp("", "bose-e2e"); err == nil {
		defer os.RemoveAll(binDir)
		err = build()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot build the program:", err)
		return 1
	}
	return m.Run()
}

func build() error {
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binDir, "../cmd/bose").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	for _, name := range classic.Names() {
		if err := os.Symlink("bose", filepath.Join(binDir, name.Link)); err != nil {
			return err
		}
	}
	return nil
}
