package command

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func shell(script string, args ...string) Command {
	return Command{Argv: append([]string{"sh", "-c", script, "sh"}, args...), MaxOutput: 64 << 20}
}

func fifo(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestResult(t *testing.T) {
	for script, want := range map[string]Result{
		"echo out; echo err >&2; exit 3": {Stdout: "out\n", Stderr: "err\n", Status: 3},
		"kill -TERM $$":                  {Status: 143},
		"cat":                            {},
		"(sleep 0.1; echo late) &":       {Stdout: "late\n"},
	} {
		if got, err := shell(script).Run(t.Context()); err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", script, got, err, want)
		}
	}
}

func TestFullPipesDoNotHang(t *testing.T) {
	c := shell("head -c 10485760 /dev/zero >&2; echo end >&2; head -c 10485760 /dev/zero")
	c.Stdin = strings.NewReader(strings.Repeat("never read", 1<<20))
	got, err := c.Run(t.Context())
	if err != nil || len(got.Stdout) != 10<<20 || len(got.Stderr) != StderrKept || !strings.HasSuffix(got.Stderr, "end\n") {
		t.Errorf("got %d bytes of output, %d of errors, %v", len(got.Stdout), len(got.Stderr), err)
	}
}

func TestEndlessOutputIsRefused(t *testing.T) {
	c := shell("yes")
	c.MaxOutput = 1000
	if _, err := c.Run(t.Context()); !errors.Is(err, ErrTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestContextEndsDescendants(t *testing.T) {
	path := fifo(t)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := shell(`(sleep 3600 >"$1" &); sleep 3600`, path).Run(ctx)
		ended <- err
	}()
	held, err := os.Open(path) // returns once the grandchild has the other end
	cancel()
	if err != nil {
		t.Fatal(err)
	}
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	_, err = io.ReadAll(held) // returns once the grandchild is dead
	if err := errors.Join(err, held.Close()); err != nil {
		t.Error(err)
	}
}

func TestBackgroundProgramIsNeitherAwaitedNorKilled(t *testing.T) {
	path := fifo(t)
	if _, err := shell(`(exec >"$1"; echo noise >&2; echo alive) >/dev/null &`, path).Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != "alive\n" {
		t.Errorf("got %q, %v", got, err)
	}
}
