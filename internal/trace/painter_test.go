package trace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// install puts a shell script in dir, to stand in for a program.
func install(t *testing.T, dir, name, script string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestWhereBoseDrawIsFound(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	link, home := filepath.Join(root, "write_log"), filepath.Join(root, "home")
	if err := os.Symlink(install(t, filepath.Join(root, "real"), "bose", ""), link); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Join(root, "path"))
	if _, err := findProgram(link, home); err == nil || !strings.Contains(err.Error(), "cmd/bose-draw@latest") {
		t.Errorf("with none: %v", err)
	}
	for _, better := range []string{"path", "home/bin", "real"} {
		want := install(t, filepath.Join(root, better), program, "")
		if got, err := findProgram(link, home); got != want {
			t.Errorf("found %q (%v), want %q", got, err, want)
		}
	}
}

func TestPaint(t *testing.T) {
	paint := func(ctx context.Context, script string) (Picture, error) {
		home := t.TempDir()
		install(t, filepath.Join(home, "bin"), program, script)
		return Painter{Home: home, Font: "my.ttf"}.Paint(ctx, []byte("digraph\n"), FormatSVG)
	}
	picture, err := paint(t.Context(), `cat; echo "$@"; ls -ld "$TMPDIR" | cut -c1-10; echo "bose-draw: $TMPDIR" >&2`)
	if err != nil || string(picture.Data) != "digraph\n--format svg --font my.ttf\ndrwx------\n" || len(picture.Warnings) != 1 {
		t.Fatalf("got %q, %q, %v", picture.Data, picture.Warnings, err)
	}
	if _, err := os.Stat(picture.Warnings[0]); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the private folder is still there: %v", err)
	}
	if _, err := paint(t.Context(), "echo 'bose-draw: too large' >&2; exit 3"); !errors.Is(err, TooLargeError("too large")) {
		t.Errorf("a refusal gives %v", err)
	}
	if _, err := paint(t.Context(), "echo crash >&2; exit 2"); err == nil || !strings.Contains(err.Error(), "crash") {
		t.Errorf("a crash gives %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := paint(ctx, "exec sleep 600"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a program that hangs gives %v", err)
	}
}
