// Package packaging_test checks what make install and make dist lay out.
package packaging_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/classic"
	"github.com/bose-workflow/bose/internal/testkit"
)

func run(t *testing.T, argv ...string) string {
	t.Helper()
	output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, output)
	}
	return string(output)
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func checkLayout(t *testing.T, home string) {
	t.Helper()
	for _, name := range classic.Names() {
		if target, err := os.Readlink(filepath.Join(home, "bin", name.Link)); target != "bose" {
			t.Errorf("%s leads to %q: %v", name.Link, target, err)
		}
	}
	if got := run(t, filepath.Join(home, "bin", "bose"), "version"); !strings.HasPrefix(got, "bose 1.2.3 ") {
		t.Errorf("the version is %q", got)
	}
	checkDrawing(t, filepath.Join(home, "bin"))
	if unit := read(t, home, "env", "bose-dispatcher.service"); !strings.Contains(unit, "ExecStart=/opt/flows/bin/bose dispatcher\n") {
		t.Errorf("the unit does not follow PREFIX:\n%s", unit)
	}
}

func TestInstallAndDist(t *testing.T) {
	if _, err := exec.LookPath("dpkg-deb"); err != nil {
		testkit.Missing(t, "dpkg-deb is not installed")
	}
	dir := t.TempDir()
	stage, out := filepath.Join(dir, "a stage"), filepath.Join(dir, "dist")
	home := filepath.Join(stage, "opt", "flows")
	makeTarget := func(args ...string) {
		run(t, append([]string{"make", "-C", "..", "VERSION=1.2.3", "PREFIX=/opt/flows", "BIN=" + filepath.Join(dir, "bin")}, args...)...)
	}

	makeTarget("dist", "install", "DIST="+out, "DESTDIR="+stage)
	checkLayout(t, home)
	const edited = "[db]\nhost = db1\n"
	if err := os.WriteFile(filepath.Join(home, "env", "db.ini"), []byte(edited), 0o600); err != nil {
		t.Fatal(err)
	}
	makeTarget("--old-file=build", "install", "DESTDIR="+stage)
	if got := read(t, home, "env", "db.ini"); got != edited {
		t.Errorf("installing again changed the settings to:\n%s", got)
	}

	run(t, "tar", "-C", dir, "-xzf", filepath.Join(out, "bose-1.2.3.tar.gz"))
	checkLayout(t, filepath.Join(dir, "bose-1.2.3"))

	deb := filepath.Join(out, "bose_1.2.3_"+strings.TrimSpace(run(t, "dpkg", "--print-architecture"))+".deb")
	t.Run("new package", func(t *testing.T) { checkNewPackage(t, deb) })
	t.Run("upgraded package", func(t *testing.T) { checkUpgrade(t, deb, filepath.Join(dir, "bose-1.2.3")) })
}
