package packaging_test

import (
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// checkDrawing runs an installation's write_log through a link elsewhere, with nothing on PATH.
func checkDrawing(t *testing.T, bin string) {
	t.Helper()
	dir := t.TempDir()
	link, script := filepath.Join(dir, "write_log"), filepath.Join(dir, "a.spl")
	if err := os.Symlink(filepath.Join(bin, "write_log"), link); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(script, []byte("function main() {}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, argv := range [][]string{{filepath.Join(bin, "bose"), "run", script, "--id", "p"}, {link, "p"}} {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Env = []string{"BOSE_HOME=" + dir, "TMPDIR=" + dir}
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", strings.Join(argv, " "), err, output)
		}
	}
	if _, err := png.DecodeConfig(strings.NewReader(read(t, dir, "log.p.png"))); err != nil {
		t.Error(err)
	}
}
