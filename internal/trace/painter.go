package trace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Format is a kind of picture. It is also the extension of its files.
type Format string

// The formats.
const (
	FormatPNG Format = "png"
	FormatSVG Format = "svg"
	FormatDOT Format = "dot"
)

const (
	program      = "bose-draw"
	timeLimit    = time.Minute
	exitTooLarge = 3
)

// TooLargeError says which limit a picture would pass.
type TooLargeError string

func (e TooLargeError) Error() string { return string(e) }

// Picture is a diagram in some format.
type Picture struct {
	Data []byte
	// Warnings say what is amiss in a picture that was drawn all the same, such as a missing font.
	Warnings []string
}

// Painter runs bose-draw.
type Painter struct {
	Home string // the installation's folder
	Font string // the font file to prefer, or ""
}

// Paint gives the diagram dot in a format. FormatDOT needs no bose-draw.
func (p Painter) Paint(ctx context.Context, dot []byte, format Format) (Picture, error) {
	if format == FormatDOT {
		return Picture{Data: dot}, nil
	}
	self, err := os.Executable()
	if err != nil {
		return Picture{}, fmt.Errorf("cannot look for %s: %w", program, err)
	}
	path, err := findProgram(self, p.Home)
	if err != nil {
		return Picture{}, err
	}
	// Graphviz loads machine code from a cache in TMPDIR, where another user could plant some.
	private, err := os.MkdirTemp("", program)
	if err != nil {
		return Picture{}, fmt.Errorf("cannot make a folder for %s (set TMPDIR to one that you can write): %w", program, err)
	}
	defer os.RemoveAll(private)

	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit,
		fmt.Errorf("the picture was not drawn within %v: leave it folded, or write it as .dot", timeLimit))
	defer cancel()
	var out, messages bytes.Buffer
	cmd := exec.CommandContext(ctx, path, "--format", string(format), "--font", p.Font)
	cmd.Env = append(os.Environ(), "TMPDIR="+private)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(dot), &out, &messages
	cmd.WaitDelay = time.Second
	err = cmd.Run()

	var said []string
	for line := range strings.Lines(messages.String()) {
		if text, ours := strings.CutPrefix(line, program+": "); ours {
			said = append(said, strings.TrimSpace(text))
		}
	}
	switch {
	case err == nil:
		return Picture{Data: out.Bytes(), Warnings: said}, nil
	case ctx.Err() != nil:
		return Picture{}, context.Cause(ctx)
	case cmd.ProcessState.ExitCode() == exitTooLarge:
		return Picture{}, TooLargeError(strings.Join(said, "; "))
	case len(said) > 0:
		return Picture{}, errors.New(strings.Join(said, "; "))
	}
	return Picture{}, fmt.Errorf("%s failed (%w), though a .dot file can be written without it: %s", path, err, oneLine(messages.String(), maxMessage))
}

// findProgram looks beside the real path of self, then in the installation, then on PATH.
func findProgram(self, home string) (string, error) {
	if target, err := filepath.EvalSymlinks(self); err == nil {
		self = target
	}
	beside, installed := filepath.Dir(self), filepath.Join(home, "bin")
	for _, place := range []string{filepath.Join(beside, program), filepath.Join(installed, program), program} {
		if path, err := exec.LookPath(place); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s, which paints the pictures, is not in %s, in %s or on PATH: "+
		"install it (go install github.com/bose-workflow/bose/cmd/%[1]s@latest), or write a .dot file", program, beside, installed)
}
